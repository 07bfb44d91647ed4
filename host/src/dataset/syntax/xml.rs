//! XML files as trees of elements. Entities that a file defines are never expanded.

use std::error::Error;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use quick_xml::events::attributes::Attribute;
use quick_xml::{Reader, XmlVersion};

use crate::fault::{Fault, FaultKind, Location, Problem};
use crate::store::{File, limits};

/// An element.
#[derive(Debug, Default)]
pub struct Element {
    /// The name in lower case, without a namespace.
    pub name: String,
    text: String,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    /// The children with this name.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The trimmed text of the first child with this name, or nothing.
    pub fn text(&self, name: &str) -> &str {
        self.children.iter().find(|child| child.name == name).map_or("", |child| child.text.trim())
    }

    /// The value of the attribute with this name, or nothing.
    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    /// The children, whatever their names.
    pub fn children(&self) -> &[Element] {
        &self.children
    }
}

/// Reads the root element. Bytes that are not in the file's encoding become U+FFFD, since they are
/// mostly in a `path` that nobody reads.
pub fn read(file: &File) -> Result<Element, Fault> {
    read_taking(file, limits::LABEL_BYTES, None)
}

/// Gives `each` the root's children as they end, with their attributes, and keeps none.
pub fn stream(file: &File, mut each: impl FnMut(Element)) -> Result<(), Fault> {
    read_taking(file, limits::DOCUMENT_BYTES, Some(&mut each)).map(drop)
}

type Taker<'a> = Option<&'a mut dyn FnMut(Element)>;

fn read_taking(file: &File, limit: u64, taker: Taker) -> Result<Element, Fault> {
    let bytes = file.bytes(limit)?;
    let declared = match Reader::from_reader(bytes.as_slice()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    let (text, ..) = declared.unwrap_or(encoding_rs::UTF_8).output_encoding().decode(&bytes);

    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    parse(&mut reader, taker).map_err(|(kind, message)| {
        let read = text.bytes().take(reader.buffer_position() as usize);
        let line = 1 + read.filter(|&byte| byte == b'\n').count();
        file.fault(kind, message).at(Location::Line(line))
    })
}

fn parse(reader: &mut Reader<&[u8]>, mut taker: Taker) -> Result<Element, Problem> {
    let malformed = |message: String| (FaultKind::Malformed, message);
    let ill_formed = |error: quick_xml::Error| match error.source() {
        Some(cause) => malformed(format!("{error}: {cause}")),
        None => malformed(error.to_string()),
    };
    let mut parents = Vec::new();
    let mut current = Element::default();
    let mut elements = 0;
    loop {
        match reader.read_event().map_err(ill_formed)? {
            Event::Start(_) if parents.len() == limits::NESTING => {
                let message = format!("nested past the limit of {} levels", limits::NESTING);
                return Err((FaultKind::TooLarge, message));
            }
            Event::Start(_) if elements == limits::XML_ELEMENTS => {
                let message = format!("it is past the limit of {elements} elements");
                return Err((FaultKind::TooLarge, message));
            }
            Event::Start(tag) => {
                elements += 1;
                let name = tag.local_name().as_ref().to_ascii_lowercase();
                let attribute = |attribute: Result<Attribute, _>| {
                    let attribute = attribute.map_err(quick_xml::Error::InvalidAttr)?;
                    let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
                    Ok((
                        attribute.key.local_name().as_ref().to_ascii_lowercase(),
                        value.into_owned(),
                    ))
                };
                let mut attributes = tag.attributes();
                // Looking for repeats takes the square of their number.
                let attributes =
                    attributes.with_checks(false).take_while(|_| taker.is_some()).map(attribute);
                let attributes = attributes.collect::<Result<_, _>>().map_err(ill_formed)?;
                parents.push(std::mem::replace(
                    &mut current,
                    Element { name, attributes, ..Element::default() },
                ));
            }
            Event::End(_) => {
                let parent = parents.pop().ok_or_else(|| malformed("a stray end tag".into()))?;
                let child = std::mem::replace(&mut current, parent);
                match &mut taker {
                    Some(take) if parents.len() == 1 => {
                        elements = 0;
                        take(child);
                    }
                    _ => current.children.push(child),
                }
            }
            // Indentation is most of a file's text.
            Event::Text(text) if current.text.is_empty() => current.text += text.trim_start(),
            Event::Text(text) if current.children.is_empty() => current.text += &text,
            Event::CData(text) => current.text += &text,
            Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                Ok(Some(character)) => current.text.push(character),
                _ => current.text += resolve_predefined_entity(&entity).unwrap_or("\u{fffd}"),
            },
            Event::Eof => break,
            _ => {}
        }
    }
    if !parents.is_empty() {
        return Err(malformed(format!("the file ends inside <{}>", current.name)));
    }
    match <[Element; 1]>::try_from(current.children) {
        Ok([root]) => Ok(root),
        Err(roots) if roots.is_empty() => Err(malformed("the file is empty, or is not XML".into())),
        Err(roots) => Err(malformed(format!("XML has one root element, not {}", roots.len()))),
    }
}
