//! Finds the name that was probably meant, for a message about one that does not exist.

/// Orders known names by how likely each is the one that was meant. One that holds the wanted name, as a full host
/// name holds its short form, comes before any that is merely spelt alike.
pub(crate) fn remoteness(known: &str, wanted: &str) -> impl Ord + use<> {
    (!known.contains(wanted), strsim::damerau_levenshtein(known, wanted))
}

pub(crate) fn nearest<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    known.min_by_key(|name| remoteness(name, wanted))
}
