//! What an import reports.

use crate::rule::rules;

rules! {
    INCOMPLETE = error(
        "import-incomplete",
        "the dump lacks something without which the cluster cannot be described",
        "add it to the dump, or let the import read the cluster with `--context`",
        "An import guesses nothing that a roll-out would then change",
    );
    OPERATOR = error(
        "import-operator",
        "the Tigera operator runs Calico in this cluster, and the dump has no Installation that can be read",
        "add the Installation `default` to the dump",
        "tigera/operator, `api/v1/installation_types.go`",
    );
    UNSUPPORTED = error(
        "import-unsupported",
        "no program can write this installation, so it cannot be taken over",
        "leave out `--take-over`, and the program leaves the installation to the tool that has made it",
        "`SelfHosted` is the DaemonSet `kube-system/calico-node`, and `Operator` the operator of Calico 3.30 and later",
    );
    ELSEWHERE = warning(
        "import-installed-elsewhere",
        "the program states `InstalledElsewhere`, so it owns pools, BGP, Felix's settings and policy, and not the installation",
        "go on upgrading Calico with the tool that has installed it; or import again with `--take-over`",
        "Two tools that both apply an installation undo each other's work",
    );
    LEFT_OUT = warning(
        "import-left-out",
        "the program leaves a setting of the cluster to whoever has made it, so its checks take no account of that",
        "to have the program own it, take it away from that tool or correct it, and import again",
        "Another tool's labels are on the object, or a plan that stated it would be refused",
    );
    FOLDER = error(
        "import-folder",
        "the crate cannot be written there",
        "give `--out` a folder that does not exist yet, or an empty one",
        "An import never overwrites a file",
    );
    DIFFERENCE = error(
        "import-difference",
        "rolling out the program that the import wrote would change the running cluster",
        "edit the program until `diff --live` shows only what you want",
        "The import plans what it has written, and compares that with the dump",
    );
    WITHHELD = error(
        "import-withheld",
        "a value is not known to be a setting and may be a credential, so the program has pods read it from the Secret \
         `calico-imported`",
        "before the first roll-out, put the value under that key into that Secret, in the workload's namespace; or, if it is \
         no credential, write it into the program",
        "An import copies only what Calico's programs and Kubernetes define as settings",
    );
    WAIVED = warning(
        "import-waived",
        "the running cluster breaks a rule, so the program that the import wrote waives that rule",
        "once the cluster is taken over, correct the program and remove the code from `waive`",
        "An import changes nothing in how a cluster behaves",
    );
    NEW_RIGHTS = warning(
        "import-new-rights",
        "the first roll-out gives Calico's programs rights that their release has and the running cluster does not grant",
        "read the list; a `Patch` of the role's `rules` keeps the cluster's own",
        "The roles in the manifests of Calico's release",
    );
    ASSUMED = warning(
        "import-assumed",
        "the dump does not tell everything, so the import made an assumption",
        "check the assumption in the program that the import wrote",
        "A dump holds the cluster's objects, and nothing of its hosts' files",
    );
}
