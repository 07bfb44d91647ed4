//! The limits on input. Each is checked before the memory is allocated.

pub(crate) const MIB: u64 = 1 << 20;

/// Pixels in an image or a mask: 16384 by 16384.
pub const IMAGE_PIXELS: u64 = 1 << 28;
/// Bytes in an image file.
pub const IMAGE_BYTES: u64 = 1024 * MIB;
/// Bytes in a JPEG file before its pixels.
pub const JPEG_HEADER_BYTES: u64 = 128 * MIB;
/// Bytes in one image's XML or text file, a YAML file or a list of class names.
pub const LABEL_BYTES: u64 = 16 * MIB;
/// Bytes in a list of a split's images.
pub const LIST_BYTES: u64 = 1024 * MIB;
/// Bytes in a COCO file.
pub const JSON_BYTES: u64 = 32 * 1024 * MIB;
/// Bytes in one image, annotation or category of a COCO file.
pub const JSON_ENTRY_BYTES: u64 = 64 * MIB;
/// Bytes in a CSV file or a CVAT file.
pub const DOCUMENT_BYTES: u64 = 4096 * MIB;
/// Bytes in one row of a CSV file.
pub const ROW_BYTES: usize = 1 << 20;
/// Bytes in a LabelMe file, which may hold its image.
pub const LABELME_BYTES: u64 = 256 * MIB;
/// Keypoints of one object.
pub const KEYPOINTS: usize = 10_000;
/// Levels of nesting in an XML or YAML file, and of folders.
pub const NESTING: usize = 64;
/// Elements in one image's XML file, or in one image of a CVAT file.
pub const XML_ELEMENTS: usize = 500_000;
/// Rows in one YOLO label file, without repeats.
pub const YOLO_ROWS: usize = 100_000;
/// Faults of one image's labels that are named. The rest are counted.
pub const FAULTS_OF_AN_IMAGE: usize = 1000;
/// Faults in a list or a COCO file, after which it is not read further.
pub const FAULTS_OF_A_FILE: usize = 100_000;
/// Classes in a YOLO dataset that does not list them.
pub const UNNAMED_CLASSES: u32 = 100_000;
/// Bytes in a `.tflite` file.
pub const MODEL_BYTES: u64 = 512 * MIB;
/// Operators in a model that is compiled.
pub const MODEL_OPERATORS: usize = 4096;
/// Values in one of its tensors.
pub const MODEL_TENSOR_VALUES: usize = 1 << 26;
/// Rows in all of its tensors together.
pub const MODEL_ROWS: usize = 1 << 15;
/// Bytes in its constant.
pub const COMPILED_BYTES: usize = 64 << 20;
/// Bytes in its arena.
pub const ARENA_BYTES: usize = 256 << 20;
/// Files and folders in an archive.
pub const ARCHIVE_ENTRIES: usize = 1 << 24;
/// How many times its own size a zip file may unpack to, once that is over [`IMAGE_BYTES`].
pub const ARCHIVE_RATIO: u64 = 200;
