//! Paths to byte streams: folders, compression and text encodings.

use super::{DEFAULT_RECORD_LIMIT, Encoding};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use walkdir::WalkDir;

const BLOCK_BYTES: usize = 256 << 10;
/// Blocks that a file may be decompressed ahead of its turn.
const BLOCKS_AHEAD: usize = 64;
const MOST_FILES_AHEAD: usize = 8;
const MOST_COMPRESSION_LAYERS: usize = 4;
const HEAD_BYTES: usize = 512;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

type Stream = Box<dyn Read + Send>;

/// An input after decompression.
pub(super) struct Source {
    pub stream: Stream,
    pub encoding: Encoding,
    /// The first bytes, which `stream` yields too.
    pub head: Vec<u8>,
}

/// The files to read, in order.
pub struct Inputs {
    unopened: VecDeque<(Arc<str>, io::Result<PathBuf>)>,
    opened: VecDeque<(Arc<str>, io::Result<Source>)>,
    bytes_read: Arc<AtomicU64>,
    pub(super) record_limit: usize,
}

impl Inputs {
    /// The files named, and those in the folders named. `-`, or no path at all, is standard input.
    pub fn new(paths: &[impl AsRef<Path>]) -> Self {
        let mut files = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            if path.is_dir() {
                list_folder(path, &mut files);
            } else {
                files.push((name_of(path), Ok(path.to_owned())));
            }
        }
        if paths.is_empty() {
            return Self::new(&["-"]);
        }
        Self {
            unopened: files.into(),
            opened: VecDeque::new(),
            bytes_read: Arc::default(),
            record_limit: DEFAULT_RECORD_LIMIT,
        }
    }

    /// One stream that is open already.
    pub fn from_stream(name: &str, stream: impl Read + Send + 'static) -> Self {
        let opened = [(name.into(), unwrap_layers(Box::new(stream)).map(|(source, _)| source))].into();
        Self { unopened: VecDeque::new(), opened, bytes_read: Arc::default(), record_limit: DEFAULT_RECORD_LIMIT }
    }

    /// Sets the size limit of a record that cannot be read in parts.
    pub fn with_record_limit(self, record_limit: usize) -> Self {
        Self { record_limit, ..self }
    }

    /// The size of all inputs on disk, if each is a regular file.
    pub fn total_bytes(&self) -> Option<u64> {
        let size = |path: &PathBuf| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        self.unopened.iter().map(|(_, path)| size(path.as_ref().ok()?)).sum()
    }

    /// A live count of the bytes read, before decompression.
    pub fn bytes_read(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.bytes_read)
    }

    /// Opens the next input, and lets those after it start to decompress.
    pub(super) fn open_next(&mut self) -> Option<(Arc<str>, io::Result<Source>)> {
        let next = self.opened.pop_front().or_else(|| self.open_one(false))?;
        // Opening a pipe can block, so only regular files are opened early.
        // Asking for the thread count starts the pool, which a single input must not do before `-j` is read.
        while self.unopened.front().is_some_and(|(_, path)| path.as_ref().is_ok_and(|path| path.is_file()))
            && self.opened.len() < (rayon::current_num_threads() - 1).min(MOST_FILES_AHEAD)
        {
            let early = self.open_one(true);
            self.opened.extend(early);
        }
        Some(next)
    }

    fn open_one(&mut self, is_early: bool) -> Option<(Arc<str>, io::Result<Source>)> {
        let (name, path) = self.unopened.pop_front()?;
        let source = path.and_then(|path| {
            let file = if path == Path::new("-") { standard_input()? } else { File::open(path)? };
            widen_pipe(&file);
            let (mut source, is_compressed) = unwrap_layers(Box::new(Counted(file, self.bytes_read())))?;
            if is_early && is_compressed {
                source.stream = read_ahead(source.stream);
            }
            Ok(source)
        });
        Some((name, source))
    }
}

/// Makes a pipe larger, so that its two ends wake each other less. Other files refuse, which is fine.
pub fn widen_pipe(_pipe: &File) {
    #[cfg(target_os = "linux")]
    let _best_effort = rustix::pipe::fcntl_setpipe_size(_pipe, 1 << 20);
}

/// The folder that a file is in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// A small text file, with or without a BOM.
pub fn read_text(path: &Path) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(io::Error::other(format!("this is not valid {}", encoding.name()))),
    }
}

fn as_utf8(stream: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream)
}

fn standard_input() -> io::Result<File> {
    Ok(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into())
}

fn name_of(path: &Path) -> Arc<str> {
    if path == Path::new("-") { "stdin".into() } else { path.to_string_lossy().into() }
}

/// Lists a folder in name order. Hidden files are the droppings of editors and job runners.
fn list_folder(folder: &Path, files: &mut Vec<(Arc<str>, io::Result<PathBuf>)>) {
    let before = files.len();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push((name_of(entry.path()), Ok(entry.into_path()))),
            Err(error) => files.push((name_of(folder), Err(io::Error::other(error.to_string())))),
        }
    }
    if files.len() == before {
        files.push((name_of(folder), Err(io::Error::other("the folder holds no file"))));
    }
}

