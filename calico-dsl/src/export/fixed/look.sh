# The first look at a host. It changes nothing, and names all that is missing. The calls for one host follow.
# shellcheck disable=SC2034,SC2154 # Those set `host`, and end with `status`.
PATH=$PATH:/usr/sbin:/sbin
status=0

problem() {
  printf '%s: %s\n' "$host" "$*" >&2
  status=1
}

note() {
  printf '%s: note: %s\n' "$host" "$*" >&2
}

# PATH FIX
program() {
  [ -f "$1" ] && [ -x "$1" ] && return
  elsewhere=$(PATH=$PATH:/usr/local/bin:/opt/bin command -v "${1##*/}") || elsewhere=
  problem "there is no program $1${elsewhere:+ (but there is $elsewhere)}; $2"
  return 1
}

# NAME PURPOSE
tool() {
  command -v "$1" >/dev/null || { problem "there is no program $1, which $2; install it" && return 1; }
}

# PATH FIX
file() {
  [ -f "$1" ] && [ -s "$1" ] || problem "there is no file $1; $2"
}

# PATH FIX. The roll-out is about to write there.
unclaimed() {
  [ ! -s "$1" ] || grep -q 'by calico-dsl' "$1" || problem "$1 is someone else's; $2"
}

# REGISTRY SIGN FIX FILE... A file with a login holds the text SIGN. Nothing of a file is printed.
registry_login() {
  registry=$1 sign=$2 fix=$3
  shift 3
  grep -qsiF -- "$sign" "$@" || problem "the container runtime has no login for $registry; $fix"
}

# DATABASE NAME. systemd starts no service as a user or a group that the host lacks, even if it is given as a number.
account() {
  getent "$1" "$2" >/dev/null ||
    problem "a planned unit runs as $2, which \`getent $1\` does not list; create that account, or name one that exists"
}

# UNIT
service() {
  systemctl cat -- "$1" >/dev/null 2>&1 || problem "$1 is not installed; install it, or name the host's own runtime in its role"
}

# ADDRESS...
addresses() {
  tool ip "shows the host's addresses and routes" || return
  for address; do
    [ -n "$(ip -oneline address show to "$address")" ] ||
      problem "no interface has the planned address $address; correct the host's address in the program or the inventory"
  done
}

# OWN OTHER. calico-node takes for its own the address from which the host reaches OTHER.
route() {
  command -v ip >/dev/null || return 0
  from=$(ip -oneline route get "$2" 2>/dev/null | sed -n 's/.* src \([^ ]*\).*/\1/p')
  [ "$from" = "$1" ] ||
    problem "calico-node would take ${from:-no address} and not the planned $1, since that is how the host reaches $2;" \
      "correct the host's address or its routes, or state a method with \`with_autodetection\`"
}

# PORT FAMILY RANGE... Of the family 4 or 6, only those ranges will be let in on that port. ss holds a range against the
# addresses of both families, and takes `::/0` to match all.
clients() {
  tool ss "shows who is connected" || return
  port=$1 family=$2 filter=
  shift 2
  for range; do filter="$filter and not dst $range"; done
  peers=$(ss --tcp --numeric --no-header state established "sport = :$port$filter") ||
    problem "ss cannot tell who is connected to port $port"
  for peer in $(printf '%s\n' "$peers" | sed 's/.* \[*\([^] ]*\)[^ ]*:[0-9][0-9]* *$/\1/; s/^::ffff://; s/%.*//' | sort -u); do
    case $family$peer in 4*:* | 6*.*) continue ;; esac
    # A host's policy is not for the host itself, or for its own pods.
    case $(ip -oneline route get "$peer" 2>/dev/null) in local* | *" dev cali"*) continue ;; esac
    problem "$peer is connected to port $port, which \`HostProtection\` closes to it; allow it with \`administered_from\`," \
      "\`with_failsafe_ranges\` or a policy for the hosts, or end that connection. If it is a host that has left the plan," \
      "put it back, or retire it first"
  done
}

x86_64_v2() {
  [ "$(uname -m)" = x86_64 ] || return 0
  for flag in cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3; do
    grep -qw "$flag" /proc/cpuinfo && continue
    problem "the processor lacks $flag, and the images of Calico 3.31 and later need x86-64-v2;" \
      "give the virtual machine its host's processor type, or stay on Calico 3.30"
    return
  done
}

