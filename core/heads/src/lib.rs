//! From a detector's output tensors to boxes in the frame, with no heap.
#![no_std]
