//! The other tests loop over the back ends, so none may be missing from that list.

use detprep_core::Backend;

#[test]
fn the_list_has_every_instruction_set_that_the_processor_reports() {
    let reported: &[(&str, bool)] = cfg_select! {
        not(feature = "simd") => &[],
        target_arch = "x86_64" => &[
            ("sse4", is_x86_feature_detected!("sse4.2")),
            ("avx2", is_x86_feature_detected!("avx2")),
            // The back end takes Ice Lake's set, which no earlier processor with AVX-512 has.
            ("avx512", is_x86_feature_detected!("avx512vbmi2")),
        ],
        target_arch = "aarch64" => &[("neon", true)],
        _ => &[],
    };
    let present = reported.iter().filter(|(_, is_present)| *is_present).map(|(name, _)| *name);
    let expected: Vec<_> = ["scalar"].into_iter().chain(present).collect();
    assert_eq!(Backend::available().map(Backend::name).collect::<Vec<_>>(), expected);
}
