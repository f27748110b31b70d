//! Names and globs, for tools and for cases. A pattern always matches its own text.

use globset::{GlobBuilder, GlobMatcher};
use memchr::memmem::Finder;

/// A name, or a glob of names.
#[derive(Debug, Clone)]
pub struct Pattern {
    text: String,
    /// None for a plain name.
    glob: Option<Glob>,
}

#[derive(Debug, Clone)]
struct Glob {
    /// A text that each of its names has, which rules out most others far sooner than the matcher does.
    plain_part: Box<Finder<'static>>,
    matcher: GlobMatcher,
}

impl Pattern {
    /// A pattern of tools or agents, in the syntax of `--ignore-tool`.
    pub fn for_tool(text: &str) -> Result<Self, String> {
        // People type `{a, b}`, and no name starts with a space.
        let glob = if text.contains('{') {
            text.replace(", ", ",").replace("{ ", "{").replace(" }", "}")
        } else {
            text.into()
        };
        let start = glob.split(['*', '?', '[', '{', '\\', '/']).next();
        Self::new(text, start, text.contains(['*', '?', '[', '{', '\\']).then(|| GlobBuilder::new(&glob)))
    }

    /// A pattern of cases. Only `*` and `?` are special, because cases have names such as `test_x[a-b]`.
    /// A backslash makes one of those two plain.
    pub fn for_case(text: &str) -> Result<Self, String> {
        let mut glob = String::new();
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '\\' if matches!(characters.peek(), Some('*' | '?')) => {
                    glob.extend(['\\'].into_iter().chain(characters.next()))
                }
                '*' if characters.peek() == Some(&'*') => {}
                '[' | ']' | '{' | '}' | '\\' => glob.extend(['\\', character]),
                _ => glob.push(character),
            }
        }
        let longest_part = text.split(['*', '?', '\\']).max_by_key(|part| part.len());
        Self::new(text, longest_part, text.contains(['*', '?']).then(|| GlobBuilder::new(&glob)))
    }

    /// The pattern of every name.
    pub fn every() -> Self {
        Self::for_tool("*").unwrap_or_else(|_| Self::exactly("*"))
    }

    /// The pattern of one tool, spelt so that a rules file reads it as that tool alone.
    pub fn of_tool_name(name: &str) -> Self {
        Self::for_tool(&globset::escape(name).replace('\\', "\\\\")).unwrap_or_else(|_| Self::exactly(name))
    }

    /// The pattern of one case, spelt so that a rules file reads it as that case alone.
    pub fn of_case_name(name: &str) -> Self {
        Self::for_case(&name.replace('*', "\\*").replace('?', "\\?")).unwrap_or_else(|_| Self::exactly(name))
    }

    fn exactly(name: &str) -> Self {
        Self { text: name.into(), glob: None }
    }

    fn new(text: &str, plain_part: Option<&str>, glob: Option<GlobBuilder>) -> Result<Self, String> {
        let glob = glob.map(|glob| glob.build()).transpose().map_err(|error| error.to_string())?;
        let finder = || Box::new(Finder::new(plain_part.unwrap_or_default()).into_owned());
        Ok(Self {
            text: text.into(),
            glob: glob.map(|glob| Glob { plain_part: finder(), matcher: glob.compile_matcher() }),
        })
    }

    /// Whether `name` is one of its names.
    pub fn matches(&self, name: &str) -> bool {
        self.text == name
            || self
                .glob
                .as_ref()
                .is_some_and(|glob| glob.plain_part.find(name.as_bytes()).is_some() && glob.matcher.is_match(name))
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The tools that it would name if `a, b`, `a|b` and `['a', 'b']` were lists, as whoever wrote it may think.
    pub fn as_list(&self) -> Option<Self> {
        let unquoted = self.text.replace(['\'', '"'], "");
        let list = unquoted.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&unquoted);
        let names = Vec::from_iter(list.split([',', '|']).map(str::trim));
        let is_other = names.len() > 1 || unquoted != self.text;
        is_other.then(|| Self::for_tool(&format!("{{{}}}", names.join(","))))?.ok()
    }

    /// Whether it is a plain name.
    pub fn is_name(&self) -> bool {
        self.glob.is_none()
    }
}

/// The one of `known` that `typed` is most likely a slip for.
pub fn nearest<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    /// Below this, two words share little more than their alphabet.
    const LEAST_LIKENESS: f64 = 0.6;
    let typed = typed.to_lowercase();
    let likeness = |word: &str| strsim::normalized_damerau_levenshtein(&typed, &word.to_lowercase());
    let rated = known.into_iter().map(|word| (likeness(word), word));
    let (best, word) = rated.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))?;
    (best >= LEAST_LIKENESS).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_a_case_are_text() {
        let matches = |pattern, case| Pattern::for_case(pattern).unwrap().matches(case);
        assert!(matches("test_x[a-b]", "test_x[a-b]") && !matches("test_x[a-b]", "test_xa"));
        assert!(matches("test_x[refund*]", "test_x[refund_small]") && !matches("test_x[refund*]", "test_xr"));
        assert!(matches("**refund*", "tests/a.py::test[refund]") && matches("*{a}\\n?", "x{a}\\n1"));
        assert!(matches("*", ""));
        assert!(Pattern::of_case_name("t[*?]").matches("t[*?]") && !Pattern::of_case_name("t[*?]").matches("t[ab]"));
    }

    #[test]
    fn a_tool_takes_every_glob() {
        let pattern = Pattern::for_tool("{get,list}_*").unwrap();
        assert!(pattern.matches("list_orders") && !pattern.matches("set_order"));
        assert!(Pattern::for_tool("get_[").is_err());
    }
}
