//! Each migration, with the steps that make it.

use crate::rule::rules;

const OPEN_FIREWALL: &str = "Open the firewall between nodes for all that `ports` lists for the new plan.";
const GO_AHEAD: &str = "Acknowledge this code, and roll out.";

// `guards.rs` says which changes take these.
pub(super) const POOLS_TO_VXLAN: &str = "To go from `Bird` to `VxlanBackend`, first make every pool an `IpPool<Vxlan>`, as \
    `migration-encapsulation` says. Felix routes those under both backends.";
pub(super) const MESH_OFF_FIRST: &str = "To go to `Bird`, state it `without_mesh` and without peers for now. A node whose \
    peers do not yet run BIRD is never ready, and the roll-out would stop there.";
pub(super) const MESH_ON_LAST: &str =
    "Once all nodes run `Bird`, switch the mesh on or add the peers, and roll out again.";
pub(super) const BIRD_FIRST: &str = "If the backend is `VxlanBackend` and the pool is to leave VXLAN, change to `Bird` first, \
    by the steps of `migration-backend`.";
pub(super) const PROXY_TO_NFTABLES: &str = "To go to `Nftables`, set kube-proxy's mode to `nftables`.";
pub(super) const PROXY_FROM_NFTABLES: &str = "To leave `Nftables`, set kube-proxy's mode to `iptables`.";
pub(super) const DROP_POLICY_WAIT: &str = "The operator of Calico 3.30 has written a field into the Installation that it \
    refuses beside nftables. On that release, run `kubectl edit installation default`, and in one edit set `linuxDataplane` \
    to `Nftables` and remove `linuxPolicySetupTimeoutSeconds`.";
pub(crate) const LET_GO: &str = "To take the installation over, first have the other tool let go without deleting anything. \
    Helm: delete the release's Secrets, `kubectl --namespace NAMESPACE delete secret --selector owner=helm,name=RELEASE`, \
    and never uninstall. Flux: set `prune: false` on the Kustomization, or suspend the HelmRelease, and then delete that. \
    Argo CD: delete the Application with `--cascade=false`. A distribution: see whether it deletes its add-on when that is \
    switched off; if so, keep `InstalledElsewhere`. Then remove the tool's labels and annotations from the objects.";
pub(super) const HAND_TO_OTHER: &str = "To go to `InstalledElsewhere`, have the other tool adopt the running objects, as \
    `helm install --take-ownership` does, and keep the plan's own pools as fields of the cluster. A roll-out then leaves \
    the installation alone and forgets it. Under Argo CD or Flux, switch pruning off for this sync.";
pub(super) const START_PROXY: &str = "To leave `Ebpf`, start kube-proxy again.";
pub(super) const STOP_PROXY: &str = "Once `Ebpf` runs on every node, stop kube-proxy and state `KubeProxy::Absent`.";
pub(super) const LEAVE_DAEMON_SET: &str =
    "To leave the DaemonSet, run `kubectl --namespace kube-system delete daemonset calico-node`.";
pub(super) const LEAVE_UNITS: &str =
    "To leave units, run `systemctl disable --now calico-node` on each host that is to get a pod.";
pub(super) const TO_OPERATOR: &str = "To go to `Operator`, give it `with_pool_management(false)` for now, so that the pools stay \
    as they are. Delete the Deployments `calico-typha` and `calico-kube-controllers` in `kube-system`, and the ClusterRoles \
    and ClusterRoleBindings `calico-node`, `calico-cni-plugin` and `calico-kube-controllers`, whose names the operator \
    uses. Copy the Secrets with BGP passwords to `calico-system`.";
pub(super) const LEAVE_OPERATOR: &str = "To leave `Operator`, run `kubectl delete installation default`, which keeps the pools \
    and their addresses. When that has ended, delete the namespace `tigera-operator`.";
pub(super) const CLEAR_CONDITION: &str = "Before Calico 3.27 a unit cannot clear the condition `NetworkUnavailable`, which a \
    stopping pod has set. Set it to `False` on each Node with `kubectl edit node NAME --subresource=status`.";
