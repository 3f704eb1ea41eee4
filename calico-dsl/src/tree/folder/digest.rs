//! The SHA-256 of a file, by which a record knows it again.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// Kept as the 64 digits that `sha256sum` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::tree) struct Digest([u8; 64]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::finish(Sha256::new_with_prefix(bytes))
    }

    /// The file may be anyone's, and of any size.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let (mut reader, mut hasher) = (BufReader::new(File::open(path)?), Sha256::new());
        while let bytes @ [_, ..] = reader.fill_buf()? {
            hasher.update(bytes);
            let length = bytes.len();
            reader.consume(length);
        }
        Ok(Self::finish(hasher))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    fn finish(hasher: Sha256) -> Self {
        let mut digits = [0; 64];
        for (pair, byte) in digits.chunks_exact_mut(2).zip(hasher.finalize()) {
            pair.copy_from_slice(&[DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
        }
        Self(digits)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = <[u8; 64]>::try_from(<&str>::deserialize(deserializer)?.as_bytes()).ok();
        // Counting has no branch to mispredict, as `all` has on every digit.
        let is_hex = |digit: &&u8| digit.is_ascii_digit() | (b'a'..=b'f').contains(digit);
        let digits = digits.filter(|digits| digits.iter().filter(is_hex).count() == digits.len());
        digits.map(Self).ok_or_else(|| de::Error::custom("a SHA-256 has 64 hex digits in lower case"))
    }
}
