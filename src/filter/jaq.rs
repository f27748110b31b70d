//! The bridge to jaq: values both ways, and the terms that only jaq can run.

use super::compile::{Binding, Def, Term, Variable};
use super::eval::{Context, Out, Stop};
use super::syntax::note_variables;
use super::{Fault, functions, recursion};
use crate::json::{self, MAX_DEPTH, Value};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use jaq_core::load::parse::{BinaryOp, Pattern};
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::native::{self, Fun};
use jaq_core::ops::{Cmp, Math};
use jaq_core::{Ctx, ValT, Vars, compile, data};
use jaq_json::Val;
use std::cell::Cell;
use std::sync::{LazyLock, OnceLock};

type Data = data::JustLut<Val>;
type Program = jaq_core::Filter<Data>;

pub(super) const KEY_NOT_A_STRING: Fault = Fault("an object key is not a string");
pub(super) const WRONG_TYPE: Fault = Fault("a value has the wrong type, or is null");

/// Names that would end the process, leak to stderr, or make output unrepeatable.
pub(super) const FORBIDDEN: [&str; 11] = [
    "halt",
    "halt_error",
    "env",
    "$ENV",
    "now",
    "localtime",
    "strflocaltime",
    "stderr",
    "debug",
    "stderr_empty",
    "debug_empty",
];

/// The stack that recursive definitions may use, and the calls that they may make for one input.
const STACK_BUDGET: usize = crate::parallel::STACK_BYTES / 4;
const CALL_BUDGET: usize = 1 << 22;

thread_local! {
    static STACK_START: Cell<usize> = const { Cell::new(0) };
    static CALLS: Cell<usize> = const { Cell::new(0) };
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// A term that jaq runs. It is compiled on first use, since that takes a millisecond.
pub(super) struct Piece {
    term: &'static Term,
    scope: Vec<Binding>,
    /// With the variables that it takes.
    program: OnceLock<Option<(Program, Vec<Variable>)>>,
}

impl Piece {
    pub fn new(term: &'static Term, scope: &[Binding]) -> Self {
        Self { term, scope: scope.to_vec(), program: OnceLock::new() }
    }

    /// Each variable is copied for each input, and may hold a whole document. So those that nothing reads are left out.
    fn compile(&self) -> Option<(Program, Vec<Variable>)> {
        let mut read = Vec::new();
        note_variables(&mut self.term.clone(), &mut read);
        let mut scope = Vec::new();
        for binding in self.scope.iter().rev() {
            match binding {
                Binding::Def(def) => note_variables(&mut def.body.clone(), &mut read),
                Binding::Variable(name, _) if !read.contains(name) => continue,
                Binding::Variable(..) => {}
            }
            scope.push(binding.clone());
        }
        scope.reverse();
        Some((compile(self.term.clone(), &scope).ok()?, variables(&scope).collect()))
    }

    pub fn each<'a>(&self, input: Value<'a>, context: &Context<'_, 'a>, out: Out<'_, 'a>) -> Result<(), Stop> {
        let (program, variables) =
            self.program.get_or_init(|| self.compile()).as_ref().ok_or(Fault("does not compile"))?;
        let variables: Result<Vec<Val>, Fault> =
            variables.iter().map(|variable| variable.expression().value(input, context).map(to_jaq)).collect();
        STACK_START.set(stack_position());
        CALLS.set(0);
        for output in program.id.run((Ctx::<Data>::new(&program.lut, Vars::new(variables?)), to_jaq(input))) {
            let output = output.map_err(|exception| exception.get_err().map_or(Fault("stopped"), without_values))?;
            out(from_jaq(&output, context.run.arena, 0)?)?;
        }
        Ok(())
    }
}

fn variables(scope: &[Binding]) -> impl Iterator<Item = Variable> {
    scope.iter().filter_map(|binding| if let Binding::Variable(_, variable) = binding { Some(*variable) } else { None })
}

/// jaq's messages quote whole values, so only their kind is kept.
fn without_values(error: jaq_json::Error) -> Fault {
    let kinds = [
        ("cannot index ", Fault("cannot index a value of that type")),
        ("cannot use ", WRONG_TYPE),
        ("cannot calculate ", Fault("cannot calculate with values of those types")),
        ("cannot parse ", Fault("cannot parse a string")),
        ("invalid regex", Fault("a regular expression is not valid")),
        ("recursion is too deep", Fault("recursion is too deep")),
    ];
    let message = error.to_string();
    let kind = kinds.into_iter().find(|(opening, _)| message.trim_start_matches('"').starts_with(opening));
    kind.map_or(Fault("raised an error (its text is withheld, since it may quote arguments)"), |(_, fault)| fault)
}

static PRELUDE: LazyLock<Vec<Def>> = LazyLock::new(|| {
    let own = functions::OWN.iter().enumerate().map(|(index, function)| match function.arity {
        0 => format!("def {}: _own({index}; null);", function.name),
        _ => format!("def {}($argument): _own({index}; $argument);", function.name),
    });
    let own = load::parse(own.collect::<String>().leak(), |parser| parser.defs()).unwrap_or_default();
    let standard = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    standard.filter(|def| !FORBIDDEN.contains(&def.name)).chain(own).collect()
});

