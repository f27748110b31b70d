//! The native path against jaq, on hand-picked filters and on seeded random ones.

use super::{Definitions, Filter, Foreseen, Input, Run, Subject};
use crate::adapter;
use crate::decode::{self, Arenas, Receiver};
use crate::error::Damage;
use crate::input::{Inputs, Splitting, read_in_parallel};
use crate::json::{self, Canon, Value};
use crate::span::Span;
use bumpalo::Bump;
use fastrand::Rng;
use std::ops::ControlFlow;

const VIEW: &str = r#"{"trace_id":"7a11c0de00000000000000000000a001","span_id":"000000000000ab02","name":"x","kind":3,
    "start_ns":1800000000020000001,"status":{"code":2,"message":"no"},"scope":"lib","resource":{"a":"r"},
    "attributes":{"a":"x","b":{"a":[1,{"b":null},"\u0078"],"c":false},"c":1.0,"d":[],"e":"{\"a\":1}","f":"é\n","g":10000000000000000000000},
    "events":[{"name":"x","attributes":{"a":1}},{"name":"y"}]}"#;

fn canonical(value: Value, arena: &Bump) -> String {
    let mut text = Vec::new();
    let _non_finite = json::write_canonical(&mut text, value, Canon::Python, arena);
    String::from_utf8(text).unwrap()
}

/// The outputs up to the first failure, and whether there was one.
fn outputs(filter: &Filter, run: &Run) -> (Vec<String>, bool) {
    let mut all = Vec::new();
    let outcome = filter.each(run, |value| all.push(canonical(value, run.arena)));
    (all, outcome.is_err())
}

fn value_of<'a>(subject: Subject, span: &Span<'a>) -> Value<'a> {
    match subject {
        Subject::Attribute(key) => Value::Object(span.attributes).get(key),
        Subject::Resource(key) => Value::Object(span.resource).get(key),
        Subject::Name => Value::text(span.name),
        Subject::Scope => Value::text(span.scope),
        Subject::Events => Value::Array(span.events),
    }
}

/// The one output that is foreseen for a filter, from no more than a screen would tell it.
fn foreseen<'a>(filter: &Filter, run: &Run<'_, 'a>) -> Option<Value<'a>> {
    let strings = Vec::from_iter(filter.reads().comparisons.into_iter().map(|(_, text)| text));
    let known = |subject| match value_of(subject, run.span) {
        Value::False => None,
        Value::Null => Some(Foreseen::Is(Value::Null)),
        Value::Array([]) if subject == Subject::Events => Some(Foreseen::Is(Value::Array(&[]))),
        Value::String(own) if let Some(text) = strings.iter().find(|text| **text == own.bytes(run.arena)) => {
            Some(Foreseen::Is(Value::text(text)))
        }
        _ => Some(Foreseen::Present { subject, unlike: &strings }),
    };
    filter.foresee(&known).map(|foreseen| match foreseen {
        Foreseen::Is(value) => value,
        Foreseen::Present { subject, .. } => value_of(subject, run.span),
    })
}

struct Both {
    code: String,
    native: Filter,
    reference: Filter,
}

impl Both {
    fn new(definitions: &Definitions, code: &str, input: Input) -> Self {
        let native = definitions.compile("test", code, input).unwrap_or_else(|error| panic!("{error}"));
        Self { code: code.into(), native, reference: definitions.compile_for_jaq("test", code, input).unwrap() }
    }

    fn check(&self, run: &Run) {
        let (expected, code) = (outputs(&self.reference, run), &self.code);
        assert_eq!(outputs(&self.native, run), expected, "{code}");
        if let Some(value) = foreseen(&self.native, run) {
            let outputs = if expected.0.is_empty() { vec!["null".into()] } else { expected.0 };
            assert_eq!((outputs, expected.1), (vec![canonical(value, run.arena)], false), "{code} is misforeseen");
        }
    }
}

fn check_on_view(code: &str) {
    let (both, arena) = (Both::new(&Definitions::default(), code, Input::Span), Bump::new());
    for span in [Span::from_view(json::parse(VIEW.as_bytes(), &arena).unwrap(), &arena), Span::EMPTY] {
        both.check(&Run::on_span(&span, &arena));
    }
}

