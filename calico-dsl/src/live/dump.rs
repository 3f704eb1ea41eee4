//! The objects of a running cluster, and the ways to find one.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::contents::{Contents, Identity, identity};
use super::file;
use crate::format::kubernetes::Object;
use crate::rule::{Diagnostic, Error, Origin};

/// What a cluster holds now, as `kubectl get` or `calicoctl get` printed it in YAML or JSON. Clones share the data.
///
/// A dump may be partial: a kind that it does not mention is unknown, not absent. Objects of `crd.projectcalico.org/v1`
/// count as `projectcalico.org/v3`. Secrets are dropped, and of a pod only what policy can select is kept.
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
pub struct Live(Arc<Contents>);

impl Live {
    /// Reads the files of one cluster. Of two objects with one kind and name, the later one counts.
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
        self.0.objects.iter().map(|(object, _)| object)
    }

    /// The objects of one kind, by namespace and name. The core group is `""`.
    pub(crate) fn of_kind<'a>(
        &'a self,
        group: &str,
        kind: &str,
    ) -> impl ExactSizeIterator<Item = &'a Object> + use<'a> {
        let all = &self.0.objects;
        let start = all.partition_point(|(it, _)| (it.group(), it.kind()) < (group, kind));
        let end = all.partition_point(|(it, _)| (it.group(), it.kind()) <= (group, kind));
        all[start..end].iter().map(|(object, _)| object)
    }

    fn entry(&self, wanted: Identity<'_>) -> Option<&(Object, Origin)> {
        let all = &self.0.objects;
        all.binary_search_by(|(object, _)| identity(object).cmp(&wanted)).ok().map(|at| &all[at])
    }

    /// One object. For a kind without namespaces, the namespace is `""`.
    pub(crate) fn find(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Option<&Object> {
        self.entry((group, kind, namespace, name)).map(|(object, _)| object)
    }

    /// Whether the dump tells which objects of that kind exist: it has one, or an empty list of that kind.
    pub(crate) fn mentions(&self, group: &str, kind: &str) -> bool {
        self.of_kind(group, kind).len() > 0 || self.0.listed.contains(&(group.to_owned(), kind.to_owned()))
    }

    /// Gives a finding the file and the line of one of the dump's objects.
    pub(crate) fn locate(&self, object: &Object, finding: Diagnostic) -> Diagnostic {
        self.entry(identity(object)).into_iter().fold(finding, |finding, (_, origin)| finding.at(origin.clone()))
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Live").field("objects", &self.0.objects.len()).finish_non_exhaustive()
    }
}
