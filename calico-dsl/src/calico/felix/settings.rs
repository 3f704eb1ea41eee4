//! The settings that a user gives Felix, with one setter for each parameter.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::Value;

use super::choices::*;
use super::meaning::meaning;
use super::parameter::{NONE, Parameter};
use super::pattern::Pattern;
use super::table::with_table;
use super::values::{
    ConntrackTimer, FailsafePort, Interface, InterfaceMatch, ListenAddress, Milliseconds, Rate, ToText,
};
use crate::model::plan::ClusterView;
use crate::value::{AbsolutePath, Cidr, Endpoint, Name, Url};

/// A cluster component with the settings of Felix, the agent in calico-node that programs routes and policy. It needs Calico
/// 3.24 or later.
///
/// Each parameter has a setter named after it, and a search for Calico's name finds the setter. A later call replaces
/// an earlier one, and an empty list or `None` clears Felix's default.
///
/// Each setter gives the default that holds if nothing sets the parameter. Where a parameter follows from another component,
/// as a tunnel's MTU does from `LinkMtu`, `plan()` refuses a setting that clashes. [The module's
/// page](crate::calico::felix) has the checks.
///
/// ```
/// use calico_dsl::calico::felix::{Felix, IptablesBackend};
///
/// let felix = Felix::new().with_iptables_backend(IptablesBackend::Nft).with_prometheus_metrics_enabled(true);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Felix {
    /// Sorted by parameter, so that the order of the calls does not reach the output.
    settings: Vec<Setting>,
}

/// One parameter's value, in both of the forms that Felix reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Setting {
    pub parameter: Parameter,
    /// The value as the `FELIX_` variable takes it.
    pub text: String,
    /// The value of its field in a FelixConfiguration; `None` if only the variable can say it.
    pub in_resource: Option<Value>,
    port: Option<u16>,
    /// Whether it is a list with a comma inside an item, which Felix would read as two items.
    pub(super) is_split: bool,
}

impl Setting {
    pub(crate) fn new(parameter: Parameter, value: impl ToText) -> Self {
        let text = value.to_text();
        Self { parameter, in_resource: parameter.in_resource(&text), text, port: value.port(), is_split: false }
    }

    /// Its value in the FelixConfiguration. The operator reads the health server's address there, and passes it on to
    /// calico-node's variables and probes.
    pub(crate) fn as_field(&self, is_operated: bool) -> Option<Value> {
        let is_passed_on = is_operated && [Parameter::HealthHost, Parameter::HealthPort].contains(&self.parameter);
        let passed_on = || self.parameter.row().grammar.read(&self.text).filter(|it| is_passed_on && !it.is_null());
        self.in_resource.clone().or_else(passed_on)
    }
}

impl Felix {
    /// Felix with all its defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// For which pools without VXLAN Felix programs the routes to other nodes' pods. BIRD is given the other routes.
    /// Default: `Disabled`, and from Calico 3.33 `EnabledIpipOnly`.
    ///
    /// This is Felix's `ProgramClusterRoutes`, with the two values that came with Calico 3.33.
    ///
    /// ```
    /// use calico_dsl::calico::felix::{ClusterRoutes, Felix};
    ///
    /// let felix = Felix::new().with_cluster_routes(ClusterRoutes::EnabledNoEncapOnly);
    /// ```
    #[must_use]
    pub fn with_cluster_routes(self, routes: ClusterRoutes) -> Self {
        self.one(Parameter::ProgramClusterRoutes, routes)
    }

    /// The routes that the cluster's Felix programs, if this component or a raw object states them.
    pub(crate) fn cluster_routes_in(cluster: &ClusterView) -> Option<ClusterRoutes> {
        let Some(raw) = Parameter::ProgramClusterRoutes.in_raw(cluster) else {
            return Self::of(cluster).cluster_routes();
        };
        Self::new().one(Parameter::ProgramClusterRoutes, raw.1.as_str()).cluster_routes()
    }

    pub(crate) fn cluster_routes(&self) -> Option<ClusterRoutes> {
        use ClusterRoutes::{Disabled, Enabled, EnabledIpipOnly, EnabledNoEncapOnly};
        [Disabled, Enabled, EnabledIpipOnly, EnabledNoEncapOnly]
            .into_iter()
            .find(|routes| self.is(Parameter::ProgramClusterRoutes, *routes))
    }

