//! Datasets as people really have them, on small files that the tests make.

mod accounting;
mod boxes;
mod check;
mod classes;
mod coco;
mod declared;
mod exports;
mod front_ends;
mod images;
mod kit;
mod layouts;
mod limits;
mod mutations;
mod real;
mod splits;
mod truth;
mod voc;
mod yolo;
