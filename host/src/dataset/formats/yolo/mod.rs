//! YOLO, as Ultralytics, Darknet and Roboflow write it: a text file of rows for each image.

mod config;
mod polygons;
pub mod rows;

pub use config::{Config, Texts, is_config};
