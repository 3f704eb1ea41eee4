//! Tells a JSON visitor its line. serde_json gives a visitor no position, but it takes its input byte by byte.

use std::cell::Cell;
use std::io;

/// Text that counts in `line` the line of the last byte that was read.
pub(super) struct CountedLines<'a> {
    rest: &'a [u8],
    last: u8,
    line: &'a Cell<u32>,
}

impl<'a> CountedLines<'a> {
    pub(super) fn new(text: &'a str, line: &'a Cell<u32>) -> Self {
        Self { rest: text.as_bytes(), last: 0, line }
    }
}

impl io::Read for CountedLines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ([byte, rest @ ..], [slot, ..]) = (self.rest, buffer) else { return Ok(0) };
        if self.last == b'\n' {
            self.line.set(self.line.get().saturating_add(1));
        }
        (*slot, self.last, self.rest) = (*byte, *byte, rest);
        Ok(1)
    }
}
