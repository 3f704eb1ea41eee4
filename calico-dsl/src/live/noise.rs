//! The messages of kubectl and calicoctl, which `2>&1` or a copy from a terminal leaves in a dump.

use std::borrow::Cow;

use super::problem::{DAMAGED, Fault};

/// How a line starts that says that a command has failed, and what it means.
const FAILURES: [(&str, &str); 7] = [
    ("Error from server (Forbidden)", "kubectl was forbidden to list a kind here, so the dump lacks it"),
    ("Error from server", "kubectl has printed an error of the API server here"),
    ("error: ", "kubectl has printed an error here"),
    ("The connection to the server ", "kubectl says here that it did not reach the API server"),
    ("Unable to connect to the server", "kubectl says here that it did not reach the API server"),
    ("Failed to ", "calicoctl has printed an error here"),
    (
        "==== START logs for ",
        "this is the output of `kubectl cluster-info dump`, which has logs and none of Calico's objects",
    ),
];

/// Whether it is a warning, or a line of klog such as `W0131 12:00:00.000000`.
fn is_remark(line: &str) -> bool {
    let is_logged = matches!(line.as_bytes(), [b'I' | b'W' | b'E', a, b, c, d, b' ', ..] if [a, b, c, d].iter().all(|it| it.is_ascii_digit()));
    is_logged || line.starts_with("Warning: ") || line.starts_with("No resources found")
}

/// The text with an empty line for each remark. Objects have no such lines, since all text in them is indented.
pub(super) fn removed(text: &str) -> Result<Cow<'_, str>, Fault> {
    let mut has_remarks = false;
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.starts_with(' ')) {
        if let Some((_, why)) = FAILURES.iter().find(|(start, _)| line.starts_with(start)) {
            return Err(Fault::new(&DAMAGED, number, why));
        }
        has_remarks |= is_remark(line);
    }
    let blanked = || text.split_inclusive('\n').map(|line| if is_remark(line) { "\n" } else { line }).collect();
    Ok(if has_remarks { Cow::Owned(blanked()) } else { Cow::Borrowed(text) })
}