# MAJOR MINOR TEXT. Whether the first version in the text is an earlier one.
is_before() {
  printf '%s\n' "$3" | grep -o '[0-9][0-9]*\.[0-9][0-9]*' | head -n 1 | {
    IFS=. read -r major minor && [ $((major * 1000 + minor)) -lt $(($1 * 1000 + $2)) ]
  }
}

runtime_has_cni_1() {
  if systemctl is-active --quiet crio; then set -- crio 1 24; else set -- containerd 1 6; fi
  ! is_before "$2" "$3" "$(PATH=$PATH:/usr/local/bin "$1" --version 2>/dev/null)" ||
    problem "$1 is older than $2.$3, and cannot read a CNI file of version 1.0.0;" \
      "upgrade it, or call \`with_cni_version(CniVersion::V0_3_1)\`"
}

kernel_has_btf() {
  # Red Hat's kernels have the features of later ones.
  case $(uname -r) in *.el[0-9]*) ;; *)
    ! is_before 5 10 "$(uname -r)" || problem "the eBPF data plane of this release needs Linux 5.10; upgrade the kernel"
    ;;
  esac
  [ -e /sys/kernel/btf/vmlinux ] ||
    problem "the eBPF data plane of this release needs a kernel with CONFIG_DEBUG_INFO_BTF; install one"
}

no_ipvs() {
  [ ! -e /sys/class/net/kube-ipvs0 ] ||
    problem "kube-proxy has run in IPVS mode since the last boot, and the eBPF data plane would cut the host off;" \
      "set kube-proxy's mode to iptables, and reboot"
}

# MODULE OPTION PURPOSE
kernel() {
  if [ -d "/sys/module/$1" ] || modprobe --dry-run --quiet "$1" 2>/dev/null; then return; fi
  config=$({ gzip -dc /proc/config.gz || cat "/boot/config-$(uname -r)"; } 2>/dev/null)
  if printf '%s\n' "$config" | grep -qx "$2=y"; then
    return
  elif [ -n "$config" ] || [ -d "/lib/modules/$(uname -r)" ]; then
    problem "the kernel has no module $1, which $3 needs; install the kernel's modules, or plan without that"
  else
    note "SKIPPED the check for the kernel module $1, since this host lists neither its modules nor its kernel's options"
  fi
}

# IDENTITY KUBECONFIG... IDENTITY is the kubelet's kubeconfig, or empty if the roll-out brings about one.
credentials() {
  identity=$1
  shift
  for kubeconfig; do
    # A kubeconfig of the user's own needs nothing from the roll-out.
    if [ -f "$kubeconfig" ] && ! head -n 1 "$kubeconfig" | grep -q 'by calico-dsl\|by calico/node'; then continue; fi
    tool curl "fetches the token for $kubeconfig"
    [ -z "$identity" ] || [ -s "$identity" ] || [ -s /var/lib/calico-dsl/identity.kubeconfig ] ||
      problem "there is no $identity with which to fetch the token for $kubeconfig; join the host to the cluster first," \
        "or give it an identity as the manual says under \"Credentials\", or put a kubeconfig of your own there"
    return
  done
}

# KUBELET. If that unit is named and does not run yet, it may be what starts the API server.
api_server() {
  answer=$(ask_cluster get namespace kube-system 2>&1 </dev/null) && return
  if [ -n "$1" ] && ! systemctl is-active --quiet "$1"; then
    note "SKIPPED the checks on the cluster, since its API server does not answer and $1 has yet to start"
  else
    problem "kubectl cannot reach the cluster; name an administrator's kubeconfig with \`Addons::with_kubeconfig\`. It says:" \
      "$(printf '%s\n' "$answer" | tail -n 1)"
  fi
  return 1
}

# NAMESPACE NAME USER KEY... Only the keys' names are printed.
secret() {
  namespace=$1 name=$2 user=$3
  shift 3
  # shellcheck disable=SC2016 # The variables are the template's own.
  template='{{range $key, $value := .data}} {{$key}} {{end}}'
  if ! keys=$(ask_cluster get secret "$name" --namespace="$namespace" --output=go-template="$template" 2>/dev/null </dev/null); then
    problem "there is no Secret $namespace/$name, which $user reads; create it"
    return
  fi
  for key; do
    case $keys in *" $key "*) ;; *) problem "the Secret $namespace/$name has no key $key, which $user reads; add it" ;; esac
  done
}
