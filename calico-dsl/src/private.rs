//! What the expansions of the macros and the project's own tools refer to. Not part of the API.

use crate::calico::PASSES;
pub use crate::calico::schema;
pub use crate::model::builder::{Blank, OrElse, Resolve, Set, Unset};
pub use crate::model::hidden::{ClusterAttribute, Parts, Site};
pub use crate::model::{Cluster, Component, HostContext, NodeRole, Publisher};
use crate::rule::verdict;
pub use crate::rule::verdict::{Field, Role, role_field};
pub use crate::rule::{Clause, Facts};
pub use crate::value::Product;
use crate::value::Version;
pub use crate::value::hidden::{Message, parse_ip};

/// What the expansion of `#[derive(Daemon)]` refers to.
pub mod daemon {
    pub use crate::daemon::Daemon;
    pub use crate::daemon::declaration::{Declaration, Delivery, Form, Kind, Slot, needs};
    pub use crate::daemon::description::Description;
}

/// The error of a version in `#[cluster(..)]`.
pub const fn version(product: Product, text: &str) -> Option<Message> {
    let version = match Version::parse(text) {
        Ok(version) => version,
        Err(error) => return Some(error.__message()),
    };
    let Some(rule) = crate::calico::release::unsupported(product, version) else { return None };
    let mut message = Message::EMPTY;
    verdict::describe(rule, "", &mut message);
    Some(message)
}

/// The versions, unless one of them is missing or has an error of its own.
pub const fn attribute(calico: Option<&str>, kubernetes: Option<&str>) -> Option<ClusterAttribute> {
    const fn valid(product: Product, text: Option<&str>) -> Option<Version> {
        let Some(text) = text else { return None };
        if let (Ok(parsed), None) = (Version::parse(text), version(product, text)) { Some(parsed) } else { None }
    }
    match (valid(Product::Calico, calico), valid(Product::Kubernetes, kubernetes)) {
        (None, _) if calico.is_some() => None,
        (calico, Some(kubernetes)) => Some(ClusterAttribute {
            calico,
            kubernetes,
            path: "",
            waived: &[],
            catalogue: crate::catalogue::rules,
            passes: &PASSES,
        }),
        (_, None) => None,
    }
}

/// The attribute of the struct at that path, with its waivers. An invalid one has been reported, and gets a stand-in.
pub const fn completed(
    attribute: Option<ClusterAttribute>,
    path: &'static str,
    waived: &'static [&'static str],
) -> ClusterAttribute {
    match attribute {
        Some(attribute) => ClusterAttribute { path, waived, ..attribute },
        None => ClusterAttribute {
            calico: None,
            kubernetes: Version::new(0, 0, 0),
            path,
            waived,
            catalogue: Vec::new,
            passes: &PASSES,
        },
    }
}

/// The error of a cluster's field. Fields are not judged against a version that is itself wrong.
pub const fn cluster_field(fields: &[Field], at: usize, attribute: &Option<ClusterAttribute>) -> Option<Message> {
    match attribute {
        Some(attribute) => verdict::cluster_field(fields, at, &attribute.versions()),
        None => None,
    }
}

/// The edits and the migrations that a roll-out of the plan to that cluster comes to, for the test which holds the
/// roll-out's own program to them.
#[cfg(feature = "live")]
pub fn foreseen(plan: &crate::model::Plan, live: &crate::live::Live) -> serde_json::Value {
    use serde_json::{Value, json};

    use crate::change::{baselines::Baselines, effects::Effects, outcome::Sides, reconcile::reconcile};
    use crate::state::State;

    let (old, new) = (live.state(), &State::of_plan(plan));
    let (sides, effects) = (Sides::new(old, new), Effects::new(old, new));
    let edits = reconcile(old, new).into_iter().map(|edit| {
        let mut row =
            json!({ "id": edit.object.id(), "verb": edit.verb, "changes": edit.changes, "merged": edit.merged });
        row["effects"] = effects.of(&sides.of_edit(edit)).iter().map(|effect| format!("{effect:?}")).collect();
        row
    });
    let migrations = Baselines::of(plan, None, Some(old)).migrations();
    let migrations: Value = migrations.iter().map(|it| json!([it.rule.code(), it.detail()])).collect();
    json!({ "edits": edits.collect::<Value>(), "migrations": migrations })
}
