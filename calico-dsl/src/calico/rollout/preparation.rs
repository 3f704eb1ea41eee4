//! Prepares a host's kernel and network managers for Calico.

use super::kernel;
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION};
use crate::calico::pool::Addressing;
use crate::format::systemd::{Phase, Relation, Section, ServiceType, ServiceUnit};
use crate::format::{Command, script};
use crate::model::{Component, Document, File, HostContext, omittable};
use crate::rule::Facts;
use crate::value::{AbsolutePath, Family, UnitName};
use crate::{path, unit};

const SERVICE: UnitName = unit!("calico-host-preparation.service");
const SYSCTLS: AbsolutePath = path!("/etc/sysctl.d/99-zz-calico-dsl.conf");

/// The links that Felix and the CNI plugin make.
const INTERFACES: [&str; 8] =
    ["cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "wireguard.cali", "wg-v6.cali", "bpfin.cali", "bpfout.cali"];

/// Keeps NetworkManager and systemd-networkd away from Calico's interfaces and routes, switches forwarding on,
/// and loads the kernel modules that the plan's tunnels and data plane need. It acts at once and at every boot.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, preparation: HostPreparation, node: CalicoNode, cni: Cni }
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: VxlanBackend, pool: IpPool<Vxlan>, workers: Nodes<Worker> }
///
/// let workers = Worker::builder().build().on([Host::new(name!("w1"), ip!("10.0.1.11"))]);
/// let plan = Prod::builder().pool(IpPool::new(cidr!("10.244.0.0/16"))).workers(workers).build().plan()?;
/// let host = plan.host("w1").unwrap();
/// let modules = host.file("/etc/modules-load.d/calico-dsl.conf").unwrap().document().render()?;
/// assert!(modules.lines().any(|module| module == "vxlan"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// | File in `/etc` | Sets |
/// |---|---|
/// | `NetworkManager/conf.d/calico-dsl.conf` | Calico's interfaces as unmanaged, beside those that other files list |
/// | `systemd/network/00-calico-dsl.network` | The same for systemd-networkd |
/// | `systemd/networkd.conf.d/calico-dsl.conf` | That networkd keeps the routes and rules of other programs, BIRD's among them |
/// | `sysctl.d/99-zz-calico-dsl.conf` | Forwarding, for each family that pods get |
/// | `modules-load.d/calico-dsl.conf` | `nf_conntrack`, `ip_set` or `nf_tables`, and the modules of the plan's tunnels |
///
/// NetworkManager and systemd-networkd are not started if they do not already run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostPreparation {}

omittable!(HostPreparation);

fn managers() -> [(AbsolutePath, Vec<String>); 3] {
    let unmanaged = INTERFACES.map(|name| format!("interface-name:{name}")).join(";");
    let lines = |lines: &[&str]| lines.iter().map(ToString::to_string).collect();
    [
        // `+=` keeps the devices that other files list.
        (
            path!("/etc/NetworkManager/conf.d/calico-dsl.conf"),
            lines(&["[keyfile]", &format!("unmanaged-devices+={unmanaged}")]),
        ),
        // The first file that matches a link is the only one that counts.
        (
            path!("/etc/systemd/network/00-calico-dsl.network"),
            lines(&["[Match]", &format!("Name={}", INTERFACES.join(" ")), "[Link]", "Unmanaged=yes"]),
        ),
        // Otherwise a restart of networkd removes BIRD's and Felix's routes from the host's own link.
        (
            path!("/etc/systemd/networkd.conf.d/calico-dsl.conf"),
            lines(&["[Network]", "ManageForeignRoutes=no", "ManageForeignRoutingPolicyRules=no"]),
        ),
    ]
}

fn service(modules: &[&str]) -> ServiceUnit {
    let found = |words: &[&str]| Command::new(path!("/usr/bin/env")).with_arguments(words.iter().copied());
    let if_active = |words: &[&str]| script!("if-active.sh").command().with_arguments(words.iter().copied());
    let commands = [
        // modprobe fails where the kernel has everything built in and no list of it. The roll-out has checked the kernel.
        found(&["modprobe", "--all"]).with_arguments(modules.iter().copied()).ignoring_failure(),
        found(&["sysctl", "--quiet", &format!("--load={SYSCTLS}")]),
        if_active(&["NetworkManager", "systemctl", "reload", "NetworkManager"]),
        // It came with systemd 244.
        if_active(&["systemd-networkd", "networkctl", "reload"]).ignoring_failure(),
    ];
    let unit = ServiceUnit::new(SERVICE)
        .with_description("Prepare the kernel and the network managers for Calico")
        .with_relation(Relation::Before, unit!("calico-node.service"))
        .with_type(ServiceType::Oneshot)
        .with_setting(Section::Service, "RemainAfterExit", "yes");
    commands.into_iter().fold(unit, |unit, command| unit.with_command(Phase::Start, command))
}

impl Component for HostPreparation {
    const FACTS: Facts = Facts::role(&[HAS_VERSION, HAS_DATASTORE]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(addressing) = context.get::<Addressing>() else { return };
        let modules: Vec<_> = kernel::modules(context.cluster(), addressing).iter().map(|module| module.name).collect();
        let forwarding = Family::BOTH.into_iter().filter(|family| addressing.gives_pods(*family));
        let forwarding =
            forwarding.map(|family| family.choose("net.ipv4.ip_forward = 1", "net.ipv6.conf.all.forwarding = 1"));
        let of_kernel = [
            (SYSCTLS, forwarding.map(str::to_owned).collect()),
            (path!("/etc/modules-load.d/calico-dsl.conf"), modules.iter().map(ToString::to_string).collect()),
        ];
        for (path, lines) in managers().into_iter().chain(of_kernel) {
            context.add_file(File::new(path, Document::Text(lines.join("\n") + "\n")).restarting(SERVICE));
        }
        context.add_service(service(&modules));
    }
}
