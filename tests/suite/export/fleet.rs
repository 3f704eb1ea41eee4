//! Hosts that are alike share their steps, and each gets its own files.

use calico_dsl::model::{Document, File};
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl::value::Mode;
use serde_json::{Value, json};

use super::support::{Export, Extra, Site, Worker, assert_in_order, site, worker, workers};

#[test]
fn an_engine_is_read_as_it_is_written() {
    let names: Vec<_> = Engine::ALL.iter().map(Engine::to_string).collect();
    assert_eq!(names, ["salt", "ansible", "cloud-init", "ignition", "kustomize", "helm"]);
    assert_eq!("Cloud-Init".parse(), Ok(Engine::CloudInit));
    assert!("puppet".parse::<Engine>().unwrap_err().to_string().contains("`salt`"));
}

#[test]
fn what_an_engine_reads_for_one_host_does_not_grow_with_the_fleet() {
    let large = Site { workers: worker().on(workers(60)), ..site() };
    for (engine, paths) in [
        (Engine::Salt, ["calico_dsl/rollout.sls", "calico_dsl/hosts/w1/host.json"]),
        (Engine::Ansible, ["site.yml", "files/w1/host.json"]),
    ] {
        let exports = [&large, &site()].map(|it| Export::new(it, engine));
        paths.iter().for_each(|path| assert_eq!(exports[0].text(path), exports[1].text(path)));
    }
}

#[test]
fn hosts_are_targeted_by_their_inventory_names() {
    let hosts = [
        Host::new(name!("w1"), ip!("10.0.1.1")).with_domain(name!("example.com")),
        Host::new(name!("w2"), ip!("10.0.1.2")).with_inventory_name("Rack_2"),
    ];
    let site = Site { workers: worker().on(hosts), ..site() };
    let (salt, ansible) = (Export::new(&site, Engine::Salt), Export::new(&site, Engine::Ansible));

    let top: Value = serde_json::from_str(salt.text("top.sls").strip_prefix("#!json\n").unwrap()).unwrap();
    assert_eq!(top["base"], json!({ "cp1,cp2,w1,Rack_2": [{ "match": "list" }, "calico_dsl.alone"] }));
    let fleet = ansible.json("fleet.json");
    assert_eq!([&fleet["appliers"], &fleet["groups"][1]["hosts"]], [&json!(["cp1", "cp2"]), &json!(["w1", "Rack_2"])]);

    for host in site.plan().unwrap().render() {
        let name = host.host().inventory_name();
        assert_eq!(salt.json(&format!("calico_dsl/hosts/{name}/host.json"))["steps"], json!(ansible.steps(name)));
        host.files()
            .for_each(|(path, text)| assert_eq!(ansible.step(name, "write", Some(path.as_str()))["text"], text));
    }
}

#[test]
fn a_host_takes_its_steps_in_order() {
    let export = Export::new(&site(), Engine::Ansible);
    let order = [
        "Start containerd.service",
        "Copy /opt/cni/bin/calico out of",
        "Record",
        "Create /opt/cni/bin",
        "Install /opt/cni/bin/calico",
        "Write /etc/cni/net.d/10-calico.conflist",
        "Write /etc/systemd/system/calico-node.service",
        "Pull quay.io/calico/node",
        "Stop calico-node.service",
        "Retire",
        "Reload",
        "Start calico-node.service",
        "Note the start",
        "Wait until Calico is as ready",
    ];
    let titles = Vec::from_iter(export.steps("w1").iter().map(|step| step["title"].as_str().unwrap().to_owned()));
    assert_in_order(&titles, &order);
}

#[test]
fn a_stamp_changes_only_with_what_its_service_reads() {
    let stamp = |role: Worker| {
        let export = Export::new(&Site { workers: role.on(workers(3)), ..site() }, Engine::Ansible);
        export.step("w1", "compare", Some("/var/lib/calico-dsl/started-calico-node.service"))
    };
    let first = stamp(worker());
    assert_eq!(stamp(Worker { cni: Cni::default().with_log_level(LogLevel::Debug), ..worker() }), first);
    assert_ne!(stamp(Worker { node: CalicoNode::default().with_log_level(LogLevel::Debug), ..worker() }), first);
}

#[test]
fn a_program_that_something_else_now_installs_is_not_retired() {
    let cni = Cni::default().with_sources(BinarySource::present(), BinarySource::default());
    let export = Export::new(&Site { workers: Worker { cni, ..worker() }.on(workers(1)), ..site() }, Engine::Ansible);
    let record = export.record("w1");
    assert_eq!(record["present"], json!(["/opt/cni/bin/calico"]));
    let files = record["files"].as_array().unwrap();
    assert!(files.contains(&json!("/opt/cni/bin/calico-ipam")) && !files.contains(&json!("/opt/cni/bin/calico")));
}

#[test]
fn what_the_daemon_set_installs_is_not_retired() {
    let (plan, out) =
        (crate::support::Sketch::hosted("3.32").with(Bird::new()).planned(), tempfile::tempdir().unwrap());
    let export = Export { report: plan.export(Engine::Ansible, &out).unwrap(), directory: out };
    let present = export.record("w1")["present"].as_array().unwrap().clone();
    assert!(
        present.contains(&json!("/etc/cni/net.d/10-calico.conflist"))
            && present.contains(&json!("/opt/cni/bin/calico"))
    );
    assert!(!present.contains(&json!("/etc/cni/net.d/10-calico.conf")), "a leftover would hide the DaemonSet's file");
}

#[test]
fn a_private_file_is_private_in_the_export() {
    use std::os::unix::fs::PermissionsExt;

    let extra = Extra(|context| {
        context.add_file(File::new(path!("/etc/private"), Document::Text("a".into())).with_mode(Mode::PRIVATE));
    });
    let site = Site { workers: Worker { extra: Some(extra), ..worker() }.on(workers(1)), ..site() };
    let copies = ["calico_dsl/hosts/w1/host.json", "files/w1/host.json", "w1.yaml", "w1.ign"];
    for (&engine, copy) in crate::support::HOST_ENGINES.iter().zip(copies) {
        let export = Export::new(&site, engine);
        assert_eq!(export.directory.path().join(copy).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn the_first_boot_unit_is_one_that_systemd_before_244_restarts() {
    let data: Value = serde_saphyr::from_str(&Export::new(&site(), Engine::CloudInit).text("w1.yaml")).unwrap();
    let unit = data["write_files"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    assert!(unit.contains("Restart=on-failure") && !unit.contains("Type=oneshot"), "{unit}");
}

#[test]
fn exporting_again_writes_nothing_and_drops_a_host_that_has_left() {
    for (&engine, departed) in
        crate::support::HOST_ENGINES.iter().zip(["calico_dsl/hosts/w3", "files/w3", "w3.yaml", "w3.ign"])
    {
        let Export { directory, .. } = Export::new(&site(), engine);
        let again = site().plan().unwrap().export(engine, directory.path()).unwrap();
        assert_eq!((again.written(), again.removed()), (0, 0));

        assert!(directory.path().join(departed).exists());
        let smaller = Site { workers: worker().on(workers(2)), ..site() };
        smaller.plan().unwrap().export(engine, directory.path()).unwrap();
        assert!(!directory.path().join(departed).exists());
    }
}
