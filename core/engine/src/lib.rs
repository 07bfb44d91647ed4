//! Runs compiled int8 networks with no heap, to the same bytes as LiteRT.
#![no_std]
