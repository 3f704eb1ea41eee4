//! etcd as the datastore, through its v2 or its v3 API.

use std::collections::HashSet;
use std::net::IpAddr;

use super::access::{CA, CERTIFICATE, Datastore, PRIVATE_KEY, Store};
use crate::calico::common::capability::{ETCD, HAS_VERSION, IS_DATASTORE};
use crate::calico::common::claims::{NamesHost, Port, ServesDatastore, UsesAddress};
use crate::calico::release::Feature;
use crate::model::{ClusterContext, Component, Host, HostPath, Publisher};
use crate::rule::{Clause, Diagnostic, Error, Facts, rules};
use crate::value::{AbsolutePath, Endpoint, Name};

rules! {
    V2_ON_3 = error(
        "etcd-v2-on-calico-3",
        "Calico 3 cannot use etcd's v2 API",
        "use `Etcd`, after migrating the data",
        "`libcalico-go/lib/backend/client.go` knows only `etcdv3` and `kubernetes`",
    );
    V3_ON_2 = error(
        "etcd-v3-on-calico-2",
        "Calico 2 cannot use etcd's v3 API",
        "use `EtcdV2`, or state Calico 3",
        "libcalico-go 1.7 knows only `etcdv2` and `kubernetes`",
    );
    NO_MEMBERS = error(
        "etcd-no-members",
        "etcd has no members",
        "give `Etcd::on` at least one host or endpoint",
        "Calico 3 has no default endpoint, and Calico 2 falls back on the loopback address",
    );
    BAD_MEMBER = error(
        "etcd-bad-member",
        "an etcd member cannot be used as it is given",
        "correct the list of members in `Etcd::on` or `EtcdV2::on`",
        "`ETCD_ENDPOINTS` is a list of URLs",
    );
    SHARED_ADDRESS = warning(
        "etcd-duplicate-address",
        "a host that is only a member of etcd has the address of a host with another name",
        "correct one of the addresses; if both are one machine, give them one name or waive this",
        "Calico's programs connect to whatever answers at a member's address",
    );
}

/// The files with which Calico's programs reach etcd over TLS. The plan holds only their paths; you put the files on
/// the hosts.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let tls = EtcdTls::new(path!("/etc/ssl/etcd/ca.pem"))
///     .with_client(path!("/etc/ssl/etcd/client.pem"), path!("/etc/ssl/etcd/client-key.pem"));
/// let etcd = Etcd::on([endpoint!("etcd.example.com")]).with_tls(tls);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdTls {
    ca: AbsolutePath,
    client: Option<(HostPath, HostPath)>,
}

impl EtcdTls {
    /// TLS with this CA, and no client certificate.
    pub fn new(ca: AbsolutePath) -> Self {
        Self { ca, client: None }
    }

    /// The client's certificate and key, which may be one file.
    #[must_use]
    pub fn with_client(self, certificate: impl Into<HostPath>, key: impl Into<HostPath>) -> Self {
        Self { client: Some((certificate.into(), key.into())), ..self }
    }
}

/// A member of etcd: a [`Host`], an address, a name or an [`Endpoint`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdMember {
    endpoint: Endpoint,
    /// It may be in no role, and then only this component has it checked.
    host: Option<Box<Host>>,
}

impl From<Endpoint> for EtcdMember {
    fn from(endpoint: Endpoint) -> Self {
        Self { endpoint, host: None }
    }
}

impl From<IpAddr> for EtcdMember {
    fn from(address: IpAddr) -> Self {
        Endpoint::from(address).into()
    }
}

impl From<Name> for EtcdMember {
    fn from(name: Name) -> Self {
        Endpoint::from(name).into()
    }
}

impl From<&Host> for EtcdMember {
    fn from(host: &Host) -> Self {
        Self { endpoint: host.into(), host: Some(host.clone().into()) }
    }
}

