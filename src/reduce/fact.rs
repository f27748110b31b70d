//! What placement needs of a span, and its packed form.
//!
//! Workers pack facts back to back, so the serial stage only copies bytes, in memory or to disk.
//!
//! A field that only rows need goes in [`Draft::row`]. Text that placement needs is one more
//! [`Part`], and a yes or no is one more bit of [`traits`]. Staged records follow from each.

use super::arguments::ArgsDigest;
use super::keys::{key, trace_key};
use super::prompts::Prompt;
use crate::adapter::Role;
use crate::fingerprint::{ArgsAtHand, Hashed};
use crate::row::{Json, Kind, ModelRow, Row, Status};
use crate::span::{SPAN_ID_BYTES, TRACE_ID_BYTES};
use bumpalo::Bump;
use bytemuck::{Pod, Zeroable};
use foldhash::quality::FixedState;
use std::hash::{BuildHasher, Hasher};
use std::ops::{Index, IndexMut};
use strum::{IntoStaticStr, VariantArray};

/// The texts of a fact, named as staged records name them. Absent text is empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Part {
    TraceId,
    SpanId,
    ParentId,
    /// The tool's name for a call, and the span's otherwise.
    Name,
    CallId,
    RunId,
    DefaultRunId,
    Case,
    DefaultCase,
    Gap,
    /// The user's columns.
    Fields,
    /// Arguments that wait for the rest of them from the model's request.
    PartialArgs,
    /// What a model request adds to the arguments of its calls, by call id.
    OmittedArgs,
    Conversation,
    Agent,
    Seal,
    /// The ids of calls that the span says were rejected, one a line.
    Rejected,
    /// The ids of the calls that a model asks for without arguments, one a line.
    WithoutArgs,
    /// The ids of the calls in the messages with which the span takes up a turn, one a line.
    EarlierCalls,
}

impl Part {
    /// Whether the part holds a compact JSON object, and not plain text.
    pub fn is_json(self) -> bool {
        matches!(self, Self::Fields | Self::PartialArgs | Self::OmittedArgs)
    }
}

const PARTS: usize = Part::VARIANTS.len();

/// The parts up to here have a section each. Most spans have none of the others.
const USUAL_PARTS: usize = Part::CallId as usize + 1;

/// The later sections: the other parts, each after its length; the row without bodies; those; their digests.
const OTHER_PARTS: usize = USUAL_PARTS;
const ROW: usize = USUAL_PARTS + 1;
const ARGS: usize = USUAL_PARTS + 2;
const RESULT: usize = USUAL_PARTS + 3;
const HASHED: usize = USUAL_PARTS + 4;

/// Bits of [`Head::traits`]. Staged records store them.
pub mod traits {
    pub const IS_ROOT: u16 = 1;
    pub const HAS_REMOTE_PARENT: u16 = 2;
    pub const FAILS_PARENT: u16 = 4;
    pub const IS_RESEND: u16 = 8;
    pub const HAS_SEQ: u16 = 16;
    pub const HAS_LINKS: u16 = 32;
    pub const IS_PAUSED: u16 = 1 << 6;
    pub const RESUMES: u16 = 1 << 7;
    pub const GIVES_OUTPUT: u16 = 1 << 8;
    /// The span is a root unless its parent arrives.
    pub const HAS_OUTSIDE_PARENT: u16 = 1 << 9;
    pub const HAS_TOKENS: u16 = 1 << 10;
    pub const PASSED_TEST: u16 = 1 << 11;
    pub const FAILED_TEST: u16 = 1 << 12;
    /// The next of the chunk's prompts is this span's.
    pub const HAS_PROMPT: u16 = 1 << 13;
    /// The span came in an export request.
    pub const IS_IN_REQUEST: u16 = 1 << 14;
    /// A call that only a reply tells of, or the model span of that reply.
    pub const CALLS_ARE_REQUESTS: u16 = 1 << 15;
    /// These tell how a fact travels, and so do not hold for one that was staged.
    pub const OF_TRANSPORT: u16 = HAS_PROMPT | IS_IN_REQUEST;
}

