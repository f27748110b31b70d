//! jaq's syntax tree to native expressions. A term with no native form becomes a piece for jaq.

use super::eval::{Many, One};
use super::jaq::Piece;
use super::word::Word;
use super::{Filter, Input, functions};
use crate::json::{self, Value};
use crate::span::VIEW;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{self, BinaryOp, Pattern};
use jaq_core::ops::{Cmp, Math};
use jaq_core::path::{Opt, Part};

pub(super) type Term = parse::Term<&'static str>;
pub(super) type Def = parse::Def<&'static str>;

/// A name that is in scope.
#[derive(Clone)]
pub(super) enum Binding {
    Def(&'static Def),
    Variable(&'static str, Variable),
}

#[derive(Clone, Copy)]
pub(super) enum Variable {
    Slot(usize),
    /// Known when compiling, so that `.attributes[$key]` is a plain lookup.
    Const(Value<'static>),
    /// `$name` of `--normalize`.
    Name,
}

impl Variable {
    pub fn expression(self) -> One {
        match self {
            Self::Slot(slot) => One::Slot(slot),
            Self::Const(value) => One::Const(value),
            Self::Name => One::Name,
        }
    }
}

/// Where a term stands: the names in scope, innermost last, and what `.` is.
#[derive(Clone, Copy)]
struct Site<'s> {
    scope: &'s [Binding],
    input: Input,
}

impl Site<'_> {
    fn piped(self) -> Self {
        Self { input: Input::Value, ..self }
    }

    fn dot(self) -> One {
        if self.input == Input::Span { One::View } else { One::Identity }
    }

    fn with(self, bindings: impl IntoIterator<Item = Binding>) -> Vec<Binding> {
        self.scope.iter().cloned().chain(bindings).collect()
    }
}

/// Compiles `term`. With `is_native` unset all of it goes to jaq, which tests compare against.
pub(super) fn compile(term: &'static Term, scope: &[Binding], input: Input, is_native: bool) -> Filter {
    let (mut compiler, site) = (Compiler { slot_count: 0 }, Site { scope, input });
    let body = if is_native { compiler.term(term, site) } else { for_jaq(term, site) };
    Filter { body, slot_count: compiler.slot_count, input }
}

fn for_jaq(term: &'static Term, site: Site) -> Many {
    pipe(Many::One(site.dot()), Many::Jaq(Box::new(Piece::new(term, site.scope))))
}

struct Compiler {
    slot_count: usize,
}

impl Compiler {
    fn term(&mut self, term: &'static Term, site: Site) -> Many {
        self.native(term, site).unwrap_or_else(|| for_jaq(term, site))
    }

    fn new_slot(&mut self) -> usize {
        self.slot_count += 1;
        self.slot_count - 1
    }

    /// Builds an expression on single values. An operand with many outputs is bound to a slot.
    fn with_operands(&mut self, operands: Vec<Many>, build: impl FnOnce(Vec<One>) -> Many) -> Many {
        let mut bound = Vec::new();
        let single = |operand| match operand {
            Many::One(one) => one,
            many => {
                let slot = self.new_slot();
                bound.push((many, slot));
                One::Slot(slot)
            }
        };
        let body = build(operands.into_iter().map(single).collect());
        bound.into_iter().rfold(body, |body, (values, slot)| bind(values, slot, body))
    }

    /// Builds a value from every combination of operands. Two streams are left to jaq, which drops
    /// an error in the first if the second is empty.
    fn combine(&mut self, operands: Vec<Many>, build: impl FnOnce(Vec<One>) -> One) -> Option<Many> {
        let streams = operands.iter().filter(|operand| !matches!(operand, Many::One(_))).count();
        (streams < 2).then(|| self.with_operands(operands, |operands| Many::One(build(operands))))
    }

    fn pair(&mut self, left: Many, right: Many, build: impl FnOnce(Box<One>, Box<One>) -> One) -> Option<Many> {
        self.combine(vec![left, right], |mut operands| {
            let (right, left) = (operands.remove(1), operands.remove(0));
            build(Box::new(left), Box::new(right))
        })
    }

