//! The objects of a running cluster.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::contents::Contents;
use super::file;
use crate::format::kubernetes::Object;
use crate::rule::Error;
use crate::state::State;

/// What a cluster holds now, as `kubectl get` or `calicoctl get` printed it in YAML or JSON. Clones share the data.
///
/// A dump may be partial: a kind that it does not mention is unknown, not absent. Objects of `crd.projectcalico.org/v1`
/// count as `projectcalico.org/v3`. Secrets are dropped, and of a pod only its labels, ports and state are kept.
///
/// This type needs the feature `live`.
///
/// ```
/// use calico_dsl::live::Live;
///
/// let dump = "
/// apiVersion: crd.projectcalico.org/v1
/// kind: IPPool
/// metadata: { name: default-ipv4-ippool }
/// spec: { cidr: 192.168.0.0/16 }";
/// let live = Live::from_text("pools.yaml", dump)?;
/// assert_eq!(live.objects().next().map(|pool| pool.api_version()), Some("projectcalico.org/v3"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Live(pub(super) Arc<State>);

impl Live {
    /// Reads the files of one cluster. A folder stands for the YAML and JSON files in and below it, and `-` for standard
    /// input. Of two objects with one kind and name, the later one counts.
    ///
    /// # Errors
    ///
    /// Fails, with the file and the line, for each file that is unreadable, empty, damaged or past a limit.
    pub fn load(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let mut contents = Contents::default();
        Error::check(
            files.into_iter().filter_map(|path| file::read_path(&mut contents, path.as_ref()).err()).collect(),
        )?;
        Ok(Self(Arc::new(contents.finish())))
    }

    /// Reads text as if it were a file of that name.
    ///
    /// # Errors
    ///
    /// Fails if the text is empty, damaged or past a limit.
    pub fn from_text(file_name: &str, text: &str) -> Result<Self, Error> {
        let mut contents = Contents::default();
        file::read_text(&mut contents, file_name, text)?;
        Ok(Self(Arc::new(contents.finish())))
    }

    /// Every object, by API group, kind, namespace and name.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = &Object> {
        self.0.objects()
    }

    pub(crate) fn state(&self) -> &Arc<State> {
        &self.0
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Live").field("objects", &self.objects().len()).finish_non_exhaustive()
    }
}