/// The numbers of a fact. With no alignment, it can be read where it lies.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Head {
    pub start_ns: u64,
    pub end_ns: u64,
    pub seq: i64,
    pub args_digest: ArgsDigest,
    pub role: u8,
    pub status: u8,
    pub traits: u16,
    /// A digest of all that the span says. The lowest bit marks a resend, which says less.
    content: u32,
    trace_key: [u64; 2],
    span_key: u64,
    parent_key: u64,
    /// One bit for each [`Part`] that is in the section of the other parts.
    other_parts: u32,
    /// Where each section ends, counted from the end of the head.
    ends: [u32; HASHED + 1],
}

const HEAD_BYTES: usize = size_of::<Head>();

/// A fact before it is packed. Index it by [`Part`].
#[derive(Default)]
pub struct Draft<'a> {
    pub head: Head,
    parts: [&'a [u8]; PARTS],
    /// One bit for each part that may be set.
    touched: u32,
    /// The row of a call or a request, without what placement adds. An agent's only carries its transcript.
    pub row: Option<Row<'a>>,
    /// The arguments of a call, in a form that saves work when they are hashed.
    pub args: Option<ArgsAtHand<'a>>,
    /// The prompt of a request, which travels beside the fact.
    pub prompt: Option<Prompt<'a>>,
}

impl<'a> Index<Part> for Draft<'a> {
    type Output = &'a [u8];

    fn index(&self, part: Part) -> &&'a [u8] {
        &self.parts[part as usize]
    }
}

impl IndexMut<Part> for Draft<'_> {
    #[inline]
    fn index_mut(&mut self, part: Part) -> &mut Self::Output {
        self.touched |= 1 << part as u32;
        &mut self.parts[part as usize]
    }
}

impl Draft<'_> {
    /// Appends the fact to `out`. Where `hashed` is given, it takes the place of the bodies,
    /// unless `keeps_bodies` is set.
    #[inline]
    pub fn pack(&mut self, out: &mut Vec<u8>, hashed: Option<&Hashed>, keeps_bodies: bool) {
        self.head.trace_key = bytemuck::cast(trace_key(self[Part::TraceId]));
        self.head.span_key = key(self[Part::SpanId]);
        self.head.parent_key = key(self[Part::ParentId]);
        out.extend_from_slice(&[0; HEAD_BYTES]);
        let start = out.len();
        self.pack_part::<{ 2 * TRACE_ID_BYTES }>(Part::TraceId, out, start);
        self.pack_part::<{ 2 * SPAN_ID_BYTES }>(Part::SpanId, out, start);
        self.pack_part::<{ 2 * SPAN_ID_BYTES }>(Part::ParentId, out, start);
        self.pack_part::<0>(Part::Name, out, start);
        self.pack_part::<0>(Part::CallId, out, start);
        if self.touched >> USUAL_PARTS != 0 {
            self.pack_other_parts(out);
        }
        (OTHER_PARTS..=HASHED).for_each(|place| self.head.ends[place] = (out.len() - start) as u32);
        // Flags are left out: some containers drop them.
        let mut content = FixedState::default().build_hasher();
        content.write_u64(self.head.start_ns);
        content.write_u64(self.head.end_ns);
        content.write_u64(self.head.parent_key);
        content.write_u32(self.head.other_parts);
        content.write_u8(self.head.status);
        let name_start = start + self.head.ends[Part::ParentId as usize] as usize;
        content.write(&out[name_start..]);
        if self.row.is_some() {
            self.pack_row(out, start, &mut content, hashed, keeps_bodies);
        }
        self.head.content = (content.finish() as u32) << 1 | u32::from(self.head.traits & traits::IS_RESEND != 0);
        out[start - HEAD_BYTES..start].copy_from_slice(bytemuck::bytes_of(&self.head));
    }

    /// Appends a part that has a section. One of its `USUAL` length takes no call of `memcpy`.
    #[inline(always)]
    fn pack_part<const USUAL: usize>(&mut self, part: Part, out: &mut Vec<u8>, start: usize) {
        match self[part].as_array::<USUAL>() {
            Some(usual) => out.extend_from_slice(usual),
            None => out.extend_from_slice(self[part]),
        }
        self.head.ends[part as usize] = (out.len() - start) as u32;
    }

    /// Appends the sections from the row on. The first section starts at `start`.
    fn pack_row(
        &mut self,
        out: &mut Vec<u8>,
        start: usize,
        content: &mut impl Hasher,
        hashed: Option<&Hashed>,
        keeps_bodies: bool,
    ) {
        let [args, result] = self.take_bodies();
        self.drop_repeats();
        let Some(row) = &self.row else { return };
        let row_start = out.len();
        row.pack(out);
        match row_without_prompt(row) {
            Some(unread) => content.write(&unread),
            None => content.write(&out[row_start..]),
        }
        self.head.ends[ROW] = (out.len() - start) as u32;
        let is_kept = hashed.is_none() || keeps_bodies;
        // The text of arguments is canonical or not, as the tool needs it, so their digest stands for them.
        pack_body(&args, self.head.args_digest.of_args(), is_kept, content, out);
        self.head.ends[ARGS] = (out.len() - start) as u32;
        pack_body(&result, None, is_kept, content, out);
        self.head.ends[RESULT] = (out.len() - start) as u32;
        if let Some(hashed) = hashed {
            hashed.pack(out);
        }
        self.head.ends[HASHED] = (out.len() - start) as u32;
    }
}

