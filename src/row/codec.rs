//! How each type of field is read from JSON, written as JSON, and packed as bytes.
//!
//! [`fields!`] makes all three from one list, so a field is stated once. The packed form never
//! outlives the process.

use super::{ArgsState, Status};
use crate::json::{self, ObjectWriter, Value, write_list, write_str, write_value};
use crate::time::read_time;
use bumpalo::Bump;
use std::marker::PhantomData;
use strum::VariantArray;

/// One type of field. The default value stands for a field that is absent.
pub trait Codec<'a> {
    type Field: Copy + Default;
    /// What a value that cannot be read should have been.
    const EXPECTED: &'static str = "";

    /// `None` if the value is there and makes no sense.
    fn read(value: Value<'a>, arena: &'a Bump) -> Option<Self::Field>;
    fn is_present(field: &Self::Field) -> bool;
    fn write(field: &Self::Field, out: &mut Vec<u8>);
    fn pack(field: &Self::Field, out: &mut Vec<u8>);
    fn unpack(packed: &mut &'a [u8], arena: &'a Bump) -> Self::Field;
}

/// A field whose value makes no sense. It reads as absent.
#[derive(Debug, Clone, Copy)]
pub struct Misread {
    pub key: &'static str,
    pub expected: &'static str,
}

impl std::fmt::Display for Misread {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the {} of this row is not {}", self.key, self.expected)
    }
}

/// A struct that [`fields!`] made.
pub trait Fields<'a>: Copy + Default {
    const KEYS: &'static [&'static str];

    /// Takes one member of an object. An unknown key is ignored.
    fn read_member(&mut self, key: &[u8], value: Value<'a>, arena: &'a Bump) -> Result<(), Misread>;
    /// Writes the fields that are present, and whose keys `keeps` selects.
    fn write_members(&self, object: &mut ObjectWriter, keeps: &impl Fn(&[u8]) -> bool);
    fn pack(&self, out: &mut Vec<u8>);
    fn unpack(packed: &mut &'a [u8], arena: &'a Bump) -> Self;
}

