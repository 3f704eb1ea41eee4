//! `pin`: writes the checksums of a release's manifests into the file that `Pins` reads.

use std::io::{ErrorKind, Write};
use std::path::Path;

use super::console::Console;
use crate::calico::Pins;
use crate::calico::common::pins::Pinned;
use crate::calico::release::operator::ReleaseFile;
use crate::format::kubernetes::Object;
use crate::format::{Data, digest};
use crate::live::{Call, Live};
use crate::rule::Error;
use crate::value::Version;

pub(super) fn run(console: &mut Console, release: Version, path: &Path) -> Result<(), Error> {
    let failed = |cause: std::io::Error| Error::other(format!("{}: {cause}", path.display()));
    let Pins(mut all) = match std::fs::read_to_string(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Pins::new("{}")?,
        read => Pins::new(&read.map_err(failed)?)?,
    };
    let mut pinned = Pinned::default();
    for file in ReleaseFile::all(release) {
        let text = Call::curl(&file.location(release)).text()?;
        // A proxy's page of errors is no manifest.
        let objects = Live::from_text(file.name(), &text)?;
        if file == ReleaseFile::Operator {
            pinned.operator = objects.objects().flat_map(Object::images).next();
        }
        pinned.files.insert(file.name().to_owned(), format!("sha256:{}", digest(&text)).parse()?);
    }
    if pinned.files.is_empty() {
        return Err(Error::other(format!("a roll-out downloads no manifest for Calico {release}")));
    }
    all.insert(release, pinned);
    let beside = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(beside).map_err(failed)?;
    file.write_all(Data::new(&all)?.to_json()?.as_bytes()).map_err(failed)?;
    file.persist(path).map_err(|it| failed(it.error))?;
    console.print(format_args!("{}: Calico {release}\n", path.display()));
    Ok(())
}
