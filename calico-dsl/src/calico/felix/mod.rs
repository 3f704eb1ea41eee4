//! Felix's parameters as typed settings.
//!
//! Felix ignores a name that it does not know, and replaces most bad values by the default. Here each
//! parameter is a method of [`Felix`] and each set of values a type, so neither mistake gets that far.

mod check;
mod declare;
mod grammar;
mod pattern;
mod table;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use check::check_variable;
pub use pattern::Pattern;
pub use table::choices::*;
pub use values::{ConntrackTimer, FailsafePort, Interface, InterfaceMatch, ListenAddress, Rate};

#[doc(inline)]
pub use crate::{__felix_interface as interface, __felix_pattern as pattern};

use std::time::Duration;

use serde_json::Value;

use super::capability::{HAS_DATASTORE, HAS_VERSION, only};
use super::release::CALICO;
use crate::model::{ClusterContext, Component, Omittable, Publisher};
use crate::rule::{Clause, Facts, Rule};
use declare::Parameter;
use values::ToText;

pub(crate) const RULES: &[&[&Rule]] = &[check::RULES];

/// The text by which Felix clears a parameter, whatever its default.
const NONE: &str = "none";

const FIRST_LINE: u16 = *table::LINES.start();

/// Settings of Felix, the agent in calico-node, for the whole cluster. It needs Calico 3.30 or later.
///
/// Each parameter has a setter named after it. A later call replaces an earlier one, and an empty list or
/// `None` clears Felix's default.
///
/// ```
/// use calico_dsl::calico::felix::{Felix, IptablesBackend};
///
/// let felix = Felix::new().with_iptables_backend(IptablesBackend::Nft).with_prometheus_metrics_enabled(true);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Felix {
    /// Sorted by name, so that the order of the calls does not reach the output.
    settings: Vec<Setting>,
    /// The lists with a comma inside an item, which Felix would read as two items.
    split: Vec<&'static str>,
}

/// One parameter's value, in both of the forms that Felix reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Setting {
    /// The parameter's name in Felix's configuration file.
    pub name: &'static str,
    /// The value as the `FELIX_` variable takes it.
    pub text: String,
    /// The field of a FelixConfiguration and its value; `None` if only the variable can say it.
    pub field: Option<(&'static str, Value)>,
}

impl Felix {
    /// Felix with all its defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What has been set, by name.
    pub(crate) fn settings(&self) -> &[Setting] {
        &self.settings
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| setting.text.as_str())
    }

    fn set(mut self, name: &'static str, text: String) -> Self {
        let field = Parameter::find(name).and_then(|parameter| parameter.field(&text));
        let setting = Setting { name, text, field };
        match self.settings.binary_search_by_key(&name, |setting| setting.name) {
            Ok(at) => self.settings[at] = setting,
            Err(at) => self.settings.insert(at, setting),
        }
        self
    }

    fn one(self, name: &'static str, value: impl ToText) -> Self {
        self.set(name, value.to_text())
    }

    fn maybe(self, name: &'static str, value: Option<impl ToText>) -> Self {
        self.set(name, value.map_or(NONE.to_owned(), |value| value.to_text()))
    }

    fn millis(self, name: &'static str, value: Duration) -> Self {
        self.one(name, value.saturating_mul(1000))
    }

    fn list(mut self, name: &'static str, items: impl IntoIterator<Item = impl ToText>) -> Self {
        let items: Vec<String> = items.into_iter().map(|item| item.to_text()).collect();
        self.split.retain(|other| *other != name);
        self.split.extend(items.iter().any(|item| item.contains(',')).then_some(name));
        self.set(name, if items.is_empty() { NONE.to_owned() } else { items.join(",") })
    }
}

impl Omittable for Felix {}

impl Component for Felix {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/felix"),
        HAS_VERSION,
        HAS_DATASTORE,
        Clause::refuses(CALICO.before(3, FIRST_LINE), &check::NO_LIST),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if let Some(calico) = context.calico_version() {
            check::findings(self, calico).into_iter().for_each(|(rule, detail)| context.report(rule, detail));
        }
    }
}
