//! The pass from pixels to the tensor.

mod backlog;
mod direct;
mod scratch;
mod sheet;
mod stages;
mod tone;

use bytemuck::Pod;

use crate::format::bayer::LEAST_SIDE;
use crate::rows::Strip;
use crate::{Backend, Element, Error, PixelFormat, Plan, Rows, Size};
use direct::Direct;
use scratch::Arena;
use stages::Stages;

/// Wide vectors do best on whole planar rows, which the stages have.
const PREFERS_DIRECT: bool = !cfg!(feature = "simd");

impl Plan {
    /// The bytes of scratch that a [`Kernel`] needs for this plan. Any alignment will do.
    pub const fn scratch_bytes(&self, format: PixelFormat) -> usize {
        self.scratch_for(format, Direct::serves(self, format), !self.is_direct(format))
    }

    /// Enough scratch on any target without the `simd` feature, for a host that sizes a board's.
    pub const fn board_scratch_bytes(&self, format: PixelFormat) -> usize {
        // Helium alone also copies on the direct path.
        let (serves, copies) = (Direct::serves(self, format), self.keeps_size());
        self.scratch_for(format, serves || copies, !serves || copies)
    }

    /// Enough for each path that may be taken.
    const fn scratch_for(&self, format: PixelFormat, direct: bool, staged: bool) -> usize {
        let direct = if direct { Direct::scratch_bytes(self, format) } else { 0 };
        let staged = if staged { Stages::scratch_bytes(self, format) } else { 0 };
        Arena::SLACK.saturating_add(if direct > staged { direct } else { staged })
    }

    const fn is_direct(&self, format: PixelFormat) -> bool {
        PREFERS_DIRECT && Direct::serves(self, format)
    }
}

/// A type that a tensor buffer can have: the recipe's own element, or `u8` for raw bytes.
pub trait Sample: Pod {
    /// Whether a buffer of this type can hold `element`s.
    fn holds(element: Element) -> bool;
}

impl Sample for f32 {
    fn holds(element: Element) -> bool {
        element == Element::F32
    }
}

impl Sample for i8 {
    fn holds(element: Element) -> bool {
        matches!(element, Element::I8 { .. })
    }
}

impl Sample for u8 {
    fn holds(_: Element) -> bool {
        true
    }
}

/// Runs a [`Plan`] on frames of one pixel format, one frame after another.
///
/// Making a kernel fills its tables, so keep it for as long as the plan holds.
pub struct Kernel<'a> {
    plan: Plan,
    format: PixelFormat,
    pass: Pass<'a>,
    received: u32,
}

#[allow(clippy::large_enum_variant, reason = "there is no heap to box one in")]
enum Pass<'a> {
    Direct(Direct<'a>),
    /// With [`Stages::push`], which is then linked only if some kernel can be staged.
    Staged(Stages<'a>, fn(&mut Stages<'a>, &Plan, &Strip<'_>, &mut [u8])),
}

impl<'a> Kernel<'a> {
    /// A kernel on the fastest back end. `scratch` has at least [`Plan::scratch_bytes`] bytes.
    pub fn new(plan: &Plan, format: PixelFormat, scratch: &'a mut [u8]) -> Result<Self, Error> {
        Self::with_backend(plan, format, scratch, Backend::best())
    }

    /// A kernel on the given back end.
    pub fn with_backend(
        plan: &Plan,
        format: PixelFormat,
        scratch: &'a mut [u8],
        backend: Backend,
    ) -> Result<Self, Error> {
        Self::with_pass(plan, format, scratch, backend, plan.is_direct(format))
    }

    /// Like [`new`](Self::new), for a firmware that is short of flash: the code for all other
    /// recipes is not linked, nor that for other formats if `format` is a constant.
    ///
    /// The plan must resize with [`Filter::BilinearU8`](crate::Filter::BilinearU8) to bytes, at
    /// most 2048 pixels a side.
    #[inline(always)]
    pub fn compact(plan: &Plan, format: PixelFormat, scratch: &'a mut [u8]) -> Result<Self, Error> {
        if !Direct::serves(plan, format) {
            return Err(Error::NotCompact);
        }
        Self::with_pass(plan, format, scratch, Backend::best(), true)
    }

    #[inline(always)]
    fn with_pass(
        plan: &Plan,
        format: PixelFormat,
        scratch: &'a mut [u8],
        backend: Backend,
        is_direct: bool,
    ) -> Result<Self, Error> {
        let is_bayer = matches!(format, PixelFormat::Bayer8(_));
        if is_bayer && !plan.source().holds(Size::new(LEAST_SIDE, LEAST_SIDE)) {
            return Err(Error::SmallMosaic(plan.source()));
        }
        let needed = plan.scratch_bytes(format);
        let arena = Arena::new(scratch.get_mut(..needed).ok_or(Error::ShortScratch { needed })?);
        let pass = if is_direct {
            Pass::Direct(Direct::new(plan, format, backend, arena))
        } else {
            Pass::Staged(Stages::new(plan, format, backend, arena), Stages::push)
        };
        Ok(Self { plan: *plan, format, pass, received: 0 })
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The pixel format.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// Turns a whole frame into the tensor. A frame that was under way is dropped.
    pub fn run(&mut self, frame: Rows<'_>, tensor: &mut [impl Sample]) -> Result<(), Error> {
        self.restart();
        self.push(frame, tensor)?;
        self.finish()
    }

    /// Takes the next rows of a frame, in any grouping, and writes what they complete.
    ///
    /// Pass the same `tensor` each time. After an error, nothing has been taken or written.
    pub fn push<T: Sample>(&mut self, rows: Rows<'_>, tensor: &mut [T]) -> Result<(), Error> {
        let element = self.plan.recipe().element;
        let tensor: &mut [u8] = bytemuck::cast_slice_mut(tensor);
        if !T::holds(element) || !tensor.as_ptr().addr().is_multiple_of(element.bytes()) {
            return Err(Error::WrongElement);
        }
        self.push_bytes(rows, tensor)
    }

    fn push_bytes(&mut self, rows: Rows<'_>, tensor: &mut [u8]) -> Result<(), Error> {
        let needed = self.plan.tensor_bytes();
        let tensor = tensor.get_mut(..needed).ok_or(Error::ShortTensor { needed })?;
        let strip = rows.check(self.format, self.plan.source(), self.received)?;
        match &mut self.pass {
            Pass::Direct(direct) => direct.push(&strip, tensor),
            Pass::Staged(stages, push) => push(stages, &self.plan, &strip, tensor),
        }
        self.received = strip.end;
        Ok(())
    }

    /// Ends a frame, with an error if rows are missing. Either way the next frame can start.
    pub fn finish(&mut self) -> Result<(), Error> {
        let (got, expected) = (self.received, self.plan.source().height);
        self.restart();
        if got == expected {
            Ok(())
        } else {
            Err(Error::WrongRowCount { got: got as usize, expected })
        }
    }

    /// Drops the frame that is under way.
    pub fn restart(&mut self) {
        self.received = 0;
    }
}
