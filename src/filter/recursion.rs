//! Recursive definitions. jaq has no depth limit, and an overflow of the stack would end the
//! process, so each such definition first checks that stack is left.

use super::compile::{Def, Term};
use super::syntax::children;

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
