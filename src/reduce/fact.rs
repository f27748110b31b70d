//! What placement needs of a span, and its packed form.
//!
//! Workers pack facts back to back, so the serial stage only copies bytes, in memory or to disk.

use crate::adapter::Role;
use crate::row::Status;
use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// The texts of a fact. Absent text is empty.
#[derive(Debug, Clone, Copy)]
pub enum Part {
    TraceId,
    SpanId,
    ParentId,
    /// The tool's name for a call, and the span's otherwise.
    Name,
    RunId,
    DefaultRunId,
    Case,
    DefaultCase,
    Gap,
    /// The members of the span's row that placement does not change, as a JSON object.
    Row,
    /// The user's columns, as a JSON object.
    Fields,
    /// Arguments that wait for the rest of them from the model's request, as JSON.
    PartialArgs,
    /// What a model request adds to the arguments of its calls, as a JSON object by call id.
    OmittedArgs,
    /// The links of a call, as a JSON array.
    Links,
    CallId,
}

/// Each part's key in a staged record, and whether it holds JSON.
pub const PARTS: [(&str, bool); 15] = [
    ("trace_id", false),
    ("span_id", false),
    ("parent_id", false),
    ("name", false),
    ("run_id", false),
    ("default_run_id", false),
    ("case", false),
    ("default_case", false),
    ("gap", false),
    ("row", true),
    ("fields", true),
    ("partial_args", true),
    ("omitted_args", true),
    ("links", true),
    ("call_id", false),
];

/// Bits of [`Head::traits`].
pub mod traits {
    pub const IS_ROOT: u16 = 1;
    pub const HAS_REMOTE_PARENT: u16 = 2;
    pub const FAILS_PARENT: u16 = 4;
    pub const IS_RESEND: u16 = 8;
    pub const HAS_SEQ: u16 = 16;
}

/// The numbers of a fact.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    pub start_ns: u64,
    pub end_ns: u64,
    pub seq: i64,
    pub role: u8,
    pub status: u8,
    pub traits: u16,
    /// A digest of all that the span says. The lowest bit marks a resend, which says less.
    content: u32,
    trace_key: [u64; 2],
    span_key: u64,
    parent_key: u64,
    /// Where each part ends, counted from the end of the head.
    ends: [u32; 16],
}

const HEAD_BYTES: usize = size_of::<Head>();

/// The key of a trace. Ids are hashed so that any text can serve as one.
pub fn trace_key(id: &[u8]) -> u128 {
    xxh3_128(id)
}

/// The key of a span, a call or a name. No id gives zero.
#[inline]
pub fn key(id: &[u8]) -> u64 {
    if id.is_empty() { 0 } else { xxh3_64(id).max(1) }
}

/// Appends a fact to `out`.
#[inline]
pub fn pack(out: &mut Vec<u8>, mut head: Head, parts: &[&[u8]; PARTS.len()]) {
    let start = out.len() + HEAD_BYTES;
    out.resize(start, 0);
    for (part, end) in parts.iter().zip(&mut head.ends) {
        if !part.is_empty() {
            out.extend_from_slice(part);
        }
        *end = (out.len() - start) as u32;
    }
    head.trace_key = bytemuck::cast(trace_key(parts[Part::TraceId as usize]));
    head.span_key = key(parts[Part::SpanId as usize]);
    head.parent_key = key(parts[Part::ParentId as usize]);
    // Flags are left out: some containers drop them.
    let numbers = [head.start_ns, head.end_ns, head.status.into()];
    let said = &out[start + head.ends[Part::SpanId as usize] as usize..];
    let digest = (xxh3_64(said) ^ xxh3_64(bytemuck::bytes_of(&numbers))) as u32;
    head.content = digest << 1 | u32::from(head.traits & traits::IS_RESEND != 0);
    out[start - HEAD_BYTES..start].copy_from_slice(bytemuck::bytes_of(&head));
}

/// A packed fact.
pub struct Fact<'a> {
    pub head: Head,
    /// All of it, head included.
    pub packed: &'a [u8],
}

impl<'a> Fact<'a> {
    /// The fact that `bytes` starts with.
    #[inline]
    pub fn first(bytes: &'a [u8]) -> Option<Self> {
        let head: Head = bytemuck::pod_read_unaligned(bytes.get(..HEAD_BYTES)?);
        Some(Self { packed: bytes.get(..HEAD_BYTES + head.ends[PARTS.len() - 1] as usize)?, head })
    }

    /// Each fact in `bytes`.
    #[inline]
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::first(bytes).inspect(|fact| bytes = &bytes[fact.packed.len()..]))
    }

    #[inline]
    pub fn part(&self, part: Part) -> &'a [u8] {
        self.part_at(part as usize)
    }

    #[inline]
    pub fn part_at(&self, index: usize) -> &'a [u8] {
        let start = if index == 0 { 0 } else { self.head.ends[index - 1] as usize };
        &self.packed[HEAD_BYTES + start..HEAD_BYTES + self.head.ends[index] as usize]
    }

    #[inline]
    pub fn has(&self, wanted: u16) -> bool {
        self.head.traits & wanted != 0
    }

    #[inline]
    pub fn is(&self, role: Role) -> bool {
        self.head.role == role as u8
    }

    pub fn status(&self) -> Status {
        Status::from_code(self.head.status.into()).unwrap_or_default()
    }

    #[inline]
    pub fn trace_key(&self) -> u128 {
        bytemuck::cast(self.head.trace_key)
    }

    #[inline]
    pub fn span_key(&self) -> u64 {
        self.head.span_key
    }

    /// The key of the parent, or zero for a root.
    #[inline]
    pub fn parent_key(&self) -> u64 {
        if self.has(traits::IS_ROOT) { 0 } else { self.head.parent_key }
    }

    pub fn content(&self) -> u32 {
        self.head.content
    }

    /// A digest of what a call and its resend have in common. Times are not among that, since a
    /// local log may have rounded them.
    pub fn identity(&self) -> u32 {
        key(self.part(Part::Name)) as u32 ^ u32::from(self.status() == Status::Error)
    }
}