impl From<Host> for EtcdMember {
    fn from(host: Host) -> Self {
        Self::from(&host)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Servers {
    members: Vec<EtcdMember>,
    port: u16,
    tls: Option<EtcdTls>,
}

impl Servers {
    fn new(members: impl IntoIterator<Item = impl Into<EtcdMember>>) -> Self {
        Self { members: members.into_iter().map(Into::into).collect(), port: 2379, tls: None }
    }

    fn urls(&self) -> Vec<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        self.members.iter().map(|member| format!("{scheme}://{}", member.endpoint.authority(self.port))).collect()
    }

    fn publish(&self, store: Store, publisher: &mut Publisher<'_>) {
        let mut files = Vec::new();
        if let Some(EtcdTls { ca, client }) = self.tls.clone() {
            files.push((CA, ca.into()));
            files.extend(
                client.into_iter().flat_map(|(certificate, key)| [(CERTIFICATE, certificate), (PRIVATE_KEY, key)]),
            );
        }
        publisher.publish(Datastore::new(store, self.urls(), files));
        for member in &self.members {
            let port = member.endpoint.port().unwrap_or(self.port);
            publisher.publish(Port::tcp(port, Port::NODES, "etcd", "datastore"));
            publisher.publish(ServesDatastore(member.endpoint.host().to_owned(), port));
            if let Some(host) = &member.host {
                publisher.publish(NamesHost(Host::clone(host)));
            } else if let Ok(address) = member.endpoint.host().parse() {
                publisher.publish(UsesAddress(address, "a member of etcd"));
            }
        }
    }

    fn check(&self, context: &mut ClusterContext<'_>) {
        if self.members.is_empty() {
            context.report(&NO_MEMBERS, "");
        }
        if self.port == 0 {
            context.report(&BAD_MEMBER, "the port is 0");
        }
        let mut seen = HashSet::new();
        for (member, url) in self.members.iter().zip(self.urls()) {
            let unreadable = member.host.as_ref().filter(|host| host.problems().iter().any(Diagnostic::is_error));
            match unreadable {
                Some(host) if context.cluster().position(host.name().as_str()).is_some() => {}
                Some(host) => _ = context.accept(Error::check(host.problems().to_vec())),
                None if !seen.insert(url.clone()) => context.report(&BAD_MEMBER, format_args!("{url} is listed twice")),
                None => {}
            }
        }
        let cluster = context.cluster();
        for member in NamesHost::outside_roles(cluster) {
            let shared = |other: &Host| member.addresses().find(|address| other.addresses().any(|own| own == *address));
            if let Some((other, address)) = cluster.hosts().find_map(|other| Some((other, shared(other)?))) {
                let detail = format!("{address} is also that of `{}` ({})", other.name(), other.origin());
                context.report_hosts([member], &SHARED_ADDRESS, detail);
            }
        }
    }
}

/// The datastore that keeps Calico's data in etcd, through etcd's v3 API. It is for Calico 3; a cluster has exactly one
/// datastore.
///
/// The plan does not install etcd. Every unit, CNI file and workload gets the list of members from here.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: Etcd, backend: Bird }
///
/// let etcd = Etcd::on([ip!("10.0.0.21"), ip!("10.0.0.22"), ip!("10.0.0.23")]);
/// let prod = Prod::builder().datastore(etcd.with_tls(EtcdTls::new(path!("/etc/ssl/etcd/ca.pem")))).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Etcd(Servers);

impl Etcd {
    /// etcd with these members: hosts, addresses, names or `endpoint!`s.
    pub fn on(members: impl IntoIterator<Item = impl Into<EtcdMember>>) -> Self {
        Self(Servers::new(members))
    }

    /// The port of the members that state none; 2379 by default.
    #[must_use]
    pub fn with_port(self, port: u16) -> Self {
        Self(Servers { port, ..self.0 })
    }

    /// Switches every client to `https://` and these files.
    #[must_use]
    pub fn with_tls(self, tls: EtcdTls) -> Self {
        Self(Servers { tls: Some(tls), ..self.0 })
    }
}

impl Component for Etcd {
    const FACTS: Facts =
        Facts::cluster(&[HAS_VERSION, IS_DATASTORE, Clause::provides(ETCD), Feature::V3_API.needed(&V3_ON_2)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.0.publish(Store::EtcdV3, publisher);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        self.0.check(context);
    }
}

/// The datastore that keeps Calico's data in etcd, through etcd's v2 API. It is for Calico 2; Calico 3 takes [`Etcd`].
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "2.6.12", kubernetes = "1.8.4")]
/// struct Old { datastore: EtcdV2, backend: Bird }
///
/// let old = Old::builder().datastore(EtcdV2::on([ip!("10.0.0.21")]).with_port(4001)).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdV2(Servers);

impl EtcdV2 {
    /// etcd with these members: hosts, addresses, names or `endpoint!`s.
    pub fn on(members: impl IntoIterator<Item = impl Into<EtcdMember>>) -> Self {
        Self(Servers::new(members))
    }

    /// The port of the members that state none; 2379 by default.
    #[must_use]
    pub fn with_port(self, port: u16) -> Self {
        Self(Servers { port, ..self.0 })
    }

    /// Switches every client to `https://` and these files.
    #[must_use]
    pub fn with_tls(self, tls: EtcdTls) -> Self {
        Self(Servers { tls: Some(tls), ..self.0 })
    }
}

impl Component for EtcdV2 {
    const FACTS: Facts = Facts::cluster(&[
        HAS_VERSION,
        IS_DATASTORE,
        Clause::provides(ETCD),
        Clause::refuses(Feature::V3_API.later_lines(), &V2_ON_3),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.0.publish(Store::EtcdV2, publisher);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        self.0.check(context);
    }
}
