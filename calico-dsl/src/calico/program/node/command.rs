//! The commands that run inside calico-node's container, which differ between releases.

use crate::calico::dataplane::Backend;
use crate::calico::release::{Feature, Release};
use crate::path;
use crate::value::AbsolutePath;

/// A program in the image `calico/node`, and its arguments.
pub(crate) type NodeCommand = (AbsolutePath, Vec<&'static str>);

fn command(release: &Release, flags: &[&'static str], subcommand: &[&'static str]) -> NodeCommand {
    if release.has(Feature::ONE_IMAGE) {
        (Release::PROGRAM, [&["component", "node"], subcommand].concat())
    } else {
        (path!("/bin/calico-node"), flags.to_vec())
    }
}

/// Asks each of these questions that applies. Before 3.33 a flag has one dash.
fn health(release: &Release, questions: [(&'static str, bool); 2]) -> NodeCommand {
    let flags = questions.into_iter().filter_map(|(flag, applies)| applies.then_some(flag));
    let short: Vec<_> = flags.clone().map(|flag| &flag[1..]).collect();
    command(release, &short, &["health"].into_iter().chain(flags).collect::<Vec<_>>())
}

/// Succeeds while Felix and BIRD answer.
pub(crate) fn liveness(release: &Release, backend: Option<Backend>) -> NodeCommand {
    health(release, [("--felix-live", true), ("--bird-live", backend == Some(Backend::Bird))])
}

/// Succeeds once Felix has programmed the host and BIRD has its sessions.
pub(crate) fn readiness(release: &Release, backend: Option<Backend>) -> NodeCommand {
    health(release, [("--felix-ready", true), ("--bird-ready", backend == Some(Backend::Bird))])
}

/// Succeeds once Felix has programmed the host and BIRD answers. BIRD's sessions may be with hosts that a first
/// roll-out has yet to reach.
pub(crate) fn started(release: &Release, has_felix: bool, has_bird: bool) -> NodeCommand {
    health(release, [("--felix-ready", has_felix), ("--bird-live", has_bird)])
}

/// Marks the node's network as unavailable, before calico-node stops.
pub(crate) fn shutdown(release: &Release) -> NodeCommand {
    command(release, &["-shutdown"], &["shutdown"])
}

/// Mounts the file systems that eBPF needs, where it can.
pub(crate) fn init(release: &Release) -> NodeCommand {
    command(release, &["-init", "-best-effort"], &["init", "--best-effort"])
}
