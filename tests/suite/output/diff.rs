//! What a diff says of an operator's everyday changes.

use calico_dsl::output::{Change, Diff, Effect, Tree};
use calico_dsl::prelude::*;

use super::clusters::{Agent, etcd, host, self_hosted, site};
use super::sample::plan;
use super::support::*;
use crate::support::{Sketch, hosts, parts};

const UNIT: &str = "/etc/systemd/system/calico-node.service";
const CNI: &str = "/etc/cni/net.d/10-calico.conflist";
const CALICOCTL: &str = "/etc/calico/calicoctl.cfg";
const RESTART: Effect = Effect::Restarts(unit!("calico-node.service"));

fn diff(old: &Plan, new: &Plan) -> Diff {
    let out = written(old);
    let before = contents(out.path());
    let diff = Tree::new(&out).diff(new).unwrap();
    assert_eq!(contents(out.path()), before);
    diff
}

/// The one change whose subject ends so.
#[track_caller]
fn change<'a>(diff: &'a Diff, subject: &str) -> &'a Change {
    let found: Vec<_> = diff.changes().iter().filter(|change| change.subject().ends_with(subject)).collect();
    assert_eq!(found.len(), 1, "{subject} in {:#?}", outline(diff));
    found[0]
}

fn outline(diff: &Diff) -> Vec<String> {
    let line = |change: &Change| {
        let hosts: Vec<_> = change.hosts().iter().map(|host| host.as_str()).collect();
        let effects: Vec<_> = change.effects().iter().map(Effect::to_string).collect();
        format!("{} [{}] {}", change.subject(), hosts.join(" "), effects.join(", "))
    };
    diff.changes().iter().map(line).collect()
}

#[test]
fn the_same_plan_changes_nothing() {
    let diff = diff(&site(|_| {}), &site(|_| {}));
    assert!(diff.is_empty() && diff.migrations().is_empty() && diff.warnings().is_empty(), "{diff:#?}");
}

#[test]
fn hosts_that_are_added_or_removed_are_shown_once() {
    let (few, more) = (site(|_| {}), site(|knobs| knobs.hosts.extend([host(2), host(21)])));
    let [ready, pull, runc] = ["await-ready", "pull-image", "runc"].map(|name| format!("/etc/calico-dsl/{name}.sh"));
    let expected = |effect| {
        [&ready, &pull, &runc, CALICOCTL, CNI, UNIT, "host"].map(|subject| format!("{subject} [n2 n21] {effect}"))
    };
    let (added, removed) = (diff(&few, &more), diff(&more, &few));
    assert_eq!(outline(&added), expected("harmless"));
    assert_eq!(outline(&removed), expected("needs the host retired"));
    assert_eq!([change(&added, UNIT).old_text(), change(&removed, UNIT).new_text()], [None, None]);
    assert!(change(&added, UNIT).new_text().unwrap().contains("IP=10.0.0.2 "));
}

#[test]
fn a_new_mtu_needs_pods_recreated() {
    let diff = diff(&site(|_| {}), &site(|knobs| knobs.mtu = 9000));
    let mtu = change(&diff, "pod MTU");
    assert_eq!((mtu.old_text(), mtu.new_text()), (Some("1480\n"), Some("8980\n")));
    assert_eq!(mtu.effects(), [Effect::RecreatePods]);
    assert_eq!((change(&diff, CNI).effects(), change(&diff, CNI).hosts().len()), (&[Effect::RecreatePods][..], 10));
    assert_eq!(diff.migrations(), []);
}