    /// The settings that replace Felix's two lists of failsafe ports.
    pub(crate) fn failsafes(inbound: Vec<FailsafePort>, outbound: Vec<FailsafePort>) -> Vec<Setting> {
        Self::new().with_failsafe_inbound_host_ports(inbound).with_failsafe_outbound_host_ports(outbound).settings
    }

    /// The cluster's settings. A cluster without the component has none.
    pub(crate) fn of(cluster: &ClusterView) -> &Self {
        static UNSET: Felix = Felix { settings: Vec::new() };
        cluster.get().unwrap_or(&UNSET)
    }

    pub(crate) fn settings(&self) -> &[Setting] {
        &self.settings
    }

    pub(crate) fn get(&self, parameter: Parameter) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.parameter == parameter)
    }

    /// Whether the parameter has been set to that value.
    pub(crate) fn is(&self, parameter: Parameter, value: impl ToText) -> bool {
        self.get(parameter).is_some_and(|setting| setting.text == value.to_text())
    }

    /// The value of a parameter that is a port, if it has been set.
    pub(crate) fn port(&self, parameter: Parameter) -> Option<u16> {
        self.get(parameter)?.port
    }

    pub(crate) fn set(mut self, setting: Setting) -> Self {
        match self.settings.binary_search_by_key(&setting.parameter, |known| known.parameter) {
            Ok(at) => self.settings[at] = setting,
            Err(at) => self.settings.insert(at, setting),
        }
        self
    }

    fn one(self, parameter: Parameter, value: impl ToText) -> Self {
        self.set(Setting::new(parameter, value))
    }

    fn maybe(self, parameter: Parameter, value: Option<impl ToText>) -> Self {
        self.set(value.map_or_else(|| Setting::new(parameter, NONE), |value| Setting::new(parameter, value)))
    }

    fn millis(self, parameter: Parameter, value: Duration) -> Self {
        self.one(parameter, Milliseconds(value))
    }

    fn list(self, parameter: Parameter, items: impl IntoIterator<Item = impl ToText>) -> Self {
        let items: Vec<String> = items.into_iter().map(|item| item.to_text()).collect();
        let text = if items.is_empty() { NONE.to_owned() } else { items.join(",") };
        self.set(Setting {
            is_split: items.iter().any(|item| item.contains(',')),
            ..Setting::new(parameter, text.as_str())
        })
    }
}

/// The form in a row says how its setter takes the type: `one` value, `millis` for a duration that Felix reads in
/// milliseconds, `from` whatever converts to it, `maybe` a value or `None`, or a `list` of them, with the lifetime
/// of any text that the items borrow.
macro_rules! setter {
    ($(#[$meta:meta])* $setter:ident $name:ident from($type:ty)) => {
        $(#[$meta])*
        pub fn $setter(self, value: impl Into<$type>) -> Self {
            self.one(Parameter::$name, value.into())
        }
    };
    ($(#[$meta:meta])* $setter:ident $name:ident maybe($type:ty)) => {
        $(#[$meta])*
        pub fn $setter(self, value: impl Into<Option<$type>>) -> Self {
            self.maybe(Parameter::$name, value.into())
        }
    };
    ($(#[$meta:meta])* $setter:ident $name:ident list($type:ty $(, $lifetime:lifetime)?)) => {
        $(#[$meta])*
        pub fn $setter<$($lifetime)?>(self, items: impl IntoIterator<Item = $type>) -> Self {
            self.list(Parameter::$name, items)
        }
    };
    ($(#[$meta:meta])* $setter:ident $name:ident $form:ident($type:ty)) => {
        $(#[$meta])*
        pub fn $setter(self, value: $type) -> Self {
            self.$form(Parameter::$name, value)
        }
    };
}

macro_rules! setters {
    ($($name:ident $text:literal $setter:ident $form:ident $type:tt $field:literal $route:ident
        [$releases:expr] $span:literal $need:ident $grammar:expr;)*) => {
        impl Felix {
            $(setter! {
                #[doc = concat!(meaning!($name), "\n\nThis is Felix's `", $text, "`, in Calico ", $span, ".")]
                #[doc(alias = $text)]
                #[must_use]
                // Inlined, so that only the setters that a program calls are compiled.
                #[inline]
                $setter $name $form $type
            })*
        }

        /// Every setter called with each sample of its type.
        #[cfg(test)]
        pub(super) fn samples() -> Vec<Felix> {
            let mut all = Vec::new();
            $(all.extend(super::samples::sampled!($setter $form $type));)*
            all
        }
    };
}

with_table!(setters);
