//! All enforced policies in the order in which Felix reads them, with each selector and each list of ranges once.
//!
//! Selectors are combined as `libcalico-go/lib/backend/syncersv1/updateprocessors` combines them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use super::index::Index;
use super::labels::{ACCOUNT, NAMESPACE, OF_ACCOUNT, OF_NAMESPACE};
use super::objects::{Body, Item, KUBERNETES_POLICY, PolicyObjects};
use super::ranges::Ranges;
use crate::calico::kinds::cluster_policy::ClusterPolicySpec;
use crate::calico::kinds::policy::{Direction, PolicySpec, TierAction, TierSpec, stated};
use crate::calico::kinds::policy_rule::{Action, Entity, Icmp, PortSpec, Protocol, RuleSpec, ServiceName, list};
use crate::calico::release::Feature;
use crate::value::selector::Expression;
use crate::value::{Cidr, Family, Version};

/// The namespace and the label of the cluster's DNS pods, and the name of their Service.
pub(crate) const DNS: (&str, (&str, &str)) = ("kube-system", ("k8s-app", "kube-dns"));
pub(crate) const DNS_PORTS: [(&str, u8, u16); 3] =
    [("dns", Protocol::UDP, 53), ("dns-tcp", Protocol::TCP, 53), ("metrics", Protocol::TCP, 9153)];

/// Where on a packet's way a policy is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    Untracked,
    BeforeDnat,
    Forward,
    Normal,
}

pub(crate) struct Tier {
    pub name: String,
    pub denies: bool,
}

