//! `tg-show`.
