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
