//! Clusters of plain files, for tests of the tree that do not depend on what Calico needs.

use std::net::Ipv4Addr;

use calico_dsl::model::{Document, File, HostContext};
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;
use calico_dsl::value::Mode;

/// Paths with their text, in which `@` stands for the host's name. A path with `secret` in it is private.
#[derive(Clone)]
struct Files(Vec<(String, String)>);

impl Component for Files {
    const FACTS: Facts = Facts::role(&[]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        for (path, text) in &self.0 {
            let text = text.replace('@', context.host().name().as_str());
            let mode = if path.contains("secret") { Mode::PRIVATE } else { Mode::READABLE };
            context.add_file(File::new(path.parse().unwrap(), Document::Text(text)).with_mode(mode));
        }
    }
}

#[derive(NodeRole)]
struct Worker {
    files: Files,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Sample {
    notes: Manifest,
    workers: Nodes<Worker>,
}

/// The hosts `w<number>` with these files, and one manifest that holds `note`.
pub fn plan(numbers: impl IntoIterator<Item = u32>, files: &[(&str, &str)], note: &str) -> Plan {
    let host = |number| Host::new(format!("w{number}").parse().unwrap(), Ipv4Addr::from((10 << 24) + number).into());
    let files = Files(files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).collect());
    let object = serde_json::json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "notes" }, "data": { "note": note },
    });
    let sample = Sample::builder()
        .notes(Manifest::new(name!("notes"), [Object::new(object).unwrap()]))
        .workers(Worker::builder().files(files).build().on(numbers.into_iter().map(host)))
        .build();
    sample.plan().unwrap()
}

/// From this generation on, there are hosts enough for several threads, and files of over 2 KiB.
pub const LARGE: u32 = 10;

/// Between any two generations hosts come and go, files change, and a file and a directory trade places.
pub fn generation(number: u32) -> Plan {
    let text = format!("@ in generation {number}\n").repeat(if number < LARGE { 1 } else { 110 });
    let own = format!("/etc/generation-{number}/file");
    let traded = if number.is_multiple_of(2) { "/opt/traded" } else { "/opt/traded/file" };
    let files = [("/etc/same", "@\n"), ("/etc/secret", &*text), (&*own, &*text), (traded, &*text)];
    plan(number * 4..number * 4 + if number < LARGE { 20 } else { 260 }, &files, &number.to_string())
}
