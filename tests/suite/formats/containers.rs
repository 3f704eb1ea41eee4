//! One container under each launcher, and in a pod.

use calico_dsl::format::container::{Container, EnvValue, Launcher, rkt::Rkt};
use calico_dsl::format::kubernetes::{PodContainer, Probe, Workload};
use calico_dsl::format::systemd::{Phase, ServiceUnit};
use calico_dsl::format::{Argument, Command};
use calico_dsl::prelude::*;
use calico_dsl::value::Version;
use serde_json::{Value, json};

fn container() -> Container {
    Container::new(name!("app"), image!("example/app:1"))
}

fn run(launcher: Launcher, container: &Container) -> String {
    launcher.run(container).unwrap().argv().unwrap()[2..].join(" ")
}

fn pod(container: impl Into<PodContainer>, pod: PodSettings) -> Result<Value, calico_dsl::Error> {
    let object = Workload::deployment(name!("default"), container, 1).with_pod(pod).object(Version::new(1, 34, 0))?;
    Ok(object.data().get("/spec/template/spec").unwrap())
}

#[test]
fn awkward_paths_take_the_form_that_can_hold_them() {
    let awkward = container().with_mounts([Mount::read_only(path!("/a,b")), Mount::read_write(path!("/c:d"))]);
    assert_eq!(
        run(Launcher::ctr(), &awkward),
        "--mount type=bind,\"src=/a,b\",\"dst=/a,b\",options=rbind:ro --mount type=bind,src=/c:d,dst=/c:d,options=rbind:rw docker.io/example/app:1 app"
    );
    for launcher in [Launcher::docker(), Launcher::podman()] {
        assert_eq!(
            run(launcher, &awkward),
            "--name=app -v /a,b:/a,b:ro --mount type=bind,src=/c:d,dst=/c:d docker.io/example/app:1"
        );
    }
}

#[test]
fn an_entry_point_is_replaced_alike_everywhere() {
    let shell = container().with_entrypoint(path!("/bin/sh")).with_arguments(["-c", "true"]);
    assert_eq!(run(Launcher::ctr(), &shell), "docker.io/example/app:1 app /bin/sh -c true");
    assert_eq!(run(Launcher::docker(), &shell), "--name=app --entrypoint=/bin/sh docker.io/example/app:1 -c true");
    let lowered = &pod(shell, PodSettings::new()).unwrap()["containers"][0];
    assert_eq!((&lowered["command"], &lowered["args"]), (&json!(["/bin/sh"]), &json!(["-c", "true"])));
}

#[test]
fn what_a_launcher_cannot_express_is_an_error() {
    let cases = [
        container().with_arguments(["appended"]),
        container().with_env(var!("NODE"), EnvValue::NodeName),
        container().with_mount(Mount::secret(name!("keys"), path!("/keys"))),
        container().with_mount(Mount::read_only(path!("/"))),
    ];
    for case in cases {
        assert_eq!(Launcher::ctr().run(&case).unwrap_err().diagnostics()[0].code(), "inexpressible-value");
    }
    let split = pod(container().with_arguments([Argument::words(var!("ARGS"))]), PodSettings::new());
    assert_eq!(split.unwrap_err().diagnostics()[0].code(), "inexpressible-value");
}

#[test]
fn the_kubelet_expands_nothing_in_a_user_s_text() {
    let container =
        container().with_env(var!("A"), "$(B) $$").with_arguments(["$(A)".into(), Argument::value(var!("A"))]);
    let lowered = &pod(container, PodSettings::new()).unwrap()["containers"][0];
    assert_eq!((&lowered["env"][0]["value"], &lowered["args"]), (&json!("$$(B) $$$$"), &json!(["$$(A)", "$(A)"])));
}

#[test]
fn volumes_follow_from_mounts_with_legal_and_unique_names() {
    let mounts = [path!("/a/b"), path!("/A.b"), path!("/日本")].map(Mount::read_only);
    let pod = pod(container().with_mounts(mounts), PodSettings::new()).unwrap();
    let names = |list: &Value| list.as_array().unwrap().iter().map(|each| each["name"].clone()).collect::<Value>();
    assert_eq!(names(&pod["volumes"]), json!(["a-b", "a-b-2", "volume"]));
    assert_eq!(names(&pod["containers"][0]["volumeMounts"]), names(&pod["volumes"]));
}

#[test]
fn a_request_above_its_limit_is_refused() {
    let with = |request| {
        PodSettings::new()
            .with_resources(Resources::new().with_memory_request(request).with_memory_limit(quantity!("1G")))
    };
    assert!(pod(container(), with(quantity!("1000M"))).is_ok());
    assert_eq!(pod(container(), with(quantity!("1Gi"))).unwrap_err().diagnostics()[0].code(), "bad-object");
}

