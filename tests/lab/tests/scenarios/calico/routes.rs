//! What a rack's router hears from the nodes.

use std::collections::BTreeMap;
use std::net::IpAddr;

use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::design::{Design, Part, Store};
use super::site::{ROUTERS, Site};

const PODS: Cidr = cidr!("10.244.0.0/16");
const PUBLIC: Cidr = cidr!("198.51.100.0/30");
const EXTERNAL: Cidr = cidr!("203.0.113.0/24");
const PRIVATE: Cidr = cidr!("192.0.2.0/24");

/// Each range that the first router has from BGP, with the communities of each route to it.
fn heard(site: &Site) -> BTreeMap<Cidr, Vec<String>> {
    let text = site.switch.run(["birdc", "show", "route", "all"]);
    let (mut heard, mut range) = (BTreeMap::<_, Vec<String>>::new(), None);
    for line in text.lines() {
        range = line.split(' ').next().and_then(|word| word.parse().ok()).or(range);
        let Some(routes) = range.map(|range| heard.entry(range).or_default()) else { continue };
        if line.contains("Type: BGP") {
            routes.push(String::new());
        } else if let Some(((_, tags), route)) = line.split_once("community:").zip(routes.last_mut()) {
            route.extend(tags.split_whitespace());
        }
    }
    heard.values_mut().for_each(Vec::dedup);
    heard
}

#[test]
fn a_router_hears_what_the_filter_allows_and_a_service_gets_its_address() {
    let Some(mut site) = Site::boot(2, 2) else { return };
    site.start_routers();
    let filter = BgpFilter::new(name!("to-routers"))
        .with_export(FilterRule::reject().within(PRIVATE))
        .with_export(FilterRule::accept().exactly(EXTERNAL));
    let rack = Rack::new(name!("a"), 64512)
        .with_subnet(cidr!("10.0.0.0/24"))
        .with_routers([ROUTERS[0].0.into()], ROUTERS[0].1)
        .with_filter(filter)
        .with_pool(IpPool::new(PODS));
    let bird = Bird::new()
        .without_mesh()
        .advertising_external_ips(EXTERNAL)
        .advertising_external_ips(PRIVATE)
        .with_community_name(community!("64512:100"), name!("pods"))
        .with_communities(PODS, [community!("64512:100")])
        .with_communities(PUBLIC, [community!("64512:200"), community!("64512:7:200")])
        .with_communities(EXTERNAL, [community!("64512:300")]);
    let mut design = Design { bird: Some(bird), pools: Vec::new(), ..Design::daemon_set(Store::Kubernetes, 2) };
    design.extras.extend([
        Part::Rack(rack),
        Part::Services(LoadBalancerPool::new(PUBLIC)),
        Part::Reserved(IpReservation::new(cidr!("198.51.100.0/31")).with_address(ip!("198.51.100.3"))),
    ]);
    site.install(Ansible, &design.plan(&site));

    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": "public"},
        "spec": {"type": "LoadBalancer", "selector": {"host": "n2"}, "ports": [{"port": 80}]},
    });
    site.kubectl(["apply", "--filename=-"]).stdin(service.to_string()).run();
    let address: IpAddr = site.switch.wait_for("the Service's address", || {
        let status: Value = site.get(["service", "public"])["status"].take();
        let address = status["loadBalancer"]["ingress"][0]["ip"].as_str().and_then(|text| text.parse().ok());
        address.ok_or(status.to_string())
    });
    assert_eq!(address, ip!("198.51.100.2"), "the pool's only address that is not reserved");

    // No pod's own address leaves, nor the rejected range. The range that a rule accepts has lost its community.
    let blocks = site.pods().into_iter().map(|pod| (Cidr::containing(pod.addresses[0], 26).unwrap(), "(64512,100)"));
    let ranges = blocks.chain([(PUBLIC, "(64512,200)(64512,7,200)"), (EXTERNAL, "")]);
    let expected: BTreeMap<_, _> = ranges.map(|(range, tags)| (range, vec![tags.to_owned()])).collect();
    site.switch.wait_for("exactly the allowed routes", || {
        let heard = heard(&site);
        if heard == expected { Ok(()) } else { Err(format!("{heard:?}, and not {expected:?}")) }
    });
    site.switch.wait_for("the Service's answer", || {
        site.switch.attempt(["curl", "-fsS", "--connect-timeout", "2", &format!("http://{address}/")]).into_result()
    });
}