/// Declares a struct from `key: type as codec` lines, in the order in which they are written.
macro_rules! fields {
    ($(#[$doc:meta])* pub struct $name:ident<$a:lifetime> {
        $($(#[$field_doc:meta])* $key:ident: $type:ty as $codec:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name<$a> {
            $($(#[$field_doc])* pub $key: $type,)*
        }

        impl<$a> Fields<$a> for $name<$a> {
            const KEYS: &'static [&'static str] = &[$(stringify!($key)),*];

            #[inline(always)]
            fn read_member(&mut self, key: &[u8], value: Value<$a>, arena: &$a Bump) -> Result<(), Misread> {
                $(if key == stringify!($key).as_bytes() {
                    let misread = Misread { key: stringify!($key), expected: <$codec>::EXPECTED };
                    self.$key = <$codec>::read(value, arena).ok_or(misread)?;
                    return Ok(());
                })*
                Ok(())
            }

            #[inline]
            fn write_members(&self, object: &mut ObjectWriter, keeps: &impl Fn(&[u8]) -> bool) {
                $(if <$codec>::is_present(&self.$key) && keeps(stringify!($key).as_bytes()) {
                    <$codec>::write(&self.$key, object.quoted_key(concat!(",\"", stringify!($key), "\":")));
                })*
            }

            // One bit for each field says whether it follows. The first field has the highest.
            #[inline]
            fn pack(&self, out: &mut Vec<u8>) {
                const { assert!(Self::KEYS.len() <= u32::BITS as usize) };
                let start = out.len();
                out.extend_from_slice(&[0; size_of::<u32>()]);
                let mut present = 0u32;
                let mut bit = Self::KEYS.len();
                $(bit -= 1;
                if <$codec>::is_present(&self.$key) {
                    present |= 1 << bit;
                    <$codec>::pack(&self.$key, out);
                })*
                out[start..][..size_of::<u32>()].copy_from_slice(&present.to_le_bytes());
            }

            #[inline(always)]
            fn unpack(packed: &mut &$a [u8], arena: &$a Bump) -> Self {
                let present = u32::from_le_bytes(take(packed));
                let mut bit = Self::KEYS.len();
                Self {
                    $($key: {
                        bit -= 1;
                        if present >> bit & 1 == 1 { <$codec>::unpack(packed, arena) } else { Default::default() }
                    },)*
                }
            }
        }
    };
}
pub(super) use fields;

/// Takes the next `N` packed bytes.
#[inline(always)]
pub fn take<const N: usize>(packed: &mut &[u8]) -> [u8; N] {
    let Some((bytes, rest)) = packed.split_first_chunk() else {
        return [0; N];
    };
    *packed = rest;
    *bytes
}

#[inline]
fn read_usual_time(value: Value) -> Option<u64> {
    value.spelling().and_then(<[u8]>::as_array).and_then(json::nineteen_digits).or_else(|| read_time(value))
}

fn is_blank(value: Value) -> bool {
    value.is_null() || matches!(value, Value::String(text) if text.raw().is_empty())
}

/// A string, or a number as its text. Absent text is empty.
pub struct Text;

impl<'a> Codec<'a> for Text {
    type Field = &'a [u8];

    #[inline]
    fn read(value: Value<'a>, arena: &'a Bump) -> Option<&'a [u8]> {
        Some(value.label(arena))
    }

    #[inline]
    fn is_present(text: &&[u8]) -> bool {
        !text.is_empty()
    }

    #[inline]
    fn write(text: &&[u8], out: &mut Vec<u8>) {
        write_str(out, text);
    }

    #[inline]
    fn pack(text: &&[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(&(text.len() as u32).to_le_bytes());
        out.extend_from_slice(text);
    }

    #[inline]
    fn unpack(packed: &mut &'a [u8], _: &'a Bump) -> &'a [u8] {
        let length = u32::from_le_bytes(take(packed));
        packed.split_off(..length as usize).unwrap_or_default()
    }
}

/// A field that holds a number or a word. Null and the empty string are absent.
pub trait Scalar {
    type Value: Copy;
    const EXPECTED: &'static str;

    fn read(value: Value) -> Option<Self::Value>;
    fn write(value: Self::Value, out: &mut Vec<u8>);
    fn to_bits(value: Self::Value) -> u64;
    fn from_bits(bits: u64) -> Self::Value;
}

impl<'a, S: Scalar> Codec<'a> for S {
    type Field = Option<S::Value>;
    const EXPECTED: &'static str = <S as Scalar>::EXPECTED;

    #[inline(always)]
    fn read(value: Value<'a>, _: &'a Bump) -> Option<Self::Field> {
        if is_blank(value) { Some(None) } else { <S as Scalar>::read(value).map(Some) }
    }

    #[inline]
    fn is_present(field: &Self::Field) -> bool {
        field.is_some()
    }

    #[inline]
    fn write(field: &Self::Field, out: &mut Vec<u8>) {
        if let Some(value) = *field {
            <S as Scalar>::write(value, out);
        }
    }

    #[inline]
    fn pack(field: &Self::Field, out: &mut Vec<u8>) {
        out.extend_from_slice(&field.map_or(0, S::to_bits).to_le_bytes());
    }

    #[inline]
    fn unpack(packed: &mut &'a [u8], _: &'a Bump) -> Self::Field {
        Some(S::from_bits(u64::from_le_bytes(take(packed))))
    }
}

/// Declares a [`Scalar`] that is an integer.
macro_rules! integer {
    ($(#[$doc:meta])* $name:ident: $type:ty, $expected:literal, read by $read:expr, between $quote:literal) => {
        $(#[$doc])*
        pub struct $name;

        impl Scalar for $name {
            type Value = $type;
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn read(value: Value) -> Option<$type> {
                $read(value)
            }

            #[inline]
            fn write(number: $type, out: &mut Vec<u8>) {
                out.extend_from_slice($quote);
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                out.extend_from_slice($quote);
            }

            fn to_bits(number: $type) -> u64 {
                bytemuck::cast(number)
            }

            fn from_bits(bits: u64) -> $type {
                bytemuck::cast(bits)
            }
        }
    };
}

integer! {
    /// Nanoseconds since the epoch. They are written as a string, because jq rounds such numbers.
    Time: u64, "a time in nanoseconds", read by read_usual_time, between b"\""
}
integer! {
    /// A number of things.
    Count: u64, "a count", read by Value::to_u64, between b""
}
integer! {
    /// A whole number of either sign.
    Integer: i64, "an integer", read by Value::to_i64, between b""
}

/// True or false, where false says something.
pub struct Boolean;

impl Scalar for Boolean {
    type Value = bool;
    const EXPECTED: &'static str = "true or false";

    fn read(value: Value) -> Option<bool> {
        matches!(value, Value::True | Value::False).then(|| value.is_truthy())
    }

    fn write(truth: bool, out: &mut Vec<u8>) {
        let _exact = write_value(out, Value::boolean(truth));
    }

    fn to_bits(truth: bool) -> u64 {
        truth.into()
    }

    fn from_bits(bits: u64) -> bool {
        bits != 0
    }
}

/// An enum that rows spell as a word.
pub trait Word: Copy + PartialEq + VariantArray + Into<&'static str> {
    const EXPECTED: &'static str = "a word that this release knows";

    fn from_json(value: Value) -> Option<Self> {
        spelt(value)
    }
}

fn spelt<W: Word>(value: Value) -> Option<W> {
    let spelling = value.spelling()?;
    W::VARIANTS.iter().copied().find(|&word| word.into().as_bytes() == spelling)
}

impl Word for Status {
    const EXPECTED: &'static str = "ok, error or unset";

    #[inline]
    fn from_json(value: Value) -> Option<Self> {
        Self::read(value)
    }
}

impl Word for ArgsState {
    /// A state of a later release still says that the arguments are not known.
    fn from_json(value: Value) -> Option<Self> {
        spelt(value).or(Some(Self::Absent))
    }
}

/// One of the words of `W`.
pub struct OneOf<W>(PhantomData<W>);

impl<W: Word> Scalar for OneOf<W> {
    type Value = W;
    const EXPECTED: &'static str = W::EXPECTED;

    #[inline]
    fn read(value: Value) -> Option<W> {
        W::from_json(value)
    }

    #[inline]
    fn write(word: W, out: &mut Vec<u8>) {
        out.push(b'"');
        out.extend_from_slice(word.into().as_bytes());
        out.push(b'"');
    }

    #[inline]
    fn to_bits(word: W) -> u64 {
        W::VARIANTS.iter().position(|known| *known == word).unwrap_or(0) as u64
    }

    #[inline]
    fn from_bits(bits: u64) -> W {
        W::VARIANTS[bits as usize]
    }
}

/// A mark that is written only when it is true.
pub struct Flag;

impl<'a> Codec<'a> for Flag {
    type Field = bool;

    fn read(value: Value<'a>, _: &'a Bump) -> Option<bool> {
        Some(matches!(value, Value::True))
    }

    fn is_present(flag: &bool) -> bool {
        *flag
    }

    fn write(_: &bool, out: &mut Vec<u8>) {
        out.extend_from_slice(b"true");
    }

    fn pack(_: &bool, _: &mut Vec<u8>) {}

    fn unpack(_: &mut &'a [u8], _: &'a Bump) -> bool {
        true
    }
}

/// A field that holds any JSON, in the form in which it happens to be at hand.
#[derive(Debug, Clone, Copy, Default)]
pub enum Json<'a> {
    /// Null too.
    #[default]
    Absent,
    Parsed(Value<'a>),
    /// Compact and valid.
    Written(&'a [u8]),
}

impl<'a> Json<'a> {
    /// Whether the row lacks the field.
    #[inline]
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Compact JSON, or nothing for no bytes.
    #[inline]
    pub fn written(text: &'a [u8]) -> Self {
        if text.is_empty() { Self::Absent } else { Self::Written(text) }
    }

    /// Writes the value, if there is one.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Absent => {}
            Self::Parsed(value) => _ = write_value(out, value),
            Self::Written(text) => out.extend_from_slice(text),
        }
    }

    /// The value, which is null if it is absent.
    #[inline]
    pub fn value(self, arena: &'a Bump) -> Value<'a> {
        self.body(arena).fully_opened(arena)
    }

    /// The same in less memory: a long array in it stays text, which writers can take.
    #[inline]
    pub fn body(self, arena: &'a Bump) -> Value<'a> {
        match self {
            Self::Absent => Value::Null,
            Self::Parsed(value) => value,
            Self::Written(text) => json::parse_body(text, arena).unwrap_or_default(),
        }
    }
}

impl<'a> From<Value<'a>> for Json<'a> {
    #[inline]
    fn from(value: Value<'a>) -> Self {
        if value.is_null() { Self::Absent } else { Self::Parsed(value) }
    }
}

/// Any JSON.
pub struct Any;

impl<'a> Codec<'a> for Any {
    type Field = Json<'a>;

    #[inline]
    fn read(value: Value<'a>, _: &'a Bump) -> Option<Json<'a>> {
        Some(value.into())
    }

    #[inline]
    fn is_present(json: &Json) -> bool {
        !json.is_absent()
    }

    #[inline]
    fn write(json: &Json, out: &mut Vec<u8>) {
        json.write(out);
    }

    #[inline]
    fn pack(json: &Json, out: &mut Vec<u8>) {
        let start = out.len() + size_of::<u32>();
        out.resize(start, 0);
        Self::write(json, out);
        let length = (out.len() - start) as u32;
        out[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
    }

    #[inline]
    fn unpack(packed: &mut &'a [u8], arena: &'a Bump) -> Json<'a> {
        Json::Written(Text::unpack(packed, arena))
    }
}

/// An object within a row. People may write its `name` in its place.
pub struct Object<F>(PhantomData<F>);

impl<'a, F: Fields<'a>> Codec<'a> for Object<F> {
    type Field = F;

    fn read(value: Value<'a>, arena: &'a Bump) -> Option<F> {
        let mut fields = F::default();
        let _text_always_reads = fields.read_member(b"name", value, arena);
        for &(key, value) in value.members() {
            let _absent_if_misread = fields.read_member(key, value, arena);
        }
        Some(fields)
    }

    fn is_present(_: &F) -> bool {
        true
    }

    fn write(fields: &F, out: &mut Vec<u8>) {
        let mut object = ObjectWriter::open(out);
        fields.write_members(&mut object, &|_| true);
        object.close();
    }

    #[inline]
    fn pack(fields: &F, out: &mut Vec<u8>) {
        fields.pack(out);
    }

    #[inline]
    fn unpack(packed: &mut &'a [u8], arena: &'a Bump) -> F {
        F::unpack(packed, arena)
    }
}

/// An array. An absent one is empty.
pub struct List<C>(PhantomData<C>);

impl<'a, C: Codec<'a, Field: 'a>> Codec<'a> for List<C> {
    type Field = &'a [C::Field];

    fn read(value: Value<'a>, arena: &'a Bump) -> Option<Self::Field> {
        Some(arena.alloc_slice_fill_iter(value.items().iter().map(|item| C::read(*item, arena).unwrap_or_default())))
    }

    #[inline]
    fn is_present(items: &Self::Field) -> bool {
        !items.is_empty()
    }

    fn write(items: &Self::Field, out: &mut Vec<u8>) {
        let _exact = write_list(out, b"[]", *items, |out, item| {
            C::write(item, out);
            Ok(())
        });
    }

    fn pack(items: &Self::Field, out: &mut Vec<u8>) {
        out.extend_from_slice(&(items.len() as u32).to_le_bytes());
        items.iter().for_each(|item| C::pack(item, out));
    }

    #[inline(always)]
    fn unpack(packed: &mut &'a [u8], arena: &'a Bump) -> Self::Field {
        let count = u32::from_le_bytes(take(packed));
        // A copy goes to the loop, so that the caller's own can stay in registers.
        let mut rest = *packed;
        let items = arena.alloc_slice_fill_with(count as usize, |_| C::unpack(&mut rest, arena));
        *packed = rest;
        items
    }
}
