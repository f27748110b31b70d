//! Span names without the parts of a URL that carry secrets.
//!
//! An HTTP instrumentation may name a span after its whole request line, and a run's row has its span's name.

use crate::json::masks;
use bumpalo::Bump;
use memchr::memmem;

/// `name` without URL credentials, and without all from a query string on.
#[inline]
pub fn bare_span_name<'a>(name: &'a [u8], arena: &'a Bump) -> &'a [u8] {
    if masks::all(name, |lane| !(masks::within(lane, b'?', b'@') | masks::equal(lane, b'#'))) {
        return name;
    }
    without_credentials(without_query(name), arena)
}

/// A query string that was not encoded may hold spaces, so it is taken to last to the end.
fn without_query(name: &[u8]) -> &[u8] {
    let word = |bytes: &mut dyn Iterator<Item = &u8>| -> Vec<u8> {
        bytes.copied().take_while(|byte| !byte.is_ascii_whitespace()).collect()
    };
    let mut marks = memchr::memchr2_iter(b'?', b'#', name).take(MOST_MARKS);
    let starts_query = |&at: &usize| {
        let follows_path = word(&mut name[..at].iter().rev()).contains(&b'/');
        let after = word(&mut name[at + 1..].iter());
        let has_pair = after.contains(&b'=');
        if name[at] == b'?' { has_pair || follows_path && !after.is_empty() } else { has_pair && follows_path }
    };
    &name[..marks.find(starts_query).unwrap_or(name.len())]
}

/// Keeps the search linear in a name of nothing but question marks.
const MOST_MARKS: usize = 64;

fn without_credentials<'a>(mut name: &'a [u8], arena: &'a Bump) -> &'a [u8] {
    let mut bare = Vec::new();
    while let Some(at) = memmem::find(name, b"://") {
        let (scheme, rest) = name.split_at(at + b"://".len());
        let length = rest.iter().take_while(|&&byte| byte != b'/' && !byte.is_ascii_whitespace()).count();
        let authority = &rest[..length];
        bare.extend_from_slice(scheme);
        name = &rest[memchr::memrchr(b'@', authority).map_or(0, |at| at + 1)..];
    }
    bare.extend_from_slice(name);
    arena.alloc_slice_copy(&bare)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bare(name: &str) -> String {
        String::from_utf8_lossy(bare_span_name(name.as_bytes(), &Bump::new())).into()
    }

    #[test]
    fn secrets_in_urls_are_cut() {
        assert_eq!(bare("GET /run?api_key=SECRET"), "GET /run");
        assert_eq!(bare("GET /run?SECRET HTTP/1.1"), "GET /run");
        assert_eq!(bare("search?q=two words"), "search");
        assert_eq!(bare("GET /callback#access_token=SECRET"), "GET /callback");
        assert_eq!(bare("POST https://ann:p@ss@api.example/v1?k=v"), "POST https://api.example/v1");
        assert_eq!(bare("copy db://a:b@one to db://c:d@two"), "copy db://one to db://two");
    }

    #[test]
    fn other_names_stay() {
        for name in
            ["is it done?", "SELECT a WHERE b = ?", "Agent#run", "@scope/tool", "https://host/@ann", "GET /:id?"]
        {
            assert_eq!(bare(name), name);
        }
    }
}