    fn condition(&mut self, test: Many, then: Many, otherwise: Many) -> Many {
        self.with_operands(vec![test], |mut operands| match (operands.remove(0), then, otherwise) {
            (test, Many::One(then), Many::One(otherwise)) => Many::One(One::If(Box::new([test, then, otherwise]))),
            (test, then, otherwise) => Many::If(test, Box::new(then), Box::new(otherwise)),
        })
    }

    fn native(&mut self, term: &'static Term, site: Site) -> Option<Many> {
        Some(match term {
            Term::Id => Many::One(site.dot()),
            Term::Num(digits) if json::is_number(digits.as_bytes()) => constant(Value::Number(digits.as_bytes())),
            Term::Str(None, parts) => self.string(parts, site)?,
            Term::Arr(None) => constant(Value::Array(&[])),
            Term::Arr(Some(items)) => Many::One(One::Array(Box::new(self.term(items, site)))),
            Term::Obj(members) => self.object(members, site)?,
            Term::BinOp(left, op, right) => self.binary(left, op, right, site)?,
            Term::TryCatch(body, None) => Many::Try(Box::new(self.term(body, site))),
            Term::IfThenElse(branches, otherwise) => {
                let last = otherwise.as_ref().map_or(Many::One(site.dot()), |term| self.term(term, site));
                branches.iter().rfold(last, |otherwise, (test, then)| {
                    let (test, then) = (self.term(test, site), self.term(then, site));
                    self.condition(test, then, otherwise)
                })
            }
            Term::Def(defs, body) => self.term(body, Site { scope: &site.with(defs.iter().map(Binding::Def)), ..site }),
            Term::Call(name, arguments) => self.call(name, arguments, site)?,
            Term::Var(name) => Many::One(variable(name, site)?.expression()),
            Term::Path(base, path) => {
                let base = self.term(base, site);
                path.0.iter().try_fold(base, |base, (part, opt)| self.step(base, part, *opt, site))?
            }
            _ => return None,
        })
    }

    fn string(&mut self, parts: &'static [StrPart<&'static str, Term>], site: Site) -> Option<Many> {
        let literal = |text: String| constant(Value::text(text.leak().as_bytes()));
        let (mut pieces, mut text) = (Vec::new(), String::new());
        for part in parts {
            match part {
                StrPart::Str(run) => text.push_str(run),
                StrPart::Char(character) => text.push(*character),
                StrPart::Term(term) => {
                    pieces.push(literal(std::mem::take(&mut text)));
                    pieces.push(pipe(self.term(term, site), Many::One(One::Call(&functions::TO_STRING, Vec::new()))));
                }
            }
        }
        let join = |right, left| self.pair(left, right, |left, right| One::Math(left, Math::Add, right));
        pieces.into_iter().try_rfold(literal(text), join)
    }

    fn object(&mut self, members: &'static [(Term, Option<Term>)], site: Site) -> Option<Many> {
        let mut parts = Vec::new();
        for member in members {
            parts.extend(match member {
                (key, Some(value)) => [self.term(key, site), self.term(value, site)],
                (Term::Var(name), None) => [constant(Value::text(&name.as_bytes()[1..])), self.term(&member.0, site)],
                (key, None) => match self.term(key, site) {
                    Many::One(One::Const(Value::String(key))) => {
                        [constant(Value::String(key)), Many::One(member_of(site.dot(), key.raw()))]
                    }
                    _ => return None,
                },
            });
        }
        self.combine(parts, One::Object)
    }

