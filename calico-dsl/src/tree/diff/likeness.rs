//! Tells whether two hosts change alike.

use std::collections::HashMap;

use crate::tree::index::Host;

/// What a change takes out and puts in, without the host's own name and addresses.
///
/// It is made of words, not lines, since one command holds both a host's own settings and the changed one.
/// Each word goes with the one before it, so that order counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Likeness(Vec<(isize, [String; 2])>);

impl Likeness {
    pub fn of(old: Option<(&str, &Host)>, new: Option<(&str, &Host)>) -> Self {
        let mut counts = HashMap::<_, isize>::new();
        for (side, step) in [(old, -1), (new, 1)] {
            let mut last = "";
            for word in side.into_iter().flat_map(|(text, _)| text.split_ascii_whitespace()) {
                *counts.entry([std::mem::replace(&mut last, word), word]).or_default() += step;
            }
        }
        let own = [old, new].map(|side| side.map(|(_, host)| Own::of(host)).unwrap_or_default());
        let changed = counts.into_iter().filter(|(_, count)| *count != 0);
        let mut pairs: Vec<_> =
            changed.map(|(pair, count)| (count, pair.map(|word| own[usize::from(count > 0)].hide(word)))).collect();
        pairs.sort();
        Self(pairs)
    }
}

/// A host's own values, each with what stands for it.
#[derive(Default)]
pub(super) struct Own(Vec<(String, &'static str)>);

impl Own {
    pub fn of(host: &Host) -> Self {
        let addresses = host.addresses.iter().map(|address| (address.to_string(), "\0address"));
        let names = [Some(host.name.as_str()), host.inventory_name.as_deref()].into_iter().flatten();
        Self(names.map(|name| (name.to_owned(), "\0name")).chain(addresses).collect())
    }

    pub fn hide(&self, word: &str) -> String {
        // A URL names a server. It is the same on all hosts, the server among them.
        if word.contains("://") {
            return word.to_owned();
        }
        self.0.iter().fold(word.to_owned(), |word, (value, mark)| {
            let (mut hidden, mut done) = (String::new(), 0);
            for (at, _) in word.match_indices(value.as_str()) {
                let end = at + value.len();
                if !word[..at].ends_with(char::is_alphanumeric) && !word[end..].starts_with(char::is_alphanumeric) {
                    hidden.extend([&word[done..at], mark]);
                    done = end;
                }
            }
            hidden + &word[done..]
        })
    }
}
