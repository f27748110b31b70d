//! The file name of a case.
//!
//! It depends on the case alone. It is safe on every common file system, and two cases never share
//! one, even where upper and lower case are the same.

use crate::fingerprint::digest;

/// How the name of a snapshot ends.
pub const EXTENSION: &str = ".snap.jsonl";
/// With the hash and the extension, this is well within the usual limit of 255 bytes.
const LONGEST_STEM: usize = 100;
const HASH_BYTES: usize = 6;

/// The case itself if it is plain and in lower case. Any other gets a hash, after a `~` that no plain name has.
pub fn file_name(case: &str) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "_-.[]".contains(character);
    let mut stem: String = case.chars().map(|character| if is_safe(character) { character } else { '_' }).collect();
    if stem.is_empty() || stem.starts_with(['.', '-']) || is_device(&stem) {
        stem.insert(0, '_');
    }
    // The end of a test's id says more than the folders at its start.
    let stem = match stem.len().checked_sub(LONGEST_STEM) {
        Some(excess @ 1..) => format!("_{}", &stem[stem.ceil_char_boundary(excess)..]),
        _ => stem,
    };
    if stem == case && case.is_ascii() && !case.contains(|character: char| character.is_uppercase()) {
        format!("{stem}{EXTENSION}")
    } else {
        format!("{stem}~{}{EXTENSION}", const_hex::encode(&digest(case.as_bytes())[..HASH_BYTES]))
    }
}

/// Windows keeps these names, whatever follows the first dot.
fn is_device(stem: &str) -> bool {
    let name = stem.split('.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(
        name.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn a_plain_case_is_its_own_name() {
        assert_eq!(file_name("test_support[refund-1]"), "test_support[refund-1].snap.jsonl");
    }

    #[test]
    fn names_are_safe_and_distinct() {
        let long = "é".repeat(300);
        let longer = "é".repeat(301);
        let cases =
            ["a", "A", "a/b", "a_b", "a:b", "../a", ".a", "_.a", "-a", "nul", "NUL.x", "é", "É", "a\n", &long, &longer];
        let names: HashSet<String> = cases.iter().map(|case| file_name(case).to_lowercase()).collect();
        assert_eq!(names.len(), cases.len());
        for name in names {
            assert!(
                name.len() < 130
                    && !name.contains(['/', ':', '\n'])
                    && !name.starts_with(['.', '-'])
                    && !is_device(&name)
            );
        }
    }
}