    fn step(&mut self, base: Many, part: &'static Part<Term>, opt: Opt, site: Site) -> Option<Many> {
        let is_optional = matches!(opt, Opt::Optional);
        let guarded = |step: Many| if is_optional { Many::Try(Box::new(step)) } else { step };
        let index = match part {
            Part::Range(None, None) => return Some(pipe(base, guarded(Many::Iterate))),
            Part::Range(..) => return None,
            Part::Index(index) => self.term(index, site),
        };
        let lookup = |base: One, index: Value<'static>| match index {
            Value::String(key) => member_of(base, key.raw()),
            _ => One::Index(Box::new(base), Box::new(One::Const(index))),
        };
        Some(match (base, index) {
            (Many::One(base), Many::One(One::Const(index))) if !is_optional => Many::One(lookup(base, index)),
            (base, Many::One(One::Const(index))) => pipe(base, guarded(Many::One(lookup(One::Identity, index)))),
            (base, index) if !is_optional => self.pair(base, index, One::Index)?,
            _ => return None,
        })
    }

    fn binary(
        &mut self,
        left: &'static Term,
        op: &'static BinaryOp<&'static str>,
        right: &'static Term,
        site: Site,
    ) -> Option<Many> {
        match (left, op) {
            // These leave the span in place, and so keep its lookups direct.
            (Term::Id, BinaryOp::Pipe(None)) => return Some(self.term(right, site)),
            (Term::Call("select", test), BinaryOp::Pipe(None))
                if test.len() == 1 && definition("select", 1, site).is_none() =>
            {
                let (test, then) = (self.term(&test[0], site), self.term(right, site));
                return Some(self.condition(test, then, Many::Empty));
            }
            (_, BinaryOp::Pipe(None)) => return Some(pipe(self.term(left, site), self.term(right, site.piped()))),
            (_, BinaryOp::Pipe(Some(Pattern::Var(name)))) => {
                let (values, slot) = (self.term(left, site), self.new_slot());
                let scope = &site.with([Binding::Variable(name, Variable::Slot(slot))]);
                return Some(bind(values, slot, self.term(right, Site { scope, ..site })));
            }
            (
                _,
                BinaryOp::Comma | BinaryOp::Alt | BinaryOp::And | BinaryOp::Or | BinaryOp::Cmp(_) | BinaryOp::Math(_),
            ) => {}
            _ => return None,
        }
        let truth = |operand| pipe(operand, Many::One(One::Not(Box::new(One::Not(Box::new(One::Identity))))));
        Some(match (self.term(left, site), op, self.term(right, site)) {
            (Many::One(left), BinaryOp::Alt, Many::One(right)) => Many::One(One::Alt(Box::new(left), Box::new(right))),
            (left, BinaryOp::Alt, right) => Many::Alt(Box::new(left), Box::new(right)),
            (left, BinaryOp::And, right @ Many::One(_)) => self.pair(left, right, One::And)?,
            (left, BinaryOp::Or, right @ Many::One(_)) => self.pair(left, right, One::Or)?,
            (left, BinaryOp::And, right) => self.condition(left, truth(right), constant(Value::False)),
            (left, BinaryOp::Or, right) => self.condition(left, constant(Value::True), truth(right)),
            (left, BinaryOp::Cmp(Cmp::Eq), right) => self.pair(left, right, One::Equal)?,
            (left, BinaryOp::Cmp(Cmp::Ne), right) => {
                self.pair(left, right, |l, r| One::Not(Box::new(One::Equal(l, r))))?
            }
            (left, BinaryOp::Cmp(op), right) => self.pair(left, right, |l, r| One::Compare(l, *op, r))?,
            (left, BinaryOp::Math(op), right) => self.pair(left, right, |l, r| One::Math(l, *op, r))?,
            (left, _, right) => Many::Comma(Box::new(left), Box::new(right)),
        })
    }

    fn call(&mut self, name: &str, arguments: &'static [Term], site: Site) -> Option<Many> {
        if let Some((at, def)) = definition(name, arguments.len(), site) {
            return self.inline(def, at, arguments, site);
        }
        let dot = Many::One(site.dot());
        Some(match (name, arguments) {
            ("null", []) => constant(Value::Null),
            ("true" | "false", []) => constant(Value::boolean(name == "true")),
            ("empty", []) => Many::Empty,
            ("not", []) => Many::One(One::Not(Box::new(site.dot()))),
            ("first", [outputs]) => Many::First(Box::new(self.term(outputs, site))),
            ("select", [test]) => {
                let test = self.term(test, site);
                self.condition(test, dot, Many::Empty)
            }
            ("map", [item]) => {
                Many::One(One::Array(Box::new(pipe(pipe(dot, Many::Iterate), self.term(item, site.piped())))))
            }
            ("strings" | "objects" | "arrays", []) => {
                let wanted = One::Const(Value::text(String::from(&name[..name.len() - 1]).leak().as_bytes()));
                let test = One::Equal(Box::new(One::Call(&functions::TYPE, Vec::new())), Box::new(wanted));
                pipe(dot, Many::If(test, Box::new(Many::One(One::Identity)), Box::new(Many::Empty)))
            }
            _ => {
                let function = functions::find(name, arguments.len())?;
                let arguments = arguments.iter().map(|argument| self.term(argument, site.piped())).collect();
                pipe(dot, self.combine(arguments, |arguments| call_of(function, arguments))?)
            }
        })
    }

    /// Inlines a definition. Recursion, and a filter passed as an argument, are left to jaq.
    fn inline(&mut self, def: &'static Def, at: usize, arguments: &'static [Term], site: Site) -> Option<Many> {
        if super::recursion::is_recursive(def) {
            return None;
        }
        let (mut scope, mut bound) = (site.scope[..at].to_vec(), Vec::new());
        for (&parameter, argument) in def.args.iter().zip(arguments) {
            let variable = match self.term(argument, site) {
                Many::One(One::Const(value)) => Variable::Const(value),
                values if parameter.starts_with('$') => {
                    bound.push((values, self.new_slot()));
                    Variable::Slot(self.slot_count - 1)
                }
                _ => return None,
            };
            // A `$` parameter is a filter too; any parameter that got here can be both.
            let name = parameter.trim_start_matches('$');
            let hidden: &'static str = format!("$_{name}").leak();
            scope.push(Binding::Variable(hidden, variable));
            scope.push(Binding::Def(Box::leak(Box::new(Def { name, args: Vec::new(), body: Term::Var(hidden) }))));
            scope.extend(parameter.starts_with('$').then_some(Binding::Variable(parameter, variable)));
        }
        let body = self.term(&def.body, Site { scope: &scope, ..site });
        Some(bound.into_iter().rfold(body, |body, (values, slot)| bind(values, slot, body)))
    }
}