pub(crate) struct Policy {
    pub item: Arc<Item>,
    pub tier: usize,
    pub selector: usize,
    pub stages: &'static [Stage],
    /// By direction. `None` where the policy does not apply.
    pub rules: [Option<Vec<Rule>>; 2],
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Rule {
    /// Its place in the object's list.
    pub place: usize,
    pub action: Action,
    /// Whether it has conditions that are not known, so that it never matches for certain.
    pub is_vague: bool,
    pub families: [bool; 2],
    pub protocols: [Option<u8>; 2],
    /// What must match, and what must not.
    pub icmp: [Option<Icmp>; 2],
    /// The source and the destination.
    pub sides: [Side; 2],
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Side {
    /// Places in [`Ruleset::selectors`] and [`Ruleset::ranges`].
    pub selector: Option<usize>,
    pub not_selector: Option<usize>,
    pub ranges: Option<usize>,
    pub not_ranges: Option<usize>,
    pub ports: Vec<PortSpec>,
    pub not_ports: Vec<PortSpec>,
    /// The protocols and ports of a Service that is the destination.
    pub service_ports: Option<Vec<(u8, u16)>>,
}

/// Values of which each is kept once.
pub(crate) struct Table<T> {
    pub all: Vec<T>,
    places: HashMap<T, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { all: Vec::new(), places: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    pub fn place(&mut self, value: T) -> usize {
        *self.places.entry(value).or_insert_with_key(|value| {
            self.all.push(value.clone());
            self.all.len() - 1
        })
    }
}

/// What rules mean that does not follow from the objects.
pub(crate) struct Platform {
    pub version: Version,
    pub is_on_kubernetes: bool,
    /// Whether Kubernetes' policies reach Felix.
    pub has_kubernetes_policy: bool,
    /// The API servers' addresses, if they are known, and their port.
    pub api_servers: (Vec<Cidr>, u16),
}

#[derive(Default)]
pub(crate) struct Ruleset {
    pub selectors: Table<Expression>,
    pub ranges: Table<Ranges>,
    pub tiers: Vec<Tier>,
    /// The policies in order, and then the profiles, which have no stage.
    pub policies: Vec<Policy>,
    pub(super) index: Index,
}

fn has(key: &str) -> Expression {
    Expression::Has(key.to_owned())
}

fn both(a: Option<Expression>, b: Option<Expression>) -> Option<Expression> {
    a.into_iter().chain(b).reduce(Expression::and)
}

/// What a policy applies to.
pub(crate) fn subject_of(namespace: &str, spec: &PolicySpec) -> Expression {
    let mut selector = stated(&spec.selector).map(|selector| selector.expression(""));
    let accounts = stated(&spec.service_account_selector).map(|selector| selector.expression(OF_ACCOUNT));
    if !namespace.is_empty() {
        return both(Some(Expression::one_of(NAMESPACE, [namespace])), both(selector, accounts)).unwrap_or_default();
    }
    let namespaces = stated(&spec.namespace_selector).map(|selector| selector.expression(OF_NAMESPACE));
    for (more, key) in [(namespaces, NAMESPACE), (accounts, ACCOUNT)].into_iter().filter(|(more, _)| more.is_some()) {
        selector = both(selector, more).map(|whole| whole.replace(&Expression::All, &has(key)));
    }
    selector.unwrap_or_default()
}

/// The endpoints and sets whose addresses one side of a rule matches, and those whose addresses it must not.
fn peers_of(namespace: &str, entity: &Entity) -> [Option<Expression>; 2] {
    let accounts = entity.service_accounts.as_ref().and_then(|accounts| {
        let names = accounts.names.clone().filter(|names| !names.is_empty());
        let labels = stated(&accounts.selector).map(|selector| selector.expression(OF_ACCOUNT));
        both(labels, names.map(|names| Expression::one_of(ACCOUNT, names)))
    });
    let selected = both(accounts, stated(&entity.selector).map(|selector| selector.expression("")));
    let excluded = stated(&entity.not_selector).map(|selector| selector.expression(""));
    let namespaces = match stated(&entity.namespace_selector).map(|selector| selector.expression(OF_NAMESPACE)) {
        Some(it) => {
            Some(it.replace(&Expression::All, &has(NAMESPACE)).replace(&Expression::Global, &has(NAMESPACE).negated()))
        }
        None if namespace.is_empty() || (selected.is_none() && excluded.is_none()) => None,
        None => Some(Expression::one_of(NAMESPACE, [namespace])),
    };
    match both(namespaces, selected) {
        None => [None, excluded],
        selected => [both(selected, excluded.map(Expression::negated)), None],
    }
}

/// Felix's own validation refuses such a policy, and then it counts as absent.
fn is_discarded(spec: &PolicySpec) -> bool {
    let is_number = |port: &PortSpec| matches!(port, PortSpec::Range(..));
    let mut rules = Direction::BOTH.into_iter().flat_map(|direction| spec.rules(direction));
    rules.any(|rule| rule.protocol.is_none() && rule.entities().iter().any(|it| it.all_ports().any(is_number)))
}

/// What policies of one order are sorted by (`felix/calc/policy_sorter.go`).
fn tie_breaker(platform: &Platform, item: &Item, spec: &PolicySpec) -> String {
    let (key, is_kubernetes) = (&item.key, item.key.kind == KUBERNETES_POLICY);
    let copied = format!("knp.default.{}", key.name);
    if Feature::FREE_POLICY_NAMES.is_in(platform.version) {
        let is_copied = is_kubernetes && !platform.is_on_kubernetes;
        let (name, kind) = if is_copied { (&copied, "NetworkPolicy") } else { (&item.name, key.kind) };
        let prefix = if kind == ClusterPolicySpec::NAME { "Kubernetes" } else { "" };
        return format!("{name}/{}/{prefix}{kind}", key.namespace);
    }
    let stored = match spec.tier() {
        _ if is_kubernetes => copied,
        tier if key.kind == ClusterPolicySpec::ADMIN => format!("kanp.{tier}.{}", key.name),
        tier if key.kind == ClusterPolicySpec::BASELINE => format!("kbanp.{tier}.{}", key.name),
        TierSpec::DEFAULT => format!("default.{}", key.name),
        _ => key.name.clone(),
    };
    if key.namespace.is_empty() { stored } else { format!("{}/{stored}", key.namespace) }
}

impl Ruleset {
    pub fn new(policy_objects: &PolicyObjects, platform: &Platform) -> Self {
        let mut ruleset = Self::default();
        let mut orders: HashMap<&str, _> = TierSpec::BUILT_IN
            .iter()
            .filter(|(.., releases)| releases.is_in(platform.version))
            .map(|(name, order, action, _)| (*name, (*order, *action)))
            .collect();
        let (mut policies, mut profiles) = (Vec::new(), Vec::new());
        for item in policy_objects.items() {
            let is_read =
                || platform.is_on_kubernetes && ClusterPolicySpec::is_enforced(item.key.kind, platform.version);
            match &item.body {
                _ if ClusterPolicySpec::KINDS.contains(&item.key.kind) && !is_read() => {}
                Body::Tier(TierSpec { order, default_action }) => {
                    let order = order.as_ref().and_then(|it| it.as_f64()).unwrap_or(TierSpec::DEFAULT_ORDER);
                    orders.insert(&item.name, (order, default_action.unwrap_or(TierAction::Deny)));
                }
                Body::Policy(..) if item.key.kind == KUBERNETES_POLICY && !platform.has_kubernetes_policy => {}
                Body::Policy(spec, _) if !is_discarded(spec) => policies.push((item, &**spec)),
                Body::Profile(spec, _) => profiles.push((item, &**spec)),
                Body::Unreadable => ruleset.add_unreadable(item),
                _ => {}
            }
        }
        // Felix reads a tier that it does not know last, and denies at its end.
        let tier_of = |spec: &PolicySpec| orders.get(spec.tier()).copied().unwrap_or((f64::INFINITY, TierAction::Deny));
        let order_of = |spec: &PolicySpec| spec.order.as_ref().and_then(|it| it.as_f64()).unwrap_or(f64::INFINITY);
        policies.sort_by_cached_key(|(item, spec)| tie_breaker(platform, item, spec));
        policies.sort_by(|(_, a), (_, b)| {
            let by_tier = tier_of(a).0.total_cmp(&tier_of(b).0).then(a.tier().cmp(b.tier()));
            by_tier.then(order_of(a).total_cmp(&order_of(b)))
        });
        for (item, spec) in policies {
            if ruleset.tiers.last().is_none_or(|tier| tier.name != spec.tier()) {
                ruleset.tiers.push(Tier { name: spec.tier().to_owned(), denies: tier_of(spec).1 == TierAction::Deny });
            }
            let stages: &[_] = match (spec.do_not_track, spec.pre_dnat, spec.apply_on_forward) {
                (Some(true), ..) => &[Stage::Untracked],
                (_, Some(true), _) => &[Stage::BeforeDnat],
                (.., Some(true)) => &[Stage::Forward, Stage::Normal],
                _ => &[Stage::Normal],
            };
            ruleset.add(policy_objects, platform, item, spec, stages);
        }
        profiles.into_iter().for_each(|(item, spec)| ruleset.add(policy_objects, platform, item, spec, &[]));
        Self { index: Index::new(&ruleset.selectors.all, ruleset.policies.iter().map(|it| it.selector)), ..ruleset }
    }

    /// It stands before all others, and may decide either way.
    fn add_unreadable(&mut self, item: &Arc<Item>) {
        let selector = match item.key.kind {
            "NetworkPolicy" | KUBERNETES_POLICY => Expression::one_of(NAMESPACE, [&item.key.namespace]),
            kind if ClusterPolicySpec::KINDS.contains(&kind) => has(NAMESPACE),
            _ => Expression::All,
        };
        let (families, protocols, icmp, sides) = ([true; 2], [None; 2], [None; 2], Default::default());
        let allow = Rule { place: 0, action: Action::Allow, is_vague: true, families, protocols, icmp, sides };
        let rules = Some(vec![Rule { action: Action::Deny, ..allow.clone() }, allow]);
        self.tiers = vec![Tier { name: String::new(), denies: false }];
        let (item, selector) = (item.clone(), self.selectors.place(selector));
        self.policies.push(Policy { item, tier: 0, selector, stages: &[Stage::Normal], rules: [rules.clone(), rules] });
    }

    fn add(
        &mut self,
        policy_objects: &PolicyObjects,
        platform: &Platform,
        item: &Arc<Item>,
        spec: &PolicySpec,
        stages: &'static [Stage],
    ) {
        let rules = Direction::BOTH.map(|direction| {
            let rule = |(at, rule)| {
                let place =
                    if let Body::Policy(_, Some(places)) = &item.body { places[direction as usize][at] } else { at };
                self.rule(policy_objects, platform, &item.key.namespace, rule, place)
            };
            spec.governs(direction).then(|| spec.rules(direction).iter().enumerate().map(rule).collect())
        });
        let selector = self.selectors.place(subject_of(&item.key.namespace, spec));
        self.policies.push(Policy {
            item: item.clone(),
            tier: self.tiers.len().saturating_sub(1),
            selector,
            stages,
            rules,
        });
    }

    fn rule(
        &mut self,
        policy_objects: &PolicyObjects,
        platform: &Platform,
        namespace: &str,
        spec: &RuleSpec,
        place: usize,
    ) -> Rule {
        let mut is_vague = false;
        let mut sides = spec.entities().map(|entity| match &entity.services {
            Some(service) => self.service(policy_objects, platform, service).unwrap_or_else(|| {
                is_vague = true;
                Side::default()
            }),
            None => self.side(namespace, entity),
        });
        // A Service that is the source stands for addresses alone.
        sides[0].service_ports = None;
        sides[0].ports = list(&spec.entities()[0].ports).to_vec();
        sides[0].not_ports = list(&spec.entities()[0].not_ports).to_vec();
        Rule {
            place,
            action: spec.action,
            is_vague,
            families: Family::BOTH.map(|family| spec.holds_for(family)),
            protocols: [spec.protocol, spec.not_protocol].map(|protocol| protocol.map(|it| it.number)),
            icmp: [spec.icmp, spec.not_icmp],
            sides,
        }
    }

    fn side(&mut self, namespace: &str, entity: &Entity) -> Side {
        let [selector, not_selector] = peers_of(namespace, entity).map(|it| it.map(|it| self.selectors.place(it)));
        let [ranges, not_ranges] = [&entity.nets, &entity.not_nets]
            .map(|nets| (!list(nets).is_empty()).then(|| self.ranges.place(list(nets).iter().copied().collect())));
        let [ports, not_ports] = [&entity.ports, &entity.not_ports].map(|ports| list(ports).to_vec());
        Side { selector, not_selector, ranges, not_ranges, ports, not_ports, service_ports: None }
    }

    /// `None` if the Service's endpoints are not known.
    fn service(&mut self, policy_objects: &PolicyObjects, platform: &Platform, service: &ServiceName) -> Option<Side> {
        let [namespace, name] = [&service.namespace, &service.name].map(|text| text.as_deref().unwrap_or_default());
        let (dns_namespace, (dns_key, dns_name)) = DNS;
        let (addresses, ports) = match policy_objects.get("Endpoints", namespace, name).map(|item| &item.body) {
            // Felix watches Services only on the Kubernetes datastore, and fills in no namespace.
            _ if !platform.is_on_kubernetes || namespace.is_empty() => (Vec::new(), Vec::new()),
            _ if (namespace, name) == (dns_namespace, dns_name) => {
                let pods = Expression::one_of(NAMESPACE, [namespace]).and(Expression::one_of(dns_key, [name]));
                let service_ports = Some(DNS_PORTS.map(|(_, protocol, port)| (protocol, port)).into());
                return Some(Side { selector: Some(self.selectors.place(pods)), service_ports, ..Side::default() });
            }
            // Felix takes those that are not ready too (`felix/serviceindex/serviceindex.go`).
            Some(Body::Backends(subsets)) => {
                let all = subsets.iter().flat_map(|it| list(&it.addresses).iter().chain(list(&it.not_ready_addresses)));
                let ports = subsets.iter().flat_map(|it| list(&it.ports)).map(|port| (port.protocol(), port.port));
                (all.map(|it| Cidr::single(it.ip)).collect(), ports.collect())
            }
            _ if (namespace, name) == ("default", "kubernetes") && !platform.api_servers.0.is_empty() => {
                (platform.api_servers.0.clone(), vec![(Protocol::TCP, platform.api_servers.1)])
            }
            _ => return None,
        };
        let ranges = Some(self.ranges.place(addresses.iter().copied().collect()));
        Some(Side { ranges, service_ports: Some(ports), ..Side::default() })
    }

    /// The place among the policies of the profile with that name.
    pub fn profile(&self, name: &str) -> Option<usize> {
        let mut profiles = self.policies.iter().enumerate().rev().take_while(|(_, policy)| policy.stages.is_empty());
        profiles.find(|(_, profile)| profile.item.name == name).map(|(at, _)| at)
    }
}
