//! Plain paths, for `--ignore`. jaq's `del` would add the parents that a path lacks.

use super::compile::Term;
use jaq_core::load::lex::StrPart;
use jaq_core::path::Part;

/// One step of a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
    /// `[]`: every item or member.
    Every,
}

impl Step {
    /// Whether it names this very key.
    pub fn is_key(&self, key: &[u8]) -> bool {
        matches!(self, Self::Key(name) if name.as_bytes() == key)
    }
}

/// The steps of a path such as `.options.tags[]."a b"`, if that is all that `code` is.
pub fn parse_path(code: &str) -> Option<Vec<Step>> {
    let Term::Path(base, path) = jaq_core::load::parse(code.to_owned().leak(), |parser| parser.term())? else {
        return None;
    };
    let step = |(part, _): &(Part<Term>, _)| match part {
        Part::Range(None, None) => Some(Step::Every),
        Part::Index(Term::Num(index)) => index.parse().ok().map(Step::Index),
        Part::Index(Term::Str(None, parts)) => {
            let piece = |part: &StrPart<&str, Term>| match part {
                StrPart::Str(text) => Some((*text).to_owned()),
                StrPart::Char(character) => Some(character.to_string()),
                StrPart::Term(_) => None,
            };
            parts.iter().map(piece).collect::<Option<String>>().map(Step::Key)
        }
        _ => None,
    };
    matches!(*base, Term::Id).then(|| path.0.iter().map(step).collect())?
}