fn definition(name: &str, arity: usize, site: Site) -> Option<(usize, &'static Def)> {
    site.scope.iter().enumerate().rev().find_map(|(at, binding)| match binding {
        Binding::Def(def) if def.name == name && def.args.len() == arity => Some((at, *def)),
        _ => None,
    })
}

fn variable(name: &str, site: Site) -> Option<Variable> {
    site.scope.iter().rev().find_map(|binding| match binding {
        Binding::Variable(bound, variable) if *bound == name => Some(*variable),
        _ => None,
    })
}

fn constant(value: Value<'static>) -> Many {
    Many::One(One::Const(value))
}

fn call_of(function: &'static functions::Function, arguments: Vec<One>) -> One {
    match (function.name, &arguments[..]) {
        ("mentions", [One::Const(Value::String(word))]) => One::Mentions(Box::new(Word::new(word.raw()))),
        _ => One::Call(function, arguments),
    }
}

fn member_of(base: One, key: &'static [u8]) -> One {
    match base {
        One::View if let Some(&(name, get)) = VIEW.iter().find(|(name, _)| name.as_bytes() == key) => {
            One::Field(name, get)
        }
        One::Field("attributes", _) => One::Attribute(key),
        base => One::Key(Box::new(base), key),
    }
}

fn pipe(left: Many, right: Many) -> Many {
    match (left, right) {
        (Many::One(One::Identity), only) | (only, Many::One(One::Identity)) => only,
        (Many::One(left), Many::One(One::Key(base, key))) if matches!(*base, One::Identity) => {
            Many::One(member_of(left, key))
        }
        (Many::One(left), Many::One(right)) => Many::One(One::Pipe(Box::new(left), Box::new(right))),
        (left, right) => Many::Pipe(Box::new(left), Box::new(right)),
    }
}

fn bind(values: Many, slot: usize, body: Many) -> Many {
    match (values, body) {
        (Many::One(value), Many::One(body)) => Many::One(One::Bind(Box::new(value), slot, Box::new(body))),
        (values, body) => Many::Bind(Box::new(values), slot, Box::new(body)),
    }
}
