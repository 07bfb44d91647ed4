//! Which column of a table is which.

use crate::dataset::formats::entry::Notation;
use crate::dataset::syntax::table::Row;
use crate::fault::quoted;

/// The names of each column in lower case and without separators, the likeliest first.
const IMAGE: &[&str] = &[
    "filename",
    "imagepath",
    "filepath",
    "path",
    "imagename",
    "image",
    "file",
    "frame",
    "imageid",
];
const CLASS: &[&str] =
    &["class", "classname", "label", "labelname", "category", "categoryname", "name"];
const CORNERS: [&[&str]; 3] = [
    &["xmin", "ymin", "xmax", "ymax"],
    &["x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"],
    &["x1", "y1", "x2", "y2"],
];

pub struct Columns {
    pub image: usize,
    pub class: usize,
    /// The x and y of two opposite corners, or of all four.
    pub corners: Vec<usize>,
    pub notation: Notation,
    pub width: Option<usize>,
    pub height: Option<usize>,
    pub crowd: Option<usize>,
    pub difficult: Option<usize>,
    pub split: Option<usize>,
    /// The cells in a row.
    pub count: usize,
    pub has_header: bool,
}

impl Columns {
    /// Those that a file's `first` row names or shows. Without any, it is no table of boxes.
    pub fn of(first: &Row) -> Option<Result<Self, String>> {
        let plain = |cell: &str| cell.to_lowercase().replace(['_', '-', ' '], "");
        let names: Vec<_> = first.cells.iter().map(plain).collect();
        let find = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
        };
        let corners = CORNERS.iter().find_map(|corners| {
            corners.iter().map(|&corner| find(&[corner])).collect::<Option<Vec<_>>>()
        });
        let Some(corners) = corners else { return Self::without_header(first).map(Ok) };

        let (Some(image), Some(class)) = (find(IMAGE), find(CLASS)) else {
            return Some(Err(
                "it has corners, but no column such as \"filename\" or none such as \"class\""
                    .into(),
            ));
        };
        let is_repeated =
            |&&column: &&usize| names.iter().filter(|name| **name == names[column]).count() > 1;
        if let Some(&column) = corners.iter().chain([&image, &class]).find(is_repeated) {
            return Some(Err(format!(
                "it has two columns called {}",
                quoted(&first.cells[column])
            )));
        }
        let notation = match (&*names[image], &*names[class], &*names[corners[0]]) {
            ("imageid", "labelname", _) => Notation::CornerFractions,
            (.., "x1") => Notation::Corners,
            // TensorFlow's tables are made from Pascal VOC's files, number for number.
            _ => Notation::PixelCorners,
        };
        Some(Ok(Self {
            image,
            class,
            corners,
            notation,
            width: find(&["imagewidth", "width"]),
            height: find(&["imageheight", "height"]),
            crowd: find(&["isgroupof", "iscrowd", "crowd"]),
            difficult: find(&["difficult"]),
            split: find(&["split", "subset"]),
            count: names.len(),
            has_header: true,
        }))
    }

    /// keras-retinanet's `path,x1,y1,x2,y2,class`, where an image with no objects has only a path.
    fn without_header(first: &Row) -> Option<Self> {
        let is_box = (1..5).all(|column| first.number(Some(column)).is_some())
            && !first.text(Some(5)).is_empty();
        let is_blank = first.cells.len() >= 6 && first.cells.iter().skip(1).all(str::is_empty);
        let fits = first.text(Some(0)).contains('.')
            && first.number(Some(0)).is_none()
            && first.cells.iter().skip(6).all(str::is_empty);
        let [width, height, crowd, difficult, split] = [None; 5];
        let notation = Notation::InclusiveCorners;
        (fits && (is_box || is_blank)).then_some(Self {
            image: 0,
            class: 5,
            corners: vec![1, 2, 3, 4],
            notation,
            width,
            height,
            crowd,
            difficult,
            split,
            count: 6,
            has_header: false,
        })
    }
}
