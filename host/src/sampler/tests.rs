use super::*;

fn ratio(sample: Sample) -> f64 {
    0.4 + (sample.record * 7 % 23) as f64 / 10.0
}

fn sampler(images: usize, batch_size: usize, grouping: Grouping) -> Sampler {
    Sampler {
        members: (0..images).collect(),
        repeats: None,
        drop_last: false,
        batch_size,
        order: Order::Shuffle,
        grouping,
        flip: Flip::Both,
    }
}

#[test]
fn an_epoch_has_each_image_once_each_way() {
    for grouping in [Grouping::Aspect, Grouping::None, Grouping::FixedRatio] {
        for (images, batch_size) in
            (1..30).flat_map(|images| (1..9).map(move |size| (images, size)))
        {
            let sampler = sampler(images, batch_size, grouping);
            let batches = sampler.epoch(Seed { run: images as u64, epoch: 0 }, ratio);
            assert_eq!(batches.len(), sampler.batches());
            assert!(batches.iter().filter(|batch| batch.len() != batch_size).count() <= 1);
            let mut samples: Vec<_> =
                batches.concat().iter().map(|own| (own.record, own.flipped)).collect();
            samples.sort();
            let expected =
                (0..images).flat_map(|record| [false, true].map(|flipped| (record, flipped)));
            assert!(samples.into_iter().eq(expected));
        }
    }
}

#[test]
fn only_fixed_ratio_batches_keep_their_members() {
    let kept = |grouping| {
        let [first, second] =
            [0, 1].map(|epoch| sampler(201, 4, grouping).epoch(Seed { run: 0, epoch }, ratio));
        assert_ne!(first, second);
        first
            .iter()
            .filter(|batch| second.iter().any(|other| batch.iter().all(|s| other.contains(s))))
            .count()
    };
    assert_eq!(kept(Grouping::FixedRatio), 101);
    assert!(kept(Grouping::Aspect) < 10);
}

#[test]
fn an_image_does_not_share_a_batch_with_its_flip() {
    for batch in sampler(200, 4, Grouping::Aspect).epoch(Seed { run: 0, epoch: 0 }, ratio) {
        assert!(batch.iter().all(|a| batch.iter().filter(|b| a.record == b.record).count() == 1));
    }
}

#[test]
fn replacement_misses_about_a_third() {
    let sampler = Sampler {
        order: Order::Replacement,
        flip: Flip::None,
        ..sampler(1000, 1, Grouping::Aspect)
    };
    let seen: std::collections::HashSet<_> = sampler
        .epoch(Seed { run: 0, epoch: 0 }, ratio)
        .concat()
        .iter()
        .map(|own| own.record)
        .collect();
    assert!((590..670).contains(&seen.len()));
}

#[test]
fn repeats_follow_their_factors_in_epochs_of_one_length() {
    let factors = vec![1.0, 1.25, 2.5, 1.75, 1.5];
    let sampler = Sampler {
        repeats: Some(factors.clone()),
        flip: Flip::None,
        ..sampler(5, 3, Grouping::Aspect)
    };
    let mut counts = [0.0; 5];
    for epoch in 0..2000 {
        let samples = sampler.epoch(Seed { run: 0, epoch }, ratio).concat();
        assert_eq!(samples.len(), 8);
        samples.iter().for_each(|sample| counts[sample.record] += 1.0 / 2000.0);
    }
    assert!(
        counts.iter().zip(factors).all(|(count, factor): (&f64, _)| (count - factor).abs() < 0.04)
    );
}

#[test]
fn drop_last_leaves_only_full_batches() {
    for grouping in [Grouping::Aspect, Grouping::None, Grouping::FixedRatio] {
        let sampler = Sampler { drop_last: true, ..sampler(11, 4, grouping) };
        let sizes: Vec<_> = sampler.epoch(Seed::default(), ratio).iter().map(Vec::len).collect();
        assert_eq!((sizes, sampler.batches()), (vec![4; 5], 5));
    }
}

/// A saved state names only an epoch and a step, so a new order would break every one of them.
#[test]
fn the_order_is_pinned() {
    let order = sampler(5, 3, Grouping::Aspect).epoch(Seed { run: 7, epoch: 2 }, ratio).concat();
    let codes: Vec<_> =
        order.iter().map(|sample| 2 * sample.record + usize::from(sample.flipped)).collect();
    assert_eq!(codes, [3, 4, 7, 1, 8, 5, 6, 0, 9, 2]);
}
