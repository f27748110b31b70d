//! OTLP protobuf. One wire reader and one schema serve every tool.
//!
//! Generated structs would copy every prompt, and refuse a whole batch for one bad string. Here
//! values borrow from the buffer. `view` makes spans and log records of them, and `respell` makes
//! the JSON that a dump stores.

mod respell;
mod schema;
mod signal;
mod view;
mod wire;

pub use respell::to_json;
pub use signal::Signal;
pub(super) use view::read_request;
