//! Finds the name that was probably meant, for a message about one that does not exist.

/// Orders known names by how likely each is the one that was meant. One that holds the wanted name, as a full host
/// name holds its short form, comes before any that is merely spelt alike.
pub(crate) fn remoteness(known: &str, wanted: &str) -> impl Ord + use<> {
    (!known.contains(wanted), strsim::damerau_levenshtein(known, wanted))
}

pub(crate) fn nearest<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    known.min_by_key(|name| remoteness(name, wanted))
}

/// The known name of which `written` looks like a slip: one in the case of its letters, or of an edit or two.
pub(crate) fn slip_of<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Short names differ by an edit without any slip.
    let most = match written.len() {
        ..4 => 0,
        4..9 => 1,
        _ => 2,
    };
    let lower = written.to_ascii_lowercase();
    let edits = known.into_iter().map(|name| (strsim::damerau_levenshtein(&name.to_ascii_lowercase(), &lower), name));
    edits.min().filter(|(edits, _)| *edits <= most).map(|(_, name)| name)
}