fn commands(unit: &ServiceUnit, phase: Phase) -> Vec<String> {
    unit.commands(phase).map(|command| command.argv().unwrap().join(" ")).collect()
}

fn with_hooks() -> Container {
    container()
        .with_readiness(Command::new(path!("/ready")).with_argument("$(A)"))
        .with_pre_stop(Command::new(path!("/leave")).with_argument("$(A)"))
}

#[test]
fn only_a_shared_mount_makes_the_root_shared_under_ctr() {
    let mount = Mount::read_write(path!("/a"));
    assert_eq!(
        run(Launcher::ctr(), &container().with_mount(mount.clone().shared())),
        "--rootfs-propagation=rshared --mount type=bind,src=/a,dst=/a,options=rbind:rw:rshared docker.io/example/app:1 app"
    );
    let beside = container().with_mount(mount.clone().shared()).with_mount(Mount::read_write(path!("/b")));
    assert!(run(Launcher::ctr(), &beside).contains("dst=/b,options=rbind:rw:rslave "));
    let alone = run(Launcher::ctr(), &container().with_mount(mount.clone()));
    assert!(!alone.contains("propagation") && !alone.contains("rslave"));
    assert!(!run(Launcher::docker(), &container().with_mount(mount.shared())).contains("rootfs"));
}

#[test]
fn ctr_pulls_with_containerd_s_registry_settings_and_lifts_the_limit_on_open_files() {
    let unit = Launcher::ctr().service(&container()).unwrap();
    let before = commands(&unit, Phase::StartPre);
    assert_eq!(
        before[2],
        "/bin/sh /etc/calico-dsl/pull-image.sh ctr /usr/bin/ctr \
         --timeout=15m images pull --hosts-dir=/etc/containerd/certs.d docker.io/example/app:1"
    );
    assert_eq!(
        commands(&unit, Phase::Start),
        ["/usr/bin/ctr run --runc-binary=/etc/calico-dsl/runc.sh docker.io/example/app:1 app"]
    );
}

#[test]
fn a_unit_waits_for_readiness_and_runs_the_pre_stop_command_first() {
    for (launcher, exec, stop) in [
        (Launcher::ctr(), "/usr/bin/ctr t exec --exec-id=pre-stop", None),
        (Launcher::docker(), "/usr/bin/docker exec", Some("/usr/bin/docker stop app")),
        (Launcher::podman(), "/usr/bin/podman exec", Some("/usr/bin/podman stop app")),
    ] {
        let unit = launcher.service(&with_hooks()).unwrap();
        assert_eq!(
            commands(&unit, Phase::StartPost),
            [format!(
                "/bin/sh /etc/calico-dsl/await-ready.sh {} {} app /ready $(A)",
                launcher.kind().as_str(),
                launcher.program()
            )]
        );
        let pre_stop = format!("/usr/bin/timeout --kill-after=2 10 {exec} app /leave $(A)");
        assert_eq!(commands(&unit, Phase::Stop), [pre_stop.as_str()].into_iter().chain(stop).collect::<Vec<_>>());
        assert!(unit.commands(Phase::Stop).all(Command::ignores_failure));
        let text = unit.render().unwrap();
        for line in
            ["TimeoutStartSec=0", "DefaultDependencies=no", "JobRunningTimeoutSec=2min", "Conflicts=shutdown.target"]
        {
            assert!(text.lines().any(|own| own == line), "{line} is not in: {text}");
        }
        assert!(!launcher.service(&container()).unwrap().render().unwrap().contains("DefaultDependencies"));
    }
    let under_rkt = Rkt::new().service(&with_hooks().privileged().on_host_network());
    assert_eq!(under_rkt.unwrap_err().diagnostics()[0].code(), "inexpressible-value");
}

#[test]
fn a_pod_gets_the_readiness_and_pre_stop_commands() {
    let lowered = &pod(with_hooks(), PodSettings::new()).unwrap()["containers"][0];
    assert_eq!(lowered["readinessProbe"], json!({ "exec": { "command": ["/ready", "$$(A)"] } }));
    assert_eq!(lowered["lifecycle"], json!({ "preStop": { "exec": { "command": ["/leave", "$(A)"] } } }));
    let probed = PodContainer::from(with_hooks()).with_readiness(Probe::http(&path!("/up"), 80));
    let lowered = &pod(probed, PodSettings::new()).unwrap()["containers"][0];
    assert_eq!(lowered["readinessProbe"], json!({ "httpGet": { "path": "/up", "port": 80 } }));
}
