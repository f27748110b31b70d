//! Black-box tests: they drive the binaries through a shell, as users do.

mod collect;
mod damage;
mod diff;
mod docs;
mod formats;
mod fp;
mod gate;
mod producers;
mod proof;
mod properties;
mod reduce;
mod stored;
mod support;
mod usage;
