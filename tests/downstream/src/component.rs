//! Components of the user's own, with every method and every kind of clause.

use dsl::calico::{Datastore, DATASTORE};
use dsl::format::container::Container;
use dsl::format::systemd::ServiceUnit;
use dsl::model::{ClusterContext, Document, File, HostContext, Omittable, Publisher};
use dsl::prelude::*;
use dsl::rule::{Capability, Clause, Diagnostic, Facts, Rule, VersionRange};
use dsl::runtime::HOST_SERVICES;
use dsl::value::Product;
use dsl::Error;

const GREETING: Capability = Capability::cluster("downstream/greeting");
const BANNER: Capability = Capability::role("downstream/banner");
const NEVER: Capability = Capability::role("downstream/never");
const BROKEN: Rule = Rule::error("downstream-broken", "it cannot work", "mend it").with_source("this crate");
const NOTED: Rule = Rule::warning("downstream-noted", "a host has a banner", "nothing");

/// A cluster part.
#[derive(Default)]
pub struct Greeting;

struct Words(&'static str);

impl Omittable for Greeting {}

impl Component for Greeting {
    const FACTS: Facts = Facts::cluster(&[
        Clause::provides_alone(GREETING, &BROKEN),
        Clause::needs_version(Product::Calico, &BROKEN),
        Clause::refuses(VersionRange::of(Product::Kubernetes).since(1, 3).before(1, 9), &BROKEN),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Words("hello"));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let hosts: Vec<&Host> = context.hosts_with::<Banner>().map(|(host, _)| host).collect();
        if context.get::<Words>().is_none() || context.all::<Words>().count() != 1 {
            context.report(&BROKEN, "no words");
        }
        if let Some(first) = context.accept(hosts.first().ok_or(Error::from(Diagnostic::new(&BROKEN, 0)))) {
            context.report_host(first, &NOTED, "first");
        }
        context.report_hosts(hosts, &NOTED, "all");
    }
}

/// A role component.
#[derive(Default)]
pub struct Banner;

impl Omittable for Banner {}

impl Component for Banner {
    const FACTS: Facts = Facts::role(&[
        Clause::provides(BANNER),
        Clause::needs(HOST_SERVICES, &BROKEN),
        Clause::needs(DATASTORE, &BROKEN),
        Clause::needs(GREETING, &BROKEN).when(VersionRange::of(Product::Calico)),
        Clause::needs(NEVER, &BROKEN).unless(BANNER),
        Clause::conflicts(NEVER, &BROKEN),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Self);
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(Words(words)) = context.all::<Words>().next() else { return context.report(&BROKEN, "") };
        let Some(access) = context.get::<Datastore>().and_then(|datastore| datastore.access(context)) else { return };
        let Some(path) = context.accept(path!("/etc").join("motd")) else { return };
        context.add_file(File::new(path, Document::Text(format!("{words}, {}", context.host().name()))));
        let container =
            Container::new(name!("banner"), image!("busybox:1")).with_envs(access.env()).with_mounts(access.mounts());
        context.add_container_with(container, |unit| unit.with_description("A banner"));
        context
            .add_drop_in(ServiceUnit::new(unit!("banner.service")).with_env(var!("A"), "b").into_drop_in(name!("own")));
    }

    fn amend_host(&self, context: &mut HostContext<'_>) {
        if let Some(Document::Text(text)) = context.document_mut(&path!("/etc/motd")) {
            text.push('!');
        }
    }
}