#[test]
fn a_replaced_etcd_member_reaches_every_consumer_and_warns_of_the_others() {
    let (old, new) = (site(|_| {}), site(|knobs| knobs.datastore = etcd([11, 12, 14])));
    let diff = diff(&old, &new);
    let controllers = Effect::RestartsPods("Deployment kube-system/calico-kube-controllers".to_owned());
    let consumers = [
        (UNIT, RESTART, 10),
        (CNI, Effect::Harmless, 10),
        (CALICOCTL, Effect::Harmless, 10),
        ("controller.yaml", controllers, 0),
    ];
    for (subject, effect, hosts) in consumers {
        let change = change(&diff, subject);
        assert_eq!((change.effects(), change.hosts().len()), (&[effect][..], hosts), "{subject}");
        assert!(change.old_text().unwrap().contains("10.0.0.13:2379"), "{subject}");
        assert!(change.new_text().unwrap().contains("10.0.0.14:2379"), "{subject}");
    }
    assert_eq!(diff.migrations(), []);
    assert_eq!(codes(diff.warnings()), ["etcd-other-consumers"]);
    assert!(["10.0.0.13", "10.0.0.14"].iter().all(|member| diff.warnings()[0].detail().contains(member)));

    let out = written(&old);
    assert_eq!(new.write(&out).unwrap().warnings(), diff.warnings());
    assert!(!format!("{:?}", contents(out.path())).contains("10.0.0.13:2379"));
}

#[test]
fn hosts_with_settings_of_their_own_still_change_alike() {
    let with_own_as = |members| {
        site(|knobs| {
            knobs.datastore = etcd(members);
            knobs.hosts = (1..=200).map(|number| host(number).with_as_number(65000 + u32::from(number))).collect();
        })
    };
    let diff = diff(&with_own_as([11, 12, 13]), &with_own_as([11, 12, 14]));
    let unit = change(&diff, UNIT);
    assert_eq!(unit.hosts().len(), 200);
    assert!(unit.hosts().is_sorted() && unit.new_text().unwrap().contains("IP=10.0.0.1 "));
}

#[test]
fn hosts_that_change_differently_are_shown_apart() {
    let new = site(|knobs| {
        for (at, number) in [(0, 65001), (1, 65002), (2, 65001)] {
            knobs.hosts[at] = knobs.hosts[at].clone().with_as_number(number);
        }
    });
    let mut units = outline(&diff(&site(|_| {}), &new));
    units.retain(|line| line.starts_with(UNIT));
    assert_eq!(
        units,
        ["n11 n13", "n12"].map(|hosts| format!("{UNIT} [{hosts}] {RESTART}, {}", Effect::ResetsSessions))
    );
}

#[test]
fn moving_a_host_from_docker_to_containerd_restarts_only_its_service() {
    let diff = diff(&site(|knobs| knobs.docker_hosts.extend(knobs.hosts.pop())), &site(|_| {}));
    assert!(diff.changes().iter().all(|change| change.hosts() == [name!("n20")]));
    assert_eq!(change(&diff, UNIT).effects(), [RESTART]);
    assert_eq!(diff.changes().iter().filter(|change| change.effects() != [Effect::Harmless]).count(), 1);
    assert_eq!(change(&diff, "prerequisite docker.service").new_text(), None);
    assert!(change(&diff, "program /usr/bin/calicoctl").new_text().unwrap().contains("ctr"));
}

#[test]
fn a_service_that_is_no_longer_planned_stops_and_a_new_one_starts() {
    let with_unit = site(|knobs| knobs.hosts.truncate(1));
    let without = self_hosted(SelfHosted::default(), 1500);
    assert_eq!(change(&diff(&with_unit, &without), UNIT).effects(), [Effect::Stops(unit!("calico-node.service"))]);
    assert_eq!(change(&diff(&without, &with_unit), UNIT).effects(), [Effect::Starts(unit!("calico-node.service"))]);
}

#[test]
fn a_new_download_or_mode_restarts_the_service_that_it_concerns() {
    let with = |agent| site(|knobs| knobs.agent = Some(agent));
    let diff = diff(&with(Agent::default()), &with(Agent { version: 2, is_private: true }));
    assert_eq!(diff.changes().len(), 2);
    for subject in ["program /opt/agent", "mode and owner of /etc/agent/settings"] {
        assert_eq!(change(&diff, subject).effects(), [Effect::Restarts(unit!("agent.service"))]);
    }
}

