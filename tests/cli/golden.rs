//! `tg-golden`.