/// Takes compression off, and tells whether there was any. Collector files have no header and
/// no fixed extension, so only their first bytes can say what they are.
fn unwrap_layers(mut stream: Stream) -> io::Result<(Source, bool)> {
    for layers in 0..=MOST_COMPRESSION_LAYERS {
        let head;
        (head, stream) = peek(stream);
        stream = if head.starts_with(&[0x1F, 0x8B]) {
            Box::new(MultiGzDecoder::new(BufReader::with_capacity(BLOCK_BYTES, stream)))
        } else if head.starts_with(&ZSTD_MAGIC) || matches!(head[..], [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..]) {
            Box::new(zstd::Decoder::new(stream)?)
        } else if head.get(4..8) == Some(&ZSTD_MAGIC) {
            Box::new(zstd::Decoder::new(WithoutLengths::new(stream, b""))?)
        } else if is_prefixed_json(&head) {
            Box::new(WithoutLengths::new(stream, b"\n"))
        } else {
            let (head, stream) = peek(Box::new(as_utf8(stream)));
            return Ok((Source { stream, encoding: Encoding::of(&head), head }, layers > 0));
        };
    }
    Err(io::Error::other(format!("compressed more than {MOST_COMPRESSION_LAYERS} times over")))
}

/// Whether JSON follows a length in four bytes. Padding of NULs or line breaks spells no likely length.
fn is_prefixed_json(head: &[u8]) -> bool {
    const LIKELY_LENGTHS: std::ops::Range<u32> = 16..128 << 20;
    matches!(head.split_first_chunk(), Some((length, [b'{', ..])) if LIKELY_LENGTHS.contains(&u32::from_be_bytes(*length)))
}

/// The first bytes of a stream, without waiting for more than a live writer has sent.
fn peek(mut stream: Stream) -> (Vec<u8>, Stream) {
    let (mut head, mut filled) = (vec![0; HEAD_BYTES], 0);
    while filled < 16 {
        match stream.read(&mut head[filled..]) {
            Ok(0) => {
                stream = Box::new(io::empty());
                break;
            }
            Ok(count) => filled += count,
            Err(error) => {
                stream = Box::new(Blocks::failing(error));
                break;
            }
        }
    }
    head.truncate(filled);
    (head.clone(), Box::new(Cursor::new(head).chain(stream)))
}

struct Counted(File, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// The Collector's frames without the length before each, which makes them an ordinary stream.
struct WithoutLengths {
    frame: io::Take<BufReader<Stream>>,
    /// What is put after each frame.
    separator: &'static [u8],
    /// What is left of it for the current frame.
    unwritten: &'static [u8],
}

impl WithoutLengths {
    fn new(stream: Stream, separator: &'static [u8]) -> Self {
        Self { frame: BufReader::with_capacity(BLOCK_BYTES, stream).take(0), separator, unwritten: b"" }
    }

    /// Reads from one frame, or from the separator after it.
    fn read_part(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.limit() == 0 {
            if !self.unwritten.is_empty() {
                return self.unwritten.read(buffer);
            }
            if self.frame.get_mut().fill_buf()?.is_empty() {
                return Ok(0);
            }
            let mut length = [0; 4];
            self.frame.get_mut().read_exact(&mut length)?;
            self.frame.set_limit(u32::from_be_bytes(length).into());
            self.unwritten = self.separator;
        }
        match self.frame.read(buffer)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }

    /// Whether another part can be read without waiting for the writer, and so without failing.
    fn has_part_at_hand(&self) -> bool {
        let buffered = self.frame.get_ref().buffer();
        match (self.frame.limit(), buffered) {
            (0, _) if !self.unwritten.is_empty() => true,
            (0, [0, 0, 0, 0, ..]) => false,
            (0, _) => buffered.len() > 4,
            _ => !buffered.is_empty(),
        }
    }
}

impl Read for WithoutLengths {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = self.read_part(buffer)?;
        // Each read becomes a chunk, and one for each small frame would be slow.
        while filled < buffer.len() && self.has_part_at_hand() {
            filled += self.read_part(&mut buffer[filled..])?;
        }
        Ok(filled)
    }
}

/// A stream whose blocks arrive on a channel.
struct Blocks {
    coming: mpsc::Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Blocks {
    fn channel() -> (mpsc::SyncSender<io::Result<Vec<u8>>>, Self) {
        let (sender, coming) = mpsc::sync_channel(BLOCKS_AHEAD);
        (sender, Self { coming, current: Cursor::default() })
    }

    fn failing(error: io::Error) -> Self {
        let (sender, blocks) = Self::channel();
        let _has_room = sender.send(Err(error));
        blocks
    }
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.current.read(buffer)? {
                0 if let Ok(block) = self.coming.recv() => self.current = Cursor::new(block?),
                count => return Ok(count),
            }
        }
    }
}

fn read_ahead(mut stream: Stream) -> Stream {
    let (sender, blocks) = Blocks::channel();
    std::thread::spawn(move || {
        loop {
            let mut block = Vec::with_capacity(BLOCK_BYTES);
            let outcome = stream.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block);
            let is_wanted = sender.send(Ok(block)).is_ok();
            match outcome {
                Ok(1..) if is_wanted => {}
                Ok(_) => return,
                Err(error) => return drop(sender.send(Err(error))),
            }
        }
    });
    Box::new(blocks)
}
