//! Recursive definitions. jaq has no depth limit, and an overflow of the stack would end the
//! process, so each such definition first checks that stack is left.

use super::compile::{Def, Term};
use jaq_core::load::lex::StrPart;
use jaq_core::path::Part;

/// The native filter that passes its input on, or fails when the stack runs low.
pub(super) const GUARD: &str = "!has_stack";

/// Whether a definition calls itself.
pub(super) fn is_recursive(def: &Def) -> bool {
    fn calls(term: &mut Term, def: &Def) -> bool {
        matches!(term, Term::Call(name, arguments) if *name == def.name && arguments.len() == def.args.len())
            || children(term).into_iter().any(|child| calls(child, def))
    }
    calls(&mut def.body.clone(), def)
}

/// Puts the guard at the start of each recursive definition in `term`.
pub(super) fn guard(term: &mut Term) {
    if let Term::Def(defs, _) = term {
        for def in defs.iter_mut().filter(|def| is_recursive(def)) {
            // A condition, unlike a pipe, leaves paths and tail calls as they were.
            let check = (Term::Call(GUARD, Vec::new()), std::mem::take(&mut def.body));
            def.body = Term::IfThenElse(vec![check], None);
        }
    }
    children(term).into_iter().for_each(guard);
}

fn children(term: &mut Term) -> Vec<&mut Term> {
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) | Term::Break(_) | Term::Arr(None) => Vec::new(),
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::Str(_, parts) => {
            parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect()
        }
        Term::Obj(members) => members.iter_mut().flat_map(|(key, value)| std::iter::once(key).chain(value)).collect(),
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, _, arguments) => std::iter::once(&mut **source).chain(arguments).collect(),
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