#[test]
fn chosen_filters_agree_with_jaq() {
    let filters = r#".
        .attributes.a.b
        .attributes.z.b[0]
        .attributes.b.c // .attributes.z // "none"
        (.attributes.a.b // 1)?
        .attributes.b.a[-1], .attributes.b.a[7], .attributes.b.a[1.0]
        .attributes.b.a[2] == .name
        .attributes.b.a[-3, -9, -0]
        "b" as $k | .name as $unread | .attributes | . as {($k): {$c}} | $c
        "b" as $k | .attributes | reduce . as {($k): $b} (0; $b)
        .attributes.c == 1 and .attributes.g == 10000000000000000000000
        .start_ns + 1
        .attributes[.events[].name]
        .attributes.f | length, ascii_upcase, .[0:1]
        "\(.name, .kind)-\(.attributes.b.c, .attributes.d)"
        {name, (.events[].name): (1, 2), "k": .scope}
        .name as $n | .attributes | to_entries[] | select(.value == $n) | {$n, key}
        def at($k): .attributes[$k]; at("a"), at(.events[0].name), at("a", "c")
        def at(k): .attributes[k]; at("a"), at(.events[0].name)
        def f: .name; def g: f; def f: .scope; [f, g]
        1 as $x | def f: $x; 2 as $x | [f, $x, (f | abs)]
        def select(f): 7; select(false) | . + 1
        def count: if . > 0 then . - 1 | count + 1 else 0 end; 5 | count
        (try error("x")) , (.events[]? | .name.z)
        [.events[].name.z?], (.attributes.a[]?), first(.attributes[]), first(empty)
        select(.kind == 3) | .attributes | map(type), (.[] | strings, objects, arrays)
        .attributes.e | decode | .a, (. + {b: 2} | pick_keys(["b"]), only_keys(["a", "b"]))
        {"p.10.x": 1, "p.9.x": 2, "p.9.y": 3, "q": 4} | unflatten("p.")
        if .attributes.z then 1 elif .attributes.a then 2 end"#;
    filters.lines().for_each(check_on_view);
}

fn random_filter(rng: &mut Rng, depth: usize) -> String {
    const LEAVES: &str = r#". .a .b .b? .[]? .[] .[0] .[1]? .name .scope .attributes .attributes.a .attributes["b"] .attributes.c .attributes.z
        .resource.a .status.code .events[] null true false 1 1.0 "x" "lib" [] {} empty not type tostring strings length decode unquote mentions("x") startswith("x")"#;
    if depth == 0 || rng.u8(..5) == 0 {
        return (*rng.choice(&LEAVES.split_whitespace().collect::<Vec<_>>()).unwrap()).into();
    }
    let [a, b, c] = [(); 3].map(|()| format!("({})", random_filter(rng, depth - 1)));
    match rng.u8(..18) {
        0..10 => {
            format!("{a} {} {b}", rng.choice(["|", "|", "//", ",", "==", "==", "!=", "and", "or", "<", "+"]).unwrap())
        }
        10 => format!("if {a} then {b} else {c} end"),
        11 => format!("if {a} then {b} else null end"),
        12 => format!("select({a}) | {b}"),
        13 => format!("[{a}], {b}?"),
        14 => format!("{{k: {a}, l: {b}}}"),
        15 => format!("{a} as $v | {b} | [., $v]"),
        16 => format!("first({a}), map({b})"),
        _ => format!("{a}.a"),
    }
}

#[test]
fn random_filters_agree_with_jaq() {
    let mut rng = Rng::with_seed(1);
    (0..600).for_each(|_| check_on_view(&random_filter(&mut rng, 3)));
}

struct EachSpan<'b>(&'b [Both], usize);

impl Receiver for EachSpan<'_> {
    fn wants_whole_documents(&self) -> bool {
        false
    }

    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, _: usize) {
        // The first run of each dump shows every kind of span, and jaq is slow without optimisation.
        if self.1 < 12 {
            self.0.iter().for_each(|both| both.check(&Run::on_span(span, arena)));
        }
        self.1 += 1;
    }

    fn request(&mut self) {}
    fn document<'a>(&mut self, _: Value<'a>, _: &'a Bump, _: usize) {}
    fn other_signal(&mut self) {}
    fn refuse(&mut self, _: String, _: usize) {}
    fn damage(&mut self, _: Damage) {}
}

#[test]
fn built_in_adapters_agree_with_jaq_on_real_spans() {
    let helpers = Definitions::default().with_builtin("helpers", adapter::builtin("helpers").unwrap()).unwrap();
    let mut filters = Vec::new();
    for (name, code) in adapter::builtins() {
        let definitions = helpers.with_file(name, code).unwrap();
        let on_span = adapter::Definition::ALL.iter().filter(|definition| definition.input() == Input::Span);
        let given = on_span.filter(|definition| definitions.own_names().any(|own| own == definition.name()));
        filters.extend(given.map(|definition| Both::new(&definitions, definition.name(), Input::Span)));
    }
    let producers = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/producers")).unwrap();
    let dumps: Vec<_> = producers.map(|folder| folder.unwrap().path().join("dump.jsonl.zst")).collect();
    let mut spans = 0;
    let check = |arenas: &mut Arenas, chunk: crate::input::Chunk| {
        let mut each = EachSpan(&filters, 0);
        decode::decode(&chunk, arenas, &mut each);
        each.1
    };
    read_in_parallel(Inputs::new(&dumps), Splitting::Allowed, check, |count| {
        spans += count.unwrap();
        ControlFlow::Continue(())
    });
    assert!(spans > 1000 && filters.len() > 100);
}
