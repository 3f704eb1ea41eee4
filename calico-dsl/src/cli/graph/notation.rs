//! Writes a picture as Mermaid or DOT.
//!
//! Its texts are names, labels, addresses and Rust identifiers, none of which can hold a quote or a bracket.

use std::collections::BTreeSet;

use super::{Kind, Picture};
use crate::cli::console::count;

fn caption(peers: &BTreeSet<String>) -> Option<String> {
    if peers.len() > 1 { Some(count(peers.len(), "peer")) } else { peers.first().cloned() }
}

impl Picture {
    pub(in crate::cli) fn mermaid(&self) -> String {
        let shapes = self.shapes.iter().enumerate().map(|(id, (kind, text))| {
            let (open, close) = match kind {
                Kind::Hosts => ("[", "]"),
                Kind::Routers => ("{{", "}}"),
                Kind::Junction => ("([", "])"),
            };
            format!("  n{id}{open}\"{}\"{close}\n", text.join("<br>"))
        });
        let lines = self.lines.iter().map(|([a, b], peers)| match caption(peers) {
            Some(caption) => format!("  n{a} ---|\"{caption}\"| n{b}\n"),
            None => format!("  n{a} --- n{b}\n"),
        });
        format!("flowchart LR\n{}", shapes.chain(lines).collect::<String>())
    }

    pub(in crate::cli) fn dot(&self) -> String {
        let shapes = self.shapes.iter().enumerate().map(|(id, (kind, text))| {
            let shape = match kind {
                Kind::Hosts => "box",
                Kind::Routers => "hexagon",
                Kind::Junction => "ellipse",
            };
            format!("  n{id} [shape={shape}, label=\"{}\"];\n", text.join("\\n"))
        });
        let lines = self.lines.iter().map(|([a, b], peers)| match caption(peers) {
            Some(caption) => format!("  n{a} -- n{b} [label=\"{caption}\"];\n"),
            None => format!("  n{a} -- n{b};\n"),
        });
        format!("graph cluster {{\n  rankdir=LR;\n{}}}\n", shapes.chain(lines).collect::<String>())
    }
}
