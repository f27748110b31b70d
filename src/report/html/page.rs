//! The document around a report's data.

use crate::report::Report;
use crate::text::xml;
use base64::Engine;
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::io::{self, Write};

const STYLE: &str = include_str!("assets/page.css");
const SHARED_SCRIPT: &str = include_str!("assets/page.js");

/// One page.
pub struct Page<'p, Data> {
    pub tool: &'static str,
    /// The script that draws this tool's data.
    pub script: &'static str,
    pub data: &'p Data,
    /// What shows where scripts do not run, as in some CI servers' viewers.
    pub fallback: String,
}

impl<Data: Serialize> Page<'_, Data> {
    /// Writes the document.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let script = [SHARED_SCRIPT, self.script].concat();
        let policy = format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
             style-src '{}'; script-src '{}'",
            source_hash(STYLE),
            source_hash(&script)
        );
        let fallback: Vec<String> = self.fallback.lines().map(xml).collect();
        // In JSON a `<` can only be inside a string, and without one nothing can end the element.
        let data = serde_json::to_string(self.data)?.replace('<', "\\u003c");
        write!(
            out,
            include_str!("assets/page.html"),
            policy = policy,
            tool = self.tool,
            style = STYLE,
            fallback = fallback.join("\n"),
            data = data,
            script = script
        )
    }
}

/// A report as text without colours.
pub fn plain_text(report: &dyn Report) -> io::Result<String> {
    let mut text = Vec::new();
    report.text(&mut text)?;
    Ok(format!("{}{}", anstream::adapter::strip_str(&String::from_utf8_lossy(&text)), report.counts()))
}

fn source_hash(source: &str) -> String {
    format!("sha256-{}", base64::engine::general_purpose::STANDARD.encode(Sha256::digest(source)))
}
