//! Applies random policy, tries every connection among two hosts, three pods, their Services and a stranger, and asks `reach` the same.

use std::net::IpAddr;
use std::ops::Range;
use std::thread;
use std::time::Duration;

use calico_dsl::calico::policy::{Answer, Port, Verdict};
use calico_dsl::live::Live;
use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::probes::{Place, Probe};
use super::{services, sets};
use crate::calico::design::{Design, Part, Store};
use crate::calico::site::{Site, addresses, announce};

/// The first and the fourth are among Felix's failsafes. The switch has a server of its own on 8080.
const PORTS: [Port; 5] = [Port::tcp(22), Port::tcp(5432), Port::tcp(8081), Port::udp(53), Port::udp(5000)];

const IPV4: Cidr = cidr!("10.244.0.0/16");
const IPV6: Cidr = cidr!("fd00:10:244::/56");

fn is_calicos(object: &Value) -> bool {
    object["apiVersion"] == "projectcalico.org/v3"
}

fn write<'a>(site: &Site, verb: &str, objects: impl Iterator<Item = &'a Value>) {
    let (calico, kubernetes): (Vec<_>, Vec<_>) = objects.partition(|object| is_calicos(object));
    site.calicoctl([verb, "--filename=-"]).stdin(json!(calico).to_string()).run();
    if !kubernetes.is_empty() {
        site.kubectl([verb, "--filename=-"])
            .stdin(json!({ "apiVersion": "v1", "kind": "List", "items": kubernetes }).to_string())
            .run();
    }
}

/// The answers that what happens now contradicts.
fn contradicted<'a>(probes: &[Probe<'_>], answers: &'a [Vec<(Place, Answer)>]) -> Vec<&'a Answer> {
    let wrong = |(probe, answers): (&Probe<'_>, &'a Vec<(Place, Answer)>)| {
        let open = probe.reaches(&Vec::from_iter(answers.iter().map(|(place, _)| *place)));
        let is_wrong = |(place, answer): &&(Place, Answer)| {
            answer.verdict() == if open.contains(place) { Verdict::Deny } else { Verdict::Allow }
        };
        Vec::from_iter(answers.iter().filter(is_wrong).map(|(_, answer)| answer))
    };
    thread::scope(|scope| {
        let all: Vec<_> = probes.iter().zip(answers).map(|pair| scope.spawn(move || wrong(pair))).collect();
        all.into_iter().flat_map(|each| each.join().unwrap()).collect()
    })
}