#[test]
fn a_manifest_that_is_no_longer_planned_has_its_objects_deleted() {
    let diff = diff(&site(|_| {}), &site(|knobs| knobs.has_policy = false));
    let deleted = Effect::Deletes("Deployment kube-system/calico-kube-controllers".to_owned());
    assert!(change(&diff, "controller.yaml").effects().contains(&deleted) && diff.warnings().is_empty());
    assert_eq!(change(&diff, "controller.yaml").new_text(), None);
}

#[test]
fn a_new_mtu_restarts_a_self_hosted_calico() {
    let diff = diff(&self_hosted(SelfHosted::default(), 1500), &self_hosted(SelfHosted::default(), 9000));
    let effects: Vec<_> = diff.changes().iter().flat_map(Change::effects).collect();
    assert!(effects.contains(&&Effect::RestartsPods("DaemonSet kube-system/calico-node".to_owned())), "{effects:?}");
    assert_eq!(change(&diff, "pod MTU").effects(), [Effect::RecreatePods]);
}

#[test]
fn a_hand_edit_shows_as_what_the_write_would_undo() {
    let plan = plan([1, 2], &[("/a", "ours")], "");
    let out = written(&plan);
    put(&out, "hosts/w2/a", "mine");
    let diff = Tree::new(&out).diff(&plan).unwrap();
    assert_eq!(outline(&diff), ["/a [w2] harmless"]);
    assert_eq!((diff.changes()[0].old_text(), diff.changes()[0].new_text()), (Some("mine"), Some("ours")));
}

#[test]
fn only_a_whole_name_counts_as_a_host_s_own() {
    let outline = |text| outline(&diff(&plan([1, 10], &[("/a", "")], ""), &plan([1, 10], &[("/a", text)], "")));
    assert_eq!(outline("w100 node-@.pem"), ["/a [w1 w10] harmless"]);
    assert_eq!(outline("@0"), ["/a [w1] harmless", "/a [w10] harmless"]);
}

#[test]
fn an_object_that_leaves_a_manifest_is_deleted_alone() {
    let peer = |name| BgpPeer::router(name, ip!("10.0.0.1"), 65000);
    let one = Sketch::bird("3.32").with(peer(name!("a"))).workers(hosts(2));
    let diff = diff(&one.clone().with(peer(name!("no"))).planned(), &one.planned());
    let expected = [Effect::ChangesSessions, Effect::Deletes("BGPPeer no".to_owned())];
    assert_eq!(change(&diff, "calico-bgp.yaml").effects(), expected);
}

#[test]
fn declaring_a_pool_in_place_of_the_default_one_is_a_migration() {
    let bare = Sketch::bird("3.32").workers(hosts(2));
    let to =
        |pool: IpPool<Unencapsulated>| codes(diff(&bare.planned(), &bare.clone().with(pool).planned()).migrations());
    assert_eq!(to(IpPool::new(cidr!("10.244.0.0/16"))), ["migration-pool-range"]);
    assert!(to(IpPool::new(cidr!("192.168.0.0/16")).with_name(name!("default-ipv4-ippool"))).is_empty());
}

#[test]
fn more_replicas_restart_no_pod() {
    let with = |replicas| Sketch::hosted("3.32").with(Bird::new()).with(Typha::new().with_replicas(replicas)).planned();
    assert_eq!(change(&diff(&with(1), &with(2)), "typha.yaml").effects(), [Effect::Harmless]);
}

#[test]
fn another_runtime_for_the_kubelet_needs_pods_recreated() {
    let plans = [parts![Docker::new(), Kubelet::new()], parts![Containerd::new(), Kubelet::new()]]
        .map(|role| Sketch::new("3.32").role(role, hosts(1)).planned());
    assert!(change(&diff(&plans[0], &plans[1]), "kubelet-config.yaml").effects().contains(&Effect::RecreatePods));
}
