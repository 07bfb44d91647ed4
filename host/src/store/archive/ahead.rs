//! Inflates a large file on a thread of its own, so that parsing it need not wait for that.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

use super::Archive;

const CHUNK_BYTES: u64 = 1 << 20;

/// A member of an archive. Dropping it joins the thread.
pub struct Ahead {
    chunks: Option<Receiver<io::Result<Vec<u8>>>>,
    current: Cursor<Vec<u8>>,
    thread: Option<JoinHandle<()>>,
}

impl Ahead {
    pub fn start(archive: Arc<Archive>, member: u32) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(2);
        let thread = thread::Builder::new().name("detprep-zip".into()).spawn(move || {
            let send_all = || {
                let (length, mut stream) = archive.stream(member)?;
                for _ in 0..length.div_ceil(CHUNK_BYTES) {
                    let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
                    stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
                    sender.send(Ok(chunk)).map_err(|_| io::Error::other("the reader has left"))?;
                }
                Ok(())
            };
            send_all().unwrap_or_else(|error| drop(sender.send(Err(error))));
        })?;
        Ok(Self { chunks: Some(chunks), current: Cursor::default(), thread: Some(thread) })
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let next = self.chunks.iter().flatten().next().transpose()?;
            self.current = Cursor::new(next.unwrap_or_default());
        }
        self.current.read(buffer)
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.chunks = None;
        drop(self.thread.take().map(JoinHandle::join));
    }
}
