//! The entries of a zip file, and their bytes.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder};

use super::{Entries, Entry, damaged};
use crate::fault::{FaultKind, Problem, quoted};
use crate::store::{limits, text_of};

/// The bytes of the header before each member, without its name.
const LOCAL_HEADER: u64 = 30;
/// The longest path that a link may lead to.
const LINK_BYTES: u64 = 4096;

/// The upper half of code page 437.
const CP437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
                     └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// A name that is not UTF-8 is in code page 437, as the format's specification says.
fn decoded(name: &[u8]) -> Cow<'_, str> {
    let letter =
        |&byte: &u8| CP437.chars().nth(usize::from(byte).wrapping_sub(128)).unwrap_or(byte.into());
    str::from_utf8(name).map_or_else(|_| name.iter().map(letter).collect(), Cow::from)
}

pub struct Zip {
    archive: ZipArchive<FileReader>,
    members: Vec<Member>,
}

struct Member {
    place: ZipArchiveEntryWayfinder,
    is_deflated: bool,
}

impl Zip {
    /// Adds the entries of a `file` of this `length`.
    pub fn read(file: File, length: u64, entries: &mut Entries) -> Result<Self, Problem> {
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(file, &mut buffer).map_err(damaged)?;
        let (mut members, mut spans, mut links, mut total) = (vec![], vec![], vec![], 0_u64);
        let mut directory = archive.entries(&mut buffer);
        while let Some(entry) = directory.next_entry().map_err(damaged)? {
            let name = entry.file_path().as_bytes();
            let (path, method) = (
                Entries::path(Path::new(""), decoded(name).as_bytes())?,
                entry.compression_method(),
            );
            if name.ends_with(b"/") || name.ends_with(b"\\") {
                entries.add(&path, Entry::Folder(Vec::new()))?;
                continue;
            }
            let is_deflated = method == CompressionMethod::DEFLATE;
            if entry.flags().is_encrypted() || !is_deflated && method != CompressionMethod::STORE {
                let how = if entry.flags().is_encrypted() {
                    "a password".into()
                } else {
                    method.to_string()
                };
                let name = quoted(&text_of(&path));
                return Err((
                    FaultKind::Layout,
                    format!("{name} is packed with {how}: unpack the archive"),
                ));
            }
            if entry.mode().is_symlink() {
                links.push((path, members.len() as u32));
            } else {
                entries.add(&path, Entry::File(members.len() as u32))?;
            }
            members.push(Member { place: entry.wayfinder(), is_deflated });
            let bytes =
                entry.compressed_size_hint().saturating_add(LOCAL_HEADER + name.len() as u64);
            spans.push((entry.local_header_offset(), bytes));
            total = total.saturating_add(entry.uncompressed_size_hint());
        }

        // Entries that share their bytes let a small file unpack to any size.
        spans.push((archive.directory_offset(), 0));
        spans.sort_unstable();
        if spans.windows(2).any(|pair| pair[0].1 > pair[1].0 - pair[0].0) {
            return Err(damaged("its entries overlap"));
        } else if total > limits::IMAGE_BYTES && total / limits::ARCHIVE_RATIO > length {
            let limit = limits::ARCHIVE_RATIO;
            let message =
                format!("it unpacks to {total} bytes, past the limit of {limit} times its size");
            return Err((FaultKind::TooLarge, message));
        }
        let this = Self { archive, members };
        for (path, member) in links {
            let mut target = Vec::new();
            let read =
                this.stream(member).and_then(|own| own.1.take(LINK_BYTES).read_to_end(&mut target));
            read.map_err(damaged).and_then(|_| entries.add_link(&path, &target))?;
        }
        Ok(this)
    }

    /// A member's length and its bytes, which are held against its checksum at their end.
    pub fn stream(&self, member: u32) -> io::Result<(u64, Box<dyn Read + '_>)> {
        let Member { place, is_deflated } = self.members[member as usize];
        let (entry, length) = (
            self.archive.get_entry(place).map_err(io::Error::other)?,
            place.uncompressed_size_hint(),
        );
        if !is_deflated {
            return Ok((length, Box::new(entry.verifying_reader(entry.reader()))));
        }
        // Opening reads only the start of each image.
        let capacity = (length / 32).clamp(4 << 10, 256 << 10) as usize;
        let inflated = DeflateDecoder::new(BufReader::with_capacity(capacity, entry.reader()));
        Ok((length, Box::new(entry.verifying_reader(inflated))))
    }

    /// Where a member's bytes lie, if it is not compressed.
    pub fn stored(&self, member: u32) -> io::Result<Option<(&FileReader, Range<u64>)>> {
        let Member { place, is_deflated } = self.members[member as usize];
        let (start, end) =
            self.archive.get_entry(place).map_err(io::Error::other)?.compressed_data_range();
        Ok((!is_deflated).then_some((self.archive.get_ref(), start..end)))
    }
}
