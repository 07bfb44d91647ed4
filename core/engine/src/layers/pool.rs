//! MAX_POOL_2D, AVERAGE_POOL_2D and MEAN. Padding takes no part in them.

use core::ops::Range;

use super::Work;
use super::window::Window;
use crate::format::records;
use crate::memory::Input;
use crate::rescale::{Rescale, saturate};

records! {
    /// The details of a mean, which is an average that also changes the scale.
    pub struct Mean {
        /// The pixels that are summed.
        pub window: Window,
        /// Makes up for the input's zero point.
        pub bias: i32,
        /// Takes the sum to the output's scale.
        pub rescale: Rescale,
        /// The output's zero point.
        pub zero_point: i32,
    }
}

/// The bytes of a row that lie under output `x`.
#[inline(always)]
fn under(window: &Window, x: usize) -> Range<usize> {
    let (start, left) = (x * window.stride[1] as usize, window.left as usize);
    let end = (start + window.size[1] as usize - left).min(window.width as usize);
    start.saturating_sub(left) * window.channels as usize..end * window.channels as usize
}

fn lines<'a>(window: &Window, input: Input<'a>, y: usize) -> impl Iterator<Item = &'a [i8]> {
    window.rows(y).map(move |row| input.row(row)).filter(|line| !line.is_empty())
}

/// Takes the largest down each column, into a row of scratch, and then across.
#[inline(never)]
pub fn max(window: &Window, work: Work<'_>) {
    let (input, channels) = (work.input(0), window.channels as usize);
    work.each_row(|y, row, columns| {
        largest(columns, lines(window, input, y));
        for (x, pixel) in row.chunks_mut(channels).enumerate() {
            largest(pixel, columns[under(window, x)].chunks(channels));
        }
    });
}

#[inline(always)]
fn largest<'a>(output: &mut [i8], mut sources: impl Iterator<Item = &'a [i8]>) {
    let first = sources.next().expect("a window is never all padding");
    let pairs = first.iter().zip(sources.next().unwrap_or(first));
    output.iter_mut().zip(pairs).for_each(|(output, (&a, &b))| *output = a.max(b));
    for source in sources {
        output.iter_mut().zip(source).for_each(|(output, &value)| *output = value.max(*output));
    }
}

/// Its scratch holds a sum for each channel, as does that of a mean.
#[inline(never)]
pub fn average(window: &Window, work: Work<'_>) {
    sum(window, work, |sum, count| ((sum + sum.signum() * (count / 2)) / count) as i8);
}

#[inline(never)]
pub fn mean(layer: &Mean, work: Work<'_>) {
    sum(&layer.window, work, |sum, _| {
        saturate(layer.rescale.apply(sum.wrapping_add(layer.bias)), layer.zero_point)
    });
}

/// Gives `finish` the sum and the count of the values under each output.
fn sum(window: &Window, work: Work<'_>, finish: impl Fn(i32, i32) -> i8) {
    let (input, channels) = (work.input(0), window.channels as usize);
    work.each_row(|y, row, scratch| {
        let sums = &mut bytemuck::pod_align_to_mut::<_, i32>(scratch).1[..channels];
        for (x, output) in row.chunks_mut(channels).enumerate() {
            sums.fill(0);
            let mut count = 0;
            for line in lines(window, input, y) {
                for pixel in line[under(window, x)].chunks(channels) {
                    sums.iter_mut().zip(pixel).for_each(|(sum, &value)| *sum += i32::from(value));
                    count += 1;
                }
            }
            output.iter_mut().zip(&*sums).for_each(|(output, &sum)| *output = finish(sum, count));
        }
    });
}
