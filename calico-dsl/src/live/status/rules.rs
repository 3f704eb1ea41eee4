//! What `status` finds.

use crate::rule::rules;

rules! {
    FIELD = error(
        "drift-field",
        "an object differs from the plan",
        "roll out to put it back, or change the program if the cluster is right",
        "A roll-out sets every field that the plan states",
    );
    MISSING = error(
        "drift-missing",
        "a planned object is not in the cluster",
        "roll out, or take it out of the program",
        "A roll-out creates every object of the plan",
    );
    LEFT_OVER = error(
        "drift-left-over",
        "what an earlier roll-out applied has left the plan, and is still in force",
        "roll out to take it away, or put it back into the program",
        "A roll-out removes only what carries the annotation `calico-dsl/stated`",
    );
    UNPLANNED = refusal(
        "drift-unplanned",
        "the cluster has a setting that changes the network and that the plan does not state",
        "state it in the program, or remove it by hand; a roll-out leaves it alone",
        "A roll-out owns only what the plan states",
    );
    NODE_MISSING = error(
        "node-missing",
        "a planned host has not registered",
        "start its kubelet and roll out; if it has registered under another name, correct the name in the inventory",
        "The kubelet and calico-node each register their node when they start",
    );
    NODE_UNPLANNED = refusal(
        "node-unplanned",
        "the cluster has a node that the plan lacks",
        "add the host to the inventory and roll out, or retire it",
        "BGP sessions, host protection and units reach only the hosts of the plan",
    );
    NODE_DOWN = error(
        "node-not-ready",
        "a node is not ready",
        "see `journalctl --unit kubelet` on it, and calico-node's log if the network is unavailable",
        "The conditions `Ready` and `NetworkUnavailable` of its Node",
    );
    TUNNEL_ADDRESS = error(
        "node-tunnel-address",
        "a node has no tunnel address of its own, so other nodes cannot reach its pods through the tunnel",
        "see that a pool that selects the node has a free address, and restart calico-node there",
        "`node/pkg/allocateip`",
    );
    VERSION = refusal(
        "version-differs",
        "another version runs than the plan states",
        "finish the upgrade with a roll-out, or correct the version in `#[cluster]`",
        "The plan's settings and checks are those of the versions that it states",
    );
    POD_UNSCHEDULED = error(
        "pod-unscheduled",
        "the scheduler finds no node for a pod of Calico",
        "free what it lacks on a node, or change its placement or its number of replicas",
        "The pod's condition `PodScheduled`",
    );
    POD_NOT_READY = error(
        "pod-not-ready",
        "a pod of Calico is not ready",
        "mend any other finding on that node first; then see `kubectl describe pod` and `kubectl logs`",
        "The pod's condition `Ready`",
    );
    POD_MISSING = error(
        "pod-missing",
        "a node has no pod of calico-node",
        "see `kubectl describe daemonset calico-node`, and whether the DaemonSet selects the node and tolerates its taints",
        "Without calico-node, a node gets no routes and enforces no policy",
    );
    NO_TYPHA = error(
        "typha-no-endpoints",
        "no Typha is ready, so no calico-node learns of new pods or policy",
        "mend Typha's pods, or the selector of its Service",
        "Felix finds Typha through the endpoints of its Service (`typha/pkg/discovery`)",
    );
    OPERATOR = error(
        "operator-degraded",
        "the operator reports trouble",
        "see `kubectl describe tigerastatus`, and the log of the operator's pod",
        "The conditions of its TigeraStatus objects",
    );
    SESSION = error(
        "bgp-session-down",
        "a planned BGP session is not established",
        "see that the peer runs, that its BGP port is open, and that both ends agree on the AS numbers and the password",
        "BIRD's `show protocols` on the node",
    );
    EXHAUSTED = error(
        "ipam-exhausted",
        "no address is free for a new pod",
        "release any leaked addresses, or add an `IpPool`",
        "`AutoAssign` in `libcalico-go/lib/ipam`",
    );
    NO_BLOCK = refusal(
        "ipam-no-free-block",
        "every block belongs to a node, so another node must borrow addresses, and with strict affinity gets none",
        "retire the hosts that have left, or add an `IpPool`",
        "`AutoAssign` in `libcalico-go/lib/ipam`",
    );
    LEAK = refusal(
        "ipam-leak",
        "addresses are kept for a pod or a node that no longer exists",
        "kube-controllers releases them after 15 minutes if it runs; otherwise use `calicoctl ipam release --ip`, and for a \
         node the export's `retire-host`",
        "`kube-controllers/pkg/controllers/node/ipam.go`",
    );
    UNFINISHED = error(
        "rollout-unfinished",
        "a roll-out has not come to its end",
        "unless it is still running, roll out again; that also releases any routes that it holds on the hosts",
        "A roll-out keeps a lease in the ConfigMap `kube-system/calico-dsl-lease`",
    );
}