fn natives() -> impl Iterator<Item = Fun<Data>> {
    let own = native::run::<Data>(("_own", native::v(2), |(mut context, input)| {
        let (argument, index, arena) = (context.pop_var(), context.pop_var(), Bump::new());
        let run = || {
            let index = from_jaq(&index, &arena, 0)?.to_number::<usize>();
            let function = index.and_then(|index| functions::OWN.get(index)).ok_or(WRONG_TYPE)?;
            (function.run)(from_jaq(&input, &arena, 0)?, from_jaq(&argument, &arena, 0)?, &arena).map(to_jaq)
        };
        native::bome(run().map_err(jaq_json::Error::str))
    }));
    let guard = native::run::<Data>((recursion::GUARD, native::v(0), |_| {
        let has_stack =
            STACK_START.get().abs_diff(stack_position()) < STACK_BUDGET && CALLS.replace(CALLS.get() + 1) < CALL_BUDGET;
        native::bome(if has_stack { Ok(Val::Bool(true)) } else { Err(jaq_json::Error::str("recursion is too deep")) })
    }));
    let standard = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    standard.filter(|(name, ..)| !FORBIDDEN.contains(name)).chain([own, guard])
}

/// Compiles `term` with all that is in `scope`. An error is the first name that is not defined.
pub(super) fn compile(term: Term, scope: &[Binding]) -> Result<Program, (String, compile::Undefined)> {
    let globals: Vec<&'static str> = (0..variables(scope).count()).map(|index| &*format!("$!{index}").leak()).collect();
    let mut unbound = globals.iter().rev();
    let mut body = scope.iter().rfold(term, |inner, binding| match binding {
        Binding::Def(def) => Term::Def(vec![(*def).clone()], Box::new(inner)),
        Binding::Variable(name, _) => {
            let global = Term::Var(unbound.next().copied().unwrap_or_default());
            Term::BinOp(Box::new(global), BinaryOp::Pipe(Some(Pattern::Var(name))), Box::new(inner))
        }
    });
    recursion::guard(&mut body);
    let (arena, main) = (Arena::default(), Def { name: "_main", args: Vec::new(), body });
    let modules = Loader::new(PRELUDE.iter().cloned().chain([main])).load(&arena, File { code: "_main", path: () });
    let unknown = || (String::new(), compile::Undefined::Mod);
    let compiler = jaq_core::Compiler::default().with_funs(natives()).with_global_vars(globals);
    compiler.compile(modules.map_err(|_| unknown())?).map_err(|files| {
        files
            .into_iter()
            .flat_map(|(_, errors)| errors)
            .next()
            .map_or_else(unknown, |(name, what)| (name.to_owned(), what))
    })
}

fn to_jaq(value: Value) -> Val {
    match value {
        Value::Null => Val::Null,
        Value::True | Value::False => Val::Bool(value.is_truthy()),
        Value::Number(spelling) => Val::from_num(&String::from_utf8_lossy(spelling)).unwrap_or_default(),
        Value::String(text) => Val::utf8_str(text.to_bytes().into_owned()),
        Value::LongArray(_) => to_jaq(value.opened(&Bump::new())),
        Value::Array(items) => items.iter().map(|item| to_jaq(*item)).collect(),
        Value::Object(members) => {
            Val::obj(members.iter().map(|(key, value)| (Val::utf8_str(key.to_vec()), to_jaq(*value))).collect())
        }
    }
}

fn from_jaq<'a>(value: &Val, arena: &'a Bump, depth: usize) -> Result<Value<'a>, Fault> {
    if depth > MAX_DEPTH {
        return Err(Fault("gives a value that is nested too deeply"));
    }
    Ok(match value {
        Val::Null => Value::Null,
        Val::Bool(truth) => Value::boolean(*truth),
        Val::Num(jaq_json::Num::Int(integer)) => Value::integer(*integer, arena),
        Val::Num(number) => match number.to_string() {
            spelling if json::is_number(spelling.as_bytes()) => {
                Value::Number(arena.alloc_slice_copy(spelling.as_bytes()))
            }
            spelling => Value::float(spelling.parse().unwrap_or(f64::NAN), arena),
        },
        Val::TStr(bytes) | Val::BStr(bytes) => Value::text(arena.alloc_slice_copy(bytes)),
        Val::Arr(items) => {
            Value::Array(arena.alloc_slice_try_fill_iter(items.iter().map(|item| from_jaq(item, arena, depth + 1)))?)
        }
        Val::Obj(map) => {
            let mut members = ArenaVec::with_capacity_in(map.len(), arena);
            for (key, value) in map.iter() {
                let Val::TStr(key) = key else {
                    return Err(KEY_NOT_A_STRING);
                };
                members.push((&*arena.alloc_slice_copy(key), from_jaq(value, arena, depth + 1)?));
            }
            Value::Object(members.into_bump_slice())
        }
    })
}

pub(super) fn index<'a>(base: Value, index: Value, arena: &'a Bump) -> Result<Value<'a>, Fault> {
    from_jaq(&to_jaq(base).index(&to_jaq(index)).map_err(without_values)?, arena, 0)
}

pub(super) fn compare(left: Value, op: Cmp, right: Value) -> bool {
    op.run(&to_jaq(left), &to_jaq(right))
}

pub(super) fn calculate<'a>(left: Value, op: Math, right: Value, arena: &'a Bump) -> Result<Value<'a>, Fault> {
    from_jaq(&op.run(to_jaq(left), to_jaq(right)).map_err(without_values)?, arena, 0)
}

pub(super) fn to_string<'a>(value: Value, arena: &'a Bump) -> Value<'a> {
    from_jaq(&to_jaq(value).into_string(), arena, 0).unwrap_or_default()
}