fn compare(pools: [Part; 2], seeds: Range<u64>) {
    let Some(site) = Site::boot(2, 2) else { return };
    // A unit reaches the API server directly, on a failsafe port, and so hears of every set whatever that cuts.
    let mut design = Design { pools: pools.into(), ..Design::units(Store::Kubernetes, 2) };
    for (number, machine) in (1..).zip(&mut design.machines) {
        machine.host = machine.host.clone().with_address(addresses(number)[1]).with_subnet(cidr!("fd00::/64"));
    }
    site.roll_out(Ansible, &design.plan(&site));
    for (namespace, team) in [("shop", "team=a"), ("ops", "team=b")] {
        site.kubectl(["create", "namespace", namespace]).run();
        site.kubectl(["label", "namespace", namespace, team]).run();
    }
    let pod = |number, namespace, name| Probe::pod(&site, number, namespace, name, json!({ "app": name }));
    let probes = [
        pod(1, "shop", "web"),
        pod(2, "shop", "db"),
        pod(2, "ops", "mon"),
        Probe::host(&site, 1),
        Probe::host(&site, 2),
        Probe::switch(&site),
    ];
    for probe in &probes {
        let has_sshd = site.hosts.iter().any(|host| host.name() == probe.name);
        probe.serve(&PORTS[usize::from(has_sshd)..]);
    }
    for (pod, number) in probes.iter().zip([1, 2, 2]) {
        for (address, via) in pod.addresses.iter().zip(addresses(number)) {
            site.switch.run(["ip", "route", "add", &address.to_string(), "via", &via.to_string()]);
        }
    }
    let (fronts, plan) = (services::create(&site), design.plan(&site));
    site.host(1).wait_for("the Services", || {
        (probes[3].reaches(&fronts).len() == fronts.len()).then_some(()).ok_or("some are closed")
    });
    site.assert_is_clean(&plan);
    // Without the Nodes, the tunnels' addresses are not known. Without Endpoints, the Services' selectors count.
    let some =
        site.kubectl(["get", "pods,namespaces,serviceaccounts,services", "--all-namespaces", "--output=json"]).run();
    let dumps = [some, site.dump()].map(|dump| dump + &services::proxy_settings().to_string());

    let (mut counts, mut of_services, mut faults) = ([0; 3], [0; 3], Vec::new());
    for seed in seeds.clone() {
        let objects = [sets::random(seed), services::cluster_policies(seed)].concat();
        // Many of these cut a lifeline, so no plan could state them.
        let dump = objects.iter().fold(dumps[seed as usize % 2].clone(), |dump, object| dump + &object.to_string());
        let live = Live::from_text("dump.json", &dump).unwrap();
        let network = plan.reachability_in(&live).unwrap();
        let ask = |from: &Probe<'_>| {
            let targets = probes.iter().filter(|to| from.name != "outside" || to.name != from.name);
            let pairs = targets.flat_map(|to| from.addresses.iter().zip(&to.addresses));
            let answer = |((from, to), port): ((&IpAddr, &IpAddr), Port)| {
                ((*to, port), network.reach(&from.to_string(), &to.to_string(), port).unwrap())
            };
            let through = fronts.iter().map(|(to, port)| ((&from.addresses[0], to), *port));
            Vec::from_iter(pairs.flat_map(|pair| PORTS.map(|port| (pair, port))).chain(through).map(answer))
        };
        let answers: Vec<_> = probes.iter().map(ask).collect();
        answers.iter().flatten().for_each(|(_, answer)| counts[answer.verdict() as usize] += 1);
        let through = answers.iter().flatten().filter(|(place, _)| fronts.contains(place));
        through.for_each(|(_, answer)| of_services[answer.verdict() as usize] += 1);

        write(&site, "apply", objects.iter());
        // Felix may be slow, and a busy machine may lose an answer. Only what is wrong every time counts.
        thread::sleep(Duration::from_secs(3));
        let mut wrong = contradicted(&probes, &answers);
        for _ in 0..4 {
            if !wrong.is_empty() {
                thread::sleep(Duration::from_secs(2));
                let again = contradicted(&probes, &answers);
                wrong.retain(|answer| again.contains(answer));
            }
        }
        if !wrong.is_empty() {
            let lines: Vec<_> = wrong.iter().take(8).map(ToString::to_string).collect();
            faults.push(format!("{} wrong for {}\n{}", wrong.len(), json!(objects), lines.join("\n")));
        }
        write(&site, "delete", objects.iter().rev());
    }
    let [allowed, denied, unknown] = counts;
    announce(format_args!(
        "{} sets: {allowed} allowed, {denied} denied, {unknown} unknown, of which {of_services:?} through Services; {} sets have a wrong verdict",
        seeds.count(),
        faults.len()
    ));
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let all = allowed + denied + unknown;
    assert!(
        allowed * 5 > all && denied * 5 > all && unknown * 100 < all,
        "too few verdicts of one kind for a comparison"
    );
}

#[test]
fn reach_agrees_with_calico_on_vxlan_for_ipv4_and_no_tunnel_for_ipv6() {
    compare([Part::Vxlan(IpPool::new(IPV4)), Part::Routed(IpPool::new(IPV6))], 0..30);
}

#[test]
fn reach_agrees_with_calico_on_no_tunnel_for_ipv4_and_vxlan_for_ipv6() {
    compare([Part::Routed(IpPool::new(IPV4)), Part::Vxlan(IpPool::new(IPV6).with_nat(true))], 100..130);
}
