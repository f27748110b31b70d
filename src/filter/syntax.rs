//! Walking jaq's syntax tree.

use super::compile::Term;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern};
use jaq_core::path::Part;

/// Adds the variables that a term reads, wherever they are bound.
pub(super) fn note_variables(term: &mut Term, names: &mut Vec<&'static str>) {
    if let Term::Var(name) = term {
        names.push(name);
    }
    children(term).into_iter().for_each(|child| note_variables(child, names));
}

/// The terms right beneath one.
pub(super) fn children(term: &mut Term) -> Vec<&mut Term> {
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) | Term::Break(_) | Term::Arr(None) => Vec::new(),
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::Str(_, parts) => {
            parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect()
        }
        Term::Obj(members) => members.iter_mut().flat_map(|(key, value)| std::iter::once(key).chain(value)).collect(),
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => {
            [&mut **left, right].into_iter().chain(keys_in(pattern)).collect()
        }
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, pattern, arguments) => {
            std::iter::once(&mut **source).chain(keys_in(pattern)).chain(arguments).collect()
        }
        Term::TryCatch(body, handler) => std::iter::once(&mut **body).chain(handler.as_deref_mut()).collect(),
        Term::IfThenElse(branches, last) => {
            branches.iter_mut().flat_map(|(test, then)| [test, then]).chain(last.as_deref_mut()).collect()
        }
        Term::Def(defs, body) => defs.iter_mut().map(|def| &mut def.body).chain([&mut **body]).collect(),
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(base, path) => {
            let bounds = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            bounds.flatten().chain([&mut **base]).collect()
        }
    }
}

/// The terms that give the keys in a pattern such as `{($key): $value}`.
fn keys_in<'p>(pattern: &'p mut Pattern<&'static str>) -> Vec<&'p mut Term> {
    match pattern {
        Pattern::Var(_) => Vec::new(),
        Pattern::Arr(items) => items.iter_mut().flat_map(keys_in).collect(),
        Pattern::Obj(members) => {
            members.iter_mut().flat_map(|(key, inner)| std::iter::once(key).chain(keys_in(inner))).collect()
        }
    }
}
