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
fn states_and_tasks_do_not_grow_with_the_hosts() {
    let large = Site { workers: worker().on(workers(60)), ..site() };
    for (engine, path) in [(Engine::Salt, "calico_dsl/groups/worker.sls"), (Engine::Ansible, "tasks/group-worker.yml")]
    {
        let export = Export::new(&large, engine);
        assert_eq!(export.text(path), Export::new(&site(), engine).text(path));
        assert!(!export.directory.path().join(path.replace("worker", "worker-2")).exists());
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
    let target = |group| json!([{ "match": "list" }, format!("calico_dsl.groups.{group}")]);
    assert_eq!(
        top["base"],
        json!({ "cp1": target("master-applier"), "cp2": target("master"), "w1,Rack_2": target("worker") })
    );
    let play = ansible.list("site.yml").into_iter().find(|play| play["name"] == "Roll out to worker").unwrap();
    assert_eq!(play["hosts"], json!(["w1", "Rack_2"]));

    for host in site.plan().unwrap().render() {
        for (path, text) in host.files() {
            let name = host.host().inventory_name();
            assert_eq!(salt.text(&format!("calico_dsl/hosts/{name}/root{path}")), text);
            assert_eq!(ansible.text(&format!("files/{name}/root{path}")), text);
        }
    }
}

#[test]
fn a_host_takes_its_steps_in_order_through_built_in_modules() {
    let export = Export::new(&site(), Engine::Ansible);
    let order = [
        "Start containerd.service",
        "Copy /opt/cni/bin/calico out of",
        "Record",
        "Create /opt/cni/bin",
        "Install /opt/cni/bin/calico",
        "Write /etc/cni/net.d/10-calico.conflist",
        "Have the runtime read /etc/cni/net.d/10-calico.conflist",
        "Write /etc/systemd/system/calico-node.service",
        "Pull quay.io/calico/node",
        "Stop calico-node.service",
        "Retire",
        "Reload",
        "Start calico-node.service",
        "Note the start",
        "Wait until Calico is as ready",
    ];
    assert_in_order(&export.names("tasks/group-worker.yml"), &order);
    for task in export.list("tasks/group-worker.yml") {
        let modules: Vec<_> = task.as_object().unwrap().keys().filter(|key| key.contains('.')).collect();
        assert!(
            matches!(modules[..], [module] if module.starts_with("ansible.builtin.") && !module.ends_with("shell"))
        );
    }
}

#[test]
fn a_stamp_changes_only_with_what_its_service_reads() {
    let stamp = |role: Worker| {
        let export = Export::new(&Site { workers: role.on(workers(3)), ..site() }, Engine::Ansible);
        export.text("files/w1/root/var/lib/calico-dsl/started-calico-node.service")
    };
    let first = stamp(worker());
    assert_eq!(stamp(Worker { cni: Cni::default().with_log_level(LogLevel::Debug), ..worker() }), first);
    assert_ne!(stamp(Worker { node: CalicoNode::default().with_log_level(LogLevel::Debug), ..worker() }), first);
}

#[test]
fn a_program_that_something_else_now_installs_is_not_retired() {
    let cni = Cni::default().with_sources(BinarySource::present(), BinarySource::default());
    let export = Export::new(&Site { workers: Worker { cni, ..worker() }.on(workers(1)), ..site() }, Engine::Ansible);
    let record: Value = serde_json::from_str(&export.text("files/w1/record.json")).unwrap();
    assert_eq!(record["present"], json!(["/opt/cni/bin/calico"]));
    let files = record["files"].as_array().unwrap();
    assert!(files.contains(&json!("/opt/cni/bin/calico-ipam")) && !files.contains(&json!("/opt/cni/bin/calico")));
}

#[test]
fn what_the_daemon_set_installs_is_not_retired() {
    let (plan, out) =
        (crate::support::Sketch::hosted("3.32").with(Bird::new()).planned(), tempfile::tempdir().unwrap());
    plan.export(Engine::Ansible, &out).unwrap();
    let record = std::fs::read(out.path().join("files/w1/record.json")).unwrap();
    let present = serde_json::from_slice::<Value>(&record).unwrap()["present"].as_array().unwrap().clone();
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
    let copies = ["calico_dsl/hosts/w1/root/etc/private", "files/w1/root/etc/private", "w1.yaml", "w1.ign"];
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
