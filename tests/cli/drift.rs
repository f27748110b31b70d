//! `tg-drift`.
