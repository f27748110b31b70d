//! Platform exports and rarer conventions.