/// Adds a body to `content`, by its `digest` if it has one, and appends it if it is kept.
#[inline]
fn pack_body(body: &Json, digest: Option<u32>, is_kept: bool, content: &mut impl Hasher, out: &mut Vec<u8>) {
    if body.is_absent() {
        return;
    }
    let start = out.len();
    if is_kept || digest.is_none() {
        body.write(out);
    }
    match digest {
        Some(digest) => content.write_u32(digest),
        None => content.write(&out[start..]),
    }
    if !is_kept {
        out.truncate(start);
    }
}

/// The packed row as it is when its prompt is left unread, if that differs. A span must have one digest either way.
#[inline]
fn row_without_prompt(row: &Row) -> Option<Vec<u8>> {
    let Kind::Model(model) = &row.kind else { return None };
    let has_read_prompt = !model.history.is_empty() || model.closing || model.opening.is_some();
    has_read_prompt.then(|| {
        let mut packed = Vec::new();
        Row { kind: Kind::Model(ModelRow { history: &[], closing: false, opening: None, ..*model }), ..*row }
            .pack(&mut packed);
        packed
    })
}

impl<'a> Draft<'a> {
    /// Whether placement could take the span for a root.
    pub fn may_be_root(&self) -> bool {
        let rootlike = traits::IS_ROOT | traits::HAS_REMOTE_PARENT | traits::HAS_OUTSIDE_PARENT;
        self[Part::ParentId].is_empty() || self.head.traits & rootlike != 0
    }

    fn pack_other_parts(&mut self, out: &mut Vec<u8>) {
        for (place, part) in self.parts.iter().enumerate().skip(USUAL_PARTS).filter(|(_, part)| !part.is_empty()) {
            self.head.other_parts |= 1 << place;
            out.extend_from_slice(&(part.len() as u32).to_le_bytes());
            out.extend_from_slice(part);
        }
    }

    /// Leaves out of the row what the parts say too. [`Fact::row`] puts it back.
    #[inline]
    fn drop_repeats(&mut self) {
        let Some(row) = &mut self.row else { return };
        let drop_if_same = |text: &mut &[u8], part: Part| {
            let repeated = self.parts[part as usize];
            if std::ptr::eq(*text, repeated) || *text == repeated {
                *text = &[];
            }
        };
        drop_if_same(&mut row.ids.trace_id, Part::TraceId);
        drop_if_same(&mut row.ids.span_id, Part::SpanId);
        if let Kind::Call(call) = &mut row.kind {
            drop_if_same(&mut call.name, Part::Name);
            drop_if_same(&mut call.call_id, Part::CallId);
        }
    }

