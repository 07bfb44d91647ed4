//! Files in the folder where QEMU runs, through semihosting.

use core::ffi::CStr;

use semihosting::io::{Read, Write};

/// Why a file could not be used.
#[derive(Clone, Copy, Debug, defmt::Format)]
pub enum FileError {
    /// It could not be opened or created.
    Open,
    /// It ended early.
    Read,
    /// It did not take all of the bytes.
    Write,
    /// It is longer than the buffer.
    TooLong,
}

/// An open file of the host.
pub struct File(semihosting::fs::File);

impl File {
    /// Opens `name` for reading.
    pub fn open(name: &CStr) -> Result<Self, FileError> {
        semihosting::fs::File::open(name).map(Self).map_err(|_| FileError::Open)
    }

    /// Creates or empties `name`, for writing.
    pub fn create(name: &CStr) -> Result<Self, FileError> {
        semihosting::fs::File::create(name).map(Self).map_err(|_| FileError::Open)
    }

    /// The length in bytes.
    pub fn size(&self) -> Result<usize, FileError> {
        self.0.metadata().map(|metadata| metadata.len() as usize).map_err(|_| FileError::Read)
    }

    /// Fills `buffer` with the next bytes.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<(), FileError> {
        self.0.read_exact(buffer).map_err(|_| FileError::Read)
    }

    /// Appends `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        self.0.write_all(bytes).map_err(|_| FileError::Write)
    }
}

/// Reads all of `name` into the start of `buffer`.
pub fn read<'a>(name: &CStr, buffer: &'a mut [u8]) -> Result<&'a [u8], FileError> {
    let mut file = File::open(name)?;
    let contents = buffer.get_mut(..file.size()?).ok_or(FileError::TooLong)?;
    file.read(contents)?;
    Ok(contents)
}

/// Makes `bytes` the contents of `name`.
pub fn write(name: &CStr, bytes: &[u8]) -> Result<(), FileError> {
    File::create(name)?.write(bytes)
}

/// A name such as `frame-3`.
pub fn numbered(kind: &str, number: u32) -> heapless::CString<24> {
    let name = heapless::format!(24; "{kind}-{number}\0").expect("the name is short");
    heapless::CString::from_bytes_with_nul(name.as_bytes()).expect("the name has one nul")
}
