//! Fits cloud-init data into what clouds take.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;

use super::ExportFile;
use crate::rule::{Diagnostic, Error, rules};

rules! {
    TOO_LARGE = warning(
        "export-user-data-large",
        "even compressed, this is more user data than the 16 KiB that EC2 takes",
        "on EC2, put the file on a server that the host reaches, and give the host the user data `#include URL`",
        "Amazon EC2's manual, on user data; cloud-init's manual, \"User-data formats\"",
    );
}

const MOST_BYTES: usize = 16 << 10;

/// The file, and a compressed copy if it is too large. `oversized` gets the finding for the first copy that still is.
pub(super) fn with_compressed(
    (path, text, mode): ExportFile,
    oversized: &mut Option<Diagnostic>,
) -> Vec<Result<ExportFile<Vec<u8>>, Error>> {
    let copy = (text.len() > MOST_BYTES).then(|| {
        let (path, mut bytes) = (format!("{path}.gz"), Vec::new());
        GzEncoder::new(text.as_bytes(), Compression::best()).read_to_end(&mut bytes).map_err(Error::from_source)?;
        if bytes.len() > MOST_BYTES {
            oversized
                .get_or_insert_with(|| Diagnostic::new(&TOO_LARGE, format_args!("`{path}` has {} bytes", bytes.len())));
        }
        Ok((path, bytes, mode))
    });
    [Ok((path, text.into_bytes(), mode))].into_iter().chain(copy).collect()
}