    /// Takes a call's arguments and result out of its row, and notes whether it has links.
    #[inline]
    fn take_bodies(&mut self) -> [Json<'a>; 2] {
        let Some(Row { kind: Kind::Call(call), .. }) = &mut self.row else {
            return Default::default();
        };
        if !call.links.is_empty() {
            self.head.traits |= traits::HAS_LINKS;
        }
        [std::mem::take(&mut call.args), std::mem::take(&mut call.result)]
    }
}

/// A packed fact.
pub struct Fact<'a> {
    pub head: &'a Head,
    /// All of it, head included.
    pub packed: &'a [u8],
}

impl<'a> Fact<'a> {
    /// The fact that `bytes` starts with.
    #[inline]
    pub fn first(bytes: &'a [u8]) -> Option<Self> {
        let head: &Head = bytemuck::from_bytes(bytes.get(..HEAD_BYTES)?);
        Some(Self { packed: bytes.get(..HEAD_BYTES + head.ends[HASHED] as usize)?, head })
    }

    /// Each fact in `bytes`.
    #[inline]
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::first(bytes).inspect(|fact| bytes = &bytes[fact.packed.len()..]))
    }

    #[inline(always)]
    pub fn part(&self, part: Part) -> &'a [u8] {
        match part as usize {
            place @ ..USUAL_PARTS => self.section(place),
            place if self.head.other_parts >> place & 1 == 1 => self.other_part(place),
            _ => &[],
        }
    }

    fn other_part(&self, place: usize) -> &'a [u8] {
        let earlier_parts = (self.head.other_parts & ((1 << place) - 1)).count_ones() as usize;
        let mut rest = self.section(OTHER_PARTS);
        let mut parts = std::iter::from_fn(|| {
            let (length, after) = rest.split_first_chunk()?;
            rest = after;
            rest.split_off(..u32::from_le_bytes(*length) as usize)
        });
        parts.nth(earlier_parts).unwrap_or_default()
    }

    /// The ids that a part lists.
    #[inline]
    pub fn ids(&self, part: Part) -> impl Iterator<Item = &'a [u8]> {
        self.part(part).split(|byte| *byte == b'\n').filter(|id| !id.is_empty())
    }

    /// Whether the span says nothing that other spans inherit, or that tells of their calls. Most do not.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        let telling = traits::HAS_REMOTE_PARENT | traits::GIVES_OUTPUT | traits::RESUMES;
        self.head.other_parts == 0 && !self.has(telling) && self.head.status != Status::Error as u8
    }

    #[inline]
    pub fn has_row(&self) -> bool {
        !self.section(ROW).is_empty()
    }

    /// The row of a call or a request, without what placement adds.
    #[inline]
    pub fn row(&self, arena: &'a Bump) -> &'a mut Row<'a> {
        let row = Row::unpack(&mut self.section(ROW), arena);
        let restore = |text: &mut &'a [u8], part: Part| {
            if text.is_empty() {
                *text = self.part(part);
            }
        };
        restore(&mut row.ids.trace_id, Part::TraceId);
        restore(&mut row.ids.span_id, Part::SpanId);
        if let Kind::Call(call) = &mut row.kind {
            restore(&mut call.name, Part::Name);
            restore(&mut call.call_id, Part::CallId);
            call.args = Json::written(self.section(ARGS));
            call.result = Json::written(self.section(RESULT));
        }
        row
    }

    /// The packed digests of a call's bodies, if a worker made them.
    #[inline]
    pub fn digests(&self) -> &'a [u8] {
        self.section(HASHED)
    }

    #[inline]
    fn section(&self, index: usize) -> &'a [u8] {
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