pub(super) const TO_NATIVE: &str =
    "To go to `CalicoApi::Native`, run a DatastoreMigration of `migration.projectcalico.org` until it is complete.";
pub(super) const FROM_NATIVE: &str =
    "Calico has no program that leaves `CalicoApi::Native`, so copy every resource yourself.";
pub(super) const STOP_PRUNING: &str = "To go to `CalicoApi::Calicoctl` under Argo CD or Flux, switch pruning off for this \
    sync. It would delete the resources that leave the kustomization, such as BGP peers.";
pub(super) const GIVE_POD_RANGES: &str =
    "For `HostLocalIpam`, have the controller manager give every Node a `podCIDR` inside a pool.";

rules! {
    OWNER = error(
        "migration-owner",
        "the cluster's record names another program, whose settings this one would replace",
        "roll out to this program's own cluster; to take this one over, acknowledge this code",
        "The record names the crate and the `#[derive(Cluster)]` struct of the last roll-out",
        steps = [
            "If the kubeconfig or the dump is that of the wrong cluster, correct it, and stop here.",
            "If the crate or the struct only has a new name, change nothing else in this roll-out. Otherwise see to it \
             that the other program is not rolled out again.",
            "Acknowledge this code, and roll out. The other program's objects that this one does not state stay in the \
             cluster, and no later roll-out removes them.",
        ],
    );
    OTHER_CLUSTER = error(
        "migration-other-cluster",
        "no planned host has an address of the cluster's hosts, so this seems to be another cluster",
        "use this cluster's inventory, kubeconfig and folder; if all its hosts are indeed new, acknowledge this code",
        "The addresses in the cluster's Nodes, in its record, and in the folder that was last written",
        steps = [
            "If the inventory, the kubeconfig, the dump or the folder is that of another cluster, correct it, and stop here.",
            "Keep one old host in the plan while you add the new ones, and roll out. Taken so, no step needs this code.",
            "Where all addresses must change at once, or no planned host is a node, acknowledge this code, and roll out.",
        ],
    );
    HOST_LEAVES = error(
        "migration-host-leaves",
        "a host that may still run leaves the plan, and with that loses BGP sessions or its place in the hosts' policy",
        "check the inventory; if the host is meant to go, drain it, and then acknowledge this code",
        "A roll-out deletes the peers, host endpoints and addresses that follow from a host",
        steps = [
            "If the host is missing by mistake, as when an inventory comes back short, correct that, and stop here.",
            "Drain the host, stop its kubelet, and delete its Kubernetes Node.",
            GO_AHEAD,
            "Retire the host with `retire-host.yml`, or Salt's `calico_dsl.retire_host`.",
        ],
    );
    NODE_LABEL = error(
        "migration-node-label",
        "the upgrade of Kubernetes takes a label off the Nodes by which Calico selects them",
        "select by another label first; if kubeadm does not upgrade this cluster, acknowledge this code",
        "Kubernetes' release notes of 1.24: `kubeadm upgrade` removes `node-role.kubernetes.io/master`",
        steps = [
            "Before the upgrade, give the hosts a label of your own with `Host::with_label`, and roll out.",
            "Change each selector to that label, and roll out.",
            "Upgrade Kubernetes, and state its new version. Taken so, no step needs this code.",
        ],
    );
    EBPF_VXLAN = error(
        "migration-ebpf-vxlan",
        "eBPF nodes before Calico 3.30.7 drop the VXLAN traffic of upgraded nodes during the roll-out",
        "upgrade to 3.30.7 first",
        "Calico's release notes of 3.31.0",
        steps = ["State 3.30.7, and roll out.", "State the release that you want, and roll out. Taken so, no step needs this code."],
    );
    ADMIN_POLICIES = error(
        "migration-admin-policies",
        "the cluster has AdminNetworkPolicies or a BaselineAdminNetworkPolicy, which Calico no longer enforces from 3.32",
        "write them as GlobalNetworkPolicies and delete them, before you upgrade",
        "Calico's release notes of 3.32.0",
        steps = [
            "On the present release, write each as a `GlobalNetworkPolicy` in a `Tier` of its own, and roll out.",
            "Delete the admin policies.",
            "State the new release, and roll out. Taken so, no step needs this code.",
        ],
    );
    IPVS = error(
        "migration-ipvs-to-ebpf",
        "the eBPF data plane starts on hosts that still have IPVS's addresses and rules, which cuts them off until they reboot",
        "move kube-proxy to iptables and reboot the nodes first",
        "Calico's manual, \"Enable the eBPF data plane\"",
        steps = [
            "Set kube-proxy's mode to `iptables`, state `KubeProxy::Iptables`, and roll out.",
            "Reboot the nodes, one at a time.",
            "Add `Ebpf`, by the steps of `migration-data-plane`. Taken so, no step needs this code.",
        ],
    );
    DATASTORE = error(
        "migration-datastore",
        "the datastore changes, and the new one holds none of the cluster's nodes, pools and addresses",
        "move the data first, as `calicoctl datastore migrate` does from etcd to Kubernetes; then acknowledge this code",
        "Calico's manual, \"Migrate Calico data from an etcdv3 datastore to a Kubernetes datastore\"",
        steps = [
            "On the old datastore, run `calicoctl datastore migrate lock` and then `export`. No pod can start from here on.",
            "With calicoctl pointed at the new datastore, run `calicoctl datastore migrate import`.",
            GO_AHEAD,
            "Run `calicoctl datastore migrate unlock` on the new datastore.",
        ],
    );
    ETCD = error(
        "migration-etcd",
        "the old and the new list of etcd members have none in common, so this may be another, empty etcd",
        "replace members one at a time, or restore a snapshot into the new ones; then acknowledge this code",
        "On this datastore, Calico keeps its nodes, pools and addresses in etcd alone",
        steps = [
            "Join the new members to the running etcd, list both the old and the new in `Etcd::on`, and roll out.",
            "Take the old members out of `Etcd::on`, and roll out. Neither roll-out needs this code.",
            "Remove the old members from etcd.",
        ],
    );
    BACKEND = error(
        "migration-backend",
        "the networking backend changes, and nodes on the old one exchange no routes with nodes on the new",
        "change all nodes in one window of downtime, with pools that the new backend routes; then acknowledge this code",
        "calico-node starts no BGP daemon for the backends `vxlan` and `none` (`node/filesystem/etc/rc.local`)",
        steps = [
            POOLS_TO_VXLAN,
            MESH_OFF_FIRST,
            "Change the backend, and nothing else. Unless every pool is an `IpPool<Vxlan>`, choose a window of downtime.",
            GO_AHEAD,
            MESH_ON_LAST,
        ],
    );
    POOL_RANGE = error(
        "migration-pool-range",
        "a pool in which pods may have addresses changes its range or its name, or goes",
        "add a new pool, mark the old one `with_disabled(true)`, recreate its pods and remove it; then acknowledge this code",
        "calicoctl refuses to change a pool's `cidr`, or to add one that overlaps (`libcalico-go/lib/clientv3/ippool.go`)",
        steps = [
            "Keep the old pool. If calico-node made it, declare it first, with its range and \
             `with_name(name!(\"default-ipv4-ippool\"))`.",
            "Add an `IpPool` with the same encapsulation and a range that does not overlap, and roll out. If the range is \
             outside the cluster's, widen `ClusterNetwork` and kube-proxy's `clusterCIDR`, or mark it `outside_pod_range`.",
            "Mark the old pool `with_disabled(true)`, and roll out. Its pods keep their addresses and routes. Nodes move \
             their tunnel addresses to the new pool, which can drop packets for a moment.",
            "Recreate its pods, until `calicoctl ipam show` counts no address in use in the old range.",
            "Remove the old pool from the program, acknowledge this code, and roll out. That deletes the pool if it is empty.",
        ],
    );
    BLOCK_SIZE = error(
        "migration-block-size",
        "a pool's block size changes, and blocks of the old size would overlap new ones",
        "move the pods to a temporary pool, delete the old pool with its blocks and block affinities, and create it \
         anew; then acknowledge this code",
        "calicoctl refuses to change a pool's `blockSize` (`libcalico-go/lib/clientv3/ippool.go`)",
        steps = [
            "Move the pods to a temporary pool, by the steps of `migration-pool-range`.",
            "Move them in the same way to a pool with the first range and the new `with_block_size`. Taken so, no step \
             needs this code.",
        ],
    );
    ENCAPSULATION = error(
        "migration-encapsulation",
        "a pool's encapsulation changes, which breaks connections between nodes until all have changed",
        "open the firewall for the new encapsulation and choose a window of downtime; then acknowledge this code",
        "Calico's manual warns that a change of encapsulation disrupts open connections",
        steps = [
            OPEN_FIREWALL,
            BIRD_FIRST,
            "Change the pool's type or `cross_subnet`, and keep its range and name. Do not disable the last pool of a \
             tunnel while it has pods: nodes take their tunnel addresses only from enabled pools.",
            "Acknowledge this code, and roll out. All nodes switch at once, and traffic between them stops until they have.",
            "Recreate every pod that is not on the host's network, so that it gets the new MTU.",
        ],
    );
    TUNNEL = error(
        "migration-tunnel",
        "WireGuard or VXLAN changes on all nodes at once, and a firewall or a node that differs drops the traffic",
        "open the firewall for the new ports and choose a window of downtime; then acknowledge this code",
        "Felix makes a tunnel's device anew for another port or VNI (`felix/dataplane/linux/route_mgr.go`)",
        steps = [
            OPEN_FIREWALL,
            "Acknowledge this code, and roll out. Traffic between nodes stops until Felix has restarted on both ends.",
            "If WireGuard was switched on or off, recreate every pod that is not on the host's network, for its MTU.",
        ],
    );
    DATA_PLANE = error(
        "migration-data-plane",
        "Felix's data plane changes, and kube-proxy must change with it",
        "switch kube-proxy in the same window of downtime; then acknowledge this code",
        "Calico's manual, \"Data plane guide: nftables\" and \"Enable the eBPF data plane\"",
        steps = [
            PROXY_TO_NFTABLES,
            DROP_POLICY_WAIT,
            PROXY_FROM_NFTABLES,
            START_PROXY,
            "Acknowledge this code, and roll out. Open connections may break.",
            STOP_PROXY,
            "If iptables' backend has changed, give kube-proxy the same, and reboot each node to clear the old rules.",
        ],
    );
    AS_NUMBER = error(
        "migration-as-number",
        "the cluster's AS number changes, and a router refuses sessions from an AS that it does not expect",
        "give the routers the new AS number at the time of the roll-out; then acknowledge this code",
        "RFC 4271, 6.2, and `local as` in `confd/etc/calico/confd/templates/bird.cfg.template`",
        steps = [
            "Have each router accept the new number for the nodes that have none of their own: as a second AS if it \
             can, else at the moment of the roll-out.",
            "Acknowledge this code, and roll out. Routers have no route to pods until the sessions are back.",
        ],
    );
    INSTALLATION = error(
        "migration-installation",
        "calico-node moves between the DaemonSet, the operator and units, and two on one host fight over its routes and rules",
        "stop the old calico-node on each host before the new one starts; then acknowledge this code",
        "A roll-out applies the DaemonSet before it changes hosts, and deletes it after",
        steps = [
            "Choose a window: a node's routes and policy are not kept up to date between the next step and its turn in \
             the roll-out.",
            LEAVE_DAEMON_SET,
            LEAVE_UNITS,
            TO_OPERATOR,
            LEAVE_OPERATOR,
            GO_AHEAD,
            CLEAR_CONDITION,
        ],
    );
    HAND_OVER = error(
        "migration-hand-over",
        "Calico's installation passes between another tool and this program, and two that both apply it undo each other's work",
        "state `InstalledElsewhere` while another tool installs Calico; or hand the installation over, and then acknowledge \
         this code",
        "The labels and annotations that Helm, Flux, Argo CD and distributions leave on what they apply",
        steps = [LET_GO, HAND_TO_OTHER, GO_AHEAD],
    );
    API = error(
        "migration-api",
        "the cluster's `CalicoApi` changes, and `CalicoApi::Native` shares no stored resources with `Server` or \
         `Calicoctl`",
        "move the resources first, or keep Argo CD or Flux from pruning them; then acknowledge this code",
        "`UsingV3CRDs` in `libcalico-go/lib/backend/k8s/discovery.go`, and `kube-controllers/pkg/controllers/migration`",
        steps = [
            TO_NATIVE,
            FROM_NATIVE,
            STOP_PRUNING,
            GO_AHEAD,
        ],
    );
    POOL_OWNER = error(
        "migration-pool-owner",
        "a pool moves into or out of the operator's Installation, and the side that loses it would disable or delete it",
        "hand the pool over in the cluster first; then acknowledge this code",
        "tigera/operator, `pkg/controller/ippool/pool_controller.go`: it deletes each labelled pool that is not listed",
        steps = [
            "Stop the operator: `kubectl --namespace tigera-operator scale deployment tigera-operator --replicas=0`.",
            "For a pool that goes into the Installation, give its IPPool the label \
             `app.kubernetes.io/managed-by=tigera-operator`, and remove its annotation `calico-dsl/stated`. For one that \
             leaves, remove that label.",
            "Make the same change to `spec.calicoNetwork.ipPools` with `kubectl edit installation default`, and start \
             the operator again.",
            GO_AHEAD,
        ],
    );
    POOLS_WITHOUT_API = error(
        "migration-pools-without-api",
        "a pool of the Installation changes, and without Calico's API the operator changes no pools once the cluster \
         has a pool",
        "add a field `CalicoApi::Server`, which needs no acknowledgement; or make the same change with calicoctl, and acknowledge this code",
        "tigera/operator, `pkg/controller/ippool/pool_controller.go`",
        steps = [
            "Add a field `CalicoApi::Server`, and roll out. The operator changes the pools once that server is ready. \
             Taken so, no step needs this code.",
            "Or else make the same change to the IPPool with calicoctl, with the label \
             `app.kubernetes.io/managed-by=tigera-operator`. Then acknowledge this code, and roll out.",
        ],
    );
    IPAM = error(
        "migration-ipam",
        "the IPAM plugin changes, and the new one would hand out addresses that running pods have",
        "recreate all pods in one window of downtime; then acknowledge this code",
        "Calico's IPAM keeps its addresses in the datastore, and host-local in `/var/lib/cni/networks`",
        steps = [
            GIVE_POD_RANGES,
            "Cordon all nodes, and delete every pod that is not on the host's network, so that the old plugin releases its \
             address.",
            GO_AHEAD,
            "Uncordon the nodes.",
        ],
    );
    NODE_NAME = error(
        "migration-node-name",
        "a machine's node name changes, while the old name keeps its address, blocks and pods",
        "drain the machine and retire it under its old name, before it gets the new one; then acknowledge this code",
        "calico-node exits at start-up if another node has its address (`node/pkg/lifecycle/startup`)",
        steps = [
            "If the machine was not meant to change its name, correct the inventory, and stop here.",
            "Drain the machine, stop its kubelet, and delete the Kubernetes Node with its old name.",
            "Take it out of the plan and roll out. Retire it with `retire-host.yml`, or Salt's `calico_dsl.retire_host`.",
            "Add it under the new name, with credentials for that name, and roll out. Taken so, no step needs this code.",
        ],
    );
}
