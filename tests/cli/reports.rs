//! Text, Markdown and JUnit.
