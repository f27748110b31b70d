//! Filter text to filters, with errors that point at the mistake.
//!
//! Text and syntax trees are leaked: they are small, and filters live until the process ends.

use super::compile::{self, Binding, Term, Variable};
use super::{Filter, jaq};
use crate::error::{Error, Result};
use jaq_core::compile::Undefined;
use jaq_core::load::{self, Lexer, Parser};

/// What `.` is at the start of a filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// The span view.
    Span,
    /// Any value.
    Value,
}

/// Definitions that filters may call. A later one hides an earlier one of its name.
#[derive(Clone, Default)]
pub struct Definitions {
    scope: Vec<Binding>,
    /// Where the definitions of the last file start.
    own_start: usize,
}

struct Source<'s> {
    origin: &'s str,
    code: &'static str,
}

impl Definitions {
    /// Definitions in which `$name` is bound.
    pub fn with_name_variable() -> Self {
        Self { scope: vec![Binding::Variable("$name", Variable::Name)], own_start: 0 }
    }

    /// These definitions and those of an embedded file, which the tests have checked.
    pub fn with_builtin(&self, origin: &str, code: &'static str) -> Result<Self> {
        let defs = Source { origin, code }.parse(|parser| parser.defs())?.leak();
        let scope = self.scope.iter().cloned().chain(defs.iter().map(Binding::Def)).collect();
        Ok(Self { scope, own_start: self.scope.len() })
    }

    /// These definitions and those of a user's file.
    pub fn with_file(&self, origin: &str, code: &str) -> Result<Self> {
        let source = Source::new(origin, code);
        let all = self.with_builtin(origin, source.code)?;
        source.check(&Term::Id, &all.scope)?;
        Ok(all)
    }

    /// The names that the last file defines with no parameters.
    pub fn own_names(&self) -> impl Iterator<Item = &'static str> {
        self.scope[self.own_start..].iter().filter_map(|binding| match binding {
            Binding::Def(def) if def.args.is_empty() => Some(def.name),
            _ => None,
        })
    }

    /// The filter that the last file defines under `name`.
    pub fn get(&self, name: &'static str, input: Input) -> Option<Filter> {
        self.own_names().find(|own| *own == name)?;
        Some(compile::compile(Box::leak(Box::new(Term::Call(name, Vec::new()))), &self.scope, input, true))
    }

    /// Compiles a filter that a user typed.
    pub fn compile(&self, origin: &str, code: &str, input: Input) -> Result<Filter> {
        Ok(compile::compile(self.term(origin, code)?, &self.scope, input, true))
    }

    /// Compiles a filter for jaq alone: the reference that the native path is tested against.
    #[cfg(test)]
    pub fn compile_for_jaq(&self, origin: &str, code: &str, input: Input) -> Result<Filter> {
        Ok(compile::compile(self.term(origin, code)?, &self.scope, input, false))
    }

    fn term(&self, origin: &str, code: &str) -> Result<&'static Term> {
        let source = Source::new(origin, code);
        let term = source.parse(|parser| parser.term())?;
        source.check(&term, &self.scope)?;
        Ok(Box::leak(Box::new(term)))
    }
}

impl<'s> Source<'s> {
    fn new(origin: &'s str, code: &str) -> Self {
        Self { origin, code: code.to_owned().leak() }
    }

    fn parse<T: Default>(
        &self,
        rule: impl for<'t> FnOnce(&mut Parser<'static, 't>) -> load::parse::Result<'static, 't, T>,
    ) -> Result<T> {
        let expected = |what: &str, rest: Option<&str>| {
            let at = rest.map_or(self.code.trim_end().len(), |rest| load::span(self.code, rest).start);
            self.error_at(at, &format!("expected {what}"))
        };
        let tokens = Lexer::new(self.code).lex().map_err(|errors| expected(errors[0].0.as_str(), Some(errors[0].1)))?;
        let parsed = Parser::new(&tokens).parse(rule);
        parsed.map_err(|errors| expected(errors[0].0.as_str(), errors[0].1.map(|token| token.as_str())))
    }

    /// Finds names that are not defined, before any input is read.
    fn check(&self, term: &Term, scope: &[Binding]) -> Result<()> {
        let Err((name, what)) = jaq::compile(term.clone(), scope) else {
            return Ok(());
        };
        let cause = match what {
            _ if jaq::FORBIDDEN.contains(&&*name) => {
                format!(
                    "{name} is not available: a filter cannot end the process, print, or read the environment or the clock"
                )
            }
            Undefined::Filter(arity) => format!("{name}/{arity} is not defined"),
            _ => format!("{name} is not defined"),
        };
        Err(self.error_at(self.find_use(&name), &cause))
    }

    /// The offset of the first token that spells `name`, outside of comments and strings if there is one.
    fn find_use(&self, name: &str) -> usize {
        fn search(tokens: &[load::lex::Token<&'static str>], name: &str) -> Option<&'static str> {
            tokens.iter().find_map(|token| match &token.1 {
                load::lex::Tok::Block(inner) => search(inner, name),
                _ => (token.0 == name).then_some(token.0),
            })
        }
        let token = Lexer::new(self.code).lex().ok().and_then(|tokens| search(&tokens, name));
        token.map(|token| load::span(self.code, token).start).or_else(|| self.code.find(name)).unwrap_or(0)
    }

    fn error_at(&self, offset: usize, cause: &str) -> Error {
        let (before, after) = self.code.split_at_checked(offset).unwrap_or((self.code, ""));
        let start = before.rsplit('\n').next().unwrap_or_default();
        let (line, column) = (before.matches('\n').count() + 1, start.chars().count());
        let rest = after.lines().next().unwrap_or_default();
        Error::at(
            format!("{}:{line}:{}", self.origin, column + 1),
            format!("{cause}\n  {start}{rest}\n  {:column$}^", ""),
        )
    }
}
