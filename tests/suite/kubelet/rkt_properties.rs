//! Whatever the directories, rkt accepts the command and the container sees what was asked for.

use std::collections::BTreeMap;

use calico_dsl::format::container::Container;
use calico_dsl::format::container::rkt::Rkt;
use calico_dsl::prelude::*;
use calico_dsl::value::AbsolutePath;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::reader::{Pod, Service};
use super::{codes, plan};

/// Few names, so that paths often nest, share a prefix or give one volume name.
fn directory() -> impl Strategy<Value = AbsolutePath> {
    let roots = vec!["", "", "", "/mnt", "/var/lib/kubelet", "/var/lib", "/etc/ssl", "/opt/cni"];
    let names =
        vec!["a", "A", "a_", "a-a", "a.a", "_", "kubelet2", "certs", "é", "a b", "a+b", "5%41", "x&y;z=", "$a\"\\"];
    let name = prop_oneof![30 => prop::sample::select(names), 1 => Just("a,b")];
    (prop::sample::select(roots), prop::collection::vec(name, 1..3))
        .prop_map(|(root, names)| format!("{root}/{}", names.join("/")).parse().unwrap())
}

fn mount() -> impl Strategy<Value = Mount> {
    let elsewhere = prop::option::weighted(0.2, directory());
    (directory(), elsewhere, any::<bool>(), prop::bool::weighted(0.2)).prop_map(
        |(source, target, read_only, recursive)| {
            let mount = if read_only { Mount::read_only(source.clone()) } else { Mount::read_write(source.clone()) };
            let mount = mount.at(target.unwrap_or(source));
            if recursive { mount.recursive() } else { mount }
        },
    )
}

/// No mount could be left out with the container seeing the same, since fly mounts in no fixed order.
fn assert_none_is_spare(mut pod: Pod) {
    for (target, volume) in pod.mounts.clone() {
        pod.mounts.remove(&target);
        let is_spare = pod.view(&target).is_some_and(|outer| {
            (&outer.source, outer.read_only) == (&volume.source, volume.read_only)
                && outer.recursive >= volume.recursive
        });
        assert!(!is_spare, "{target} in {pod:?}");
        pod.mounts.insert(target, volume);
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_container_sees_each_of_its_mounts(mounts in prop::collection::vec(mount(), 0..9), is_docker: bool) {
        let mounts: BTreeMap<_, _> = mounts.into_iter().map(|mount| (mount.target().clone(), mount)).collect();
        let container = Container::new(name!("a"), image!("quay.io/a/b:v1"))
            .privileged()
            .on_host_network()
            .with_env(var!("A"), "b,c=d")
            .with_mounts(mounts.values().cloned())
            .with_mount(Mount::read_write(path!("/sys/fs")))
            .with_entrypoint(path!("/run"))
            .with_arguments(["--", "--volume"]);
        let rkt = if is_docker { Rkt::new().pulling_docker_images() } else { Rkt::new() };
        let run = match rkt.run(&container) {
            Ok(run) => run,
            Err(error) => {
                prop_assert!(mounts.values().any(|mount| mount.host_path().unwrap().as_str().contains(',')), "{error}");
                return Ok(());
            }
        };
        let pod = Pod::parse(&run.argv().unwrap());
        for (target, mount) in &mounts {
            let seen = pod.view(target.as_str()).expect("the target is mounted");
            prop_assert_eq!((&seen.source[..], seen.read_only), (mount.host_path().unwrap().as_str(), mount.is_read_only()));
            prop_assert!(seen.recursive || !mount.is_recursive());
        }
        // Nothing else is mounted: fly binds `/sys` itself.
        prop_assert!(pod.mounts.keys().all(|target| mounts.contains_key(&target.parse().unwrap())));
        prop_assert!(pod.flags.iter().any(|flag| flag == "--set-env=A=b,c=d"));
        prop_assert_eq!(&pod.arguments, &["--", "--volume"]);
        assert_none_is_spare(pod);
    }

    #[test]
    fn the_kubelet_sees_each_of_its_directories(
        authorities in prop::collection::vec(directory(), 0..3),
        writable in prop::array::uniform3(directory()),
        plugin in prop::sample::select(vec![NetworkPlugin::Canal, NetworkPlugin::Weave, NetworkPlugin::Cloud]),
    ) {
        let [flexvolumes, base, disks] = writable.clone();
        let kubelet = RktKubelet::default()
            .with_network_plugin(plugin)
            .with_ca_directories(authorities.clone())
            .with_flexvolume_directory(flexvolumes.clone())
            .with_local_volumes(base, disks);
        let result = plan!("1.11.2", Docker, RktKubelet, kubelet);
        let Ok(plan) = &result else {
            let has_comma = authorities.iter().chain(&writable).any(|path| path.as_str().contains(','));
            let is_both = writable.iter().any(|path| authorities.contains(path) || path.as_str() == "/etc/ssl/certs");
            let is_due = |code: &&str| *code == "inexpressible-value" && has_comma || *code == "mount-clash" && is_both;
            prop_assert!(codes(&result).iter().all(is_due), "{:?}", result.err());
            return Ok(());
        };
        let service = Service::of(plan);
        let pod = Pod::parse(&service.start());
        for (paths, read_only) in [(&authorities[..], true), (&writable[..], false)] {
            for path in paths {
                let seen = pod.view(path.as_str()).expect("the directory is mounted");
                prop_assert_eq!((&seen.source[..], seen.read_only), (path.as_str(), read_only));
            }
        }
        prop_assert_eq!(&service.flags()["volume-plugin-dir"], flexvolumes.as_str());
        assert_none_is_spare(pod);
    }
}
