# Gives calico-node and the CNI plugin kubeconfigs for their service accounts, and keeps the tokens in them fresh.
#
# Usage: credentials.sh ensure|await|keep|lacks-identity LIFETIME KUBELET_KUBECONFIG [ACCOUNT KUBECONFIG]...
#        credentials.sh issue SERVER ADDRESS KUBECTL...
#
# A host asks for tokens as the account `calico-credentials`, through its kubelet's credentials. Outside Kubernetes it
# is the account `calico-identity`, with a token that `issue` prints once and that the host then renews.
# Tokens go only through variables, pipes and files of mode 0600.
set -eu
umask 077
accounts=/api/v1/namespaces/kube-system/serviceaccounts
renewer=calico-credentials
holder=calico-identity
identity=/var/lib/calico-dsl/identity.kubeconfig
identity_lifetime=2592000
# calico-node mounts /var/lib/calico, so it sees a token that is replaced there. Its client reads it every minute.
tokens=/var/lib/calico/credentials
mark='# Written by calico-dsl, which replaces this file for as long as it starts with this line.'

# KEY. The first value of that key in the YAML or JSON on standard input.
field() {
  tr -d '\r' | tr ',{}' '[\n*]' | sed -n "s/^[[:space:]-]*\"\{0,1\}$1\"\{0,1\}:[[:space:]]*[\"']\{0,1\}\([^\"']*\).*/\1/p" | sed -n 1p
}

# SERVER AUTHORITY KEY VALUE
kubeconfig() {
  printf '%s\n' "$mark" 'apiVersion: v1' 'kind: Config' 'current-context: calico' \
    'contexts: [{name: calico, context: {cluster: calico, user: calico}}]' \
    "clusters: [{name: calico, cluster: {server: \"$1\", certificate-authority-data: \"$2\"}}]" \
    "users: [{name: calico, user: {$3: \"$4\"}}]"
}

# SERVER AUTHORITY TOKEN
identity_file() {
  kubeconfig "$1" "$2" token "$3"
  echo "# The account is $holder."
}

request() {
  printf '{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","spec":{"expirationSeconds":%s}}' "$1"
}

issue() {
  server=$1 address=$2
  shift 2
  view=$("$@" config view --minify --flatten --output=jsonpath='{.clusters[0].cluster}' </dev/null)
  # To another host, the loopback address would mean itself.
  [ -n "$server" ] || server=$(printf '%s\n' "$view" | field server | sed -E "s#//(127\.0\.0\.1|localhost|\[::1\]):#//$address:#")
  token=$(request $identity_lifetime | "$@" create --raw $accounts/$holder/token --filename=- | field token)
  [ -n "$token" ]
  identity_file "$server" "$(printf '%s\n' "$view" | field certificate-authority-data)" "$token"
}

# PATH. Docker leaves an empty directory where a mount's source was missing, and the DaemonSet a token that expires.
is_ours() {
  if [ -L "$1" ]; then return 1; fi
  if [ -d "$1" ]; then [ -z "$(ls -A "$1")" ] && return || return 1; fi
  [ ! -s "$1" ] || head -n 1 "$1" | grep -q 'by calico-dsl\|by calico/node'
}

# KEY. Prints the file that the source's kubeconfig holds or names under that key.
material() {
  data=$(field "$1-data" <"$source")
  path=$(field "$1" <"$source")
  if [ -n "$data" ]; then printf %s "$data" | base64 -d; elif [ -n "$path" ]; then (cd "${source%/*}" && cat "$path"); fi
}

# Reads the credentials that this host has.
connect() {
  if [ -s "$kubelet" ]; then source=$kubelet; elif grep -qs $holder $identity; then source=$identity; else return 1; fi
  server=$(field server <"$source")
  for key in certificate-authority client-certificate client-key; do material $key >"$scratch/$key" || return; done
  authority=$(base64 -w0 <"$scratch/certificate-authority")
}

# TOKEN PATH CURL_ARGUMENT...
call() {
  bearer=$1 url=$server$2
  shift 2
  { [ -z "$bearer" ] || printf 'header = "Authorization: Bearer %s"\n' "$bearer"; } |
    curl --config - --silent --show-error --globoff --noproxy '*' --max-time 20 \
      --cacert "$scratch/certificate-authority" "$@" "$url"
}

# ACCOUNT LIFETIME. Sets `token`, and lowers `granted` to the lifetime that the server allows.
fetch() {
  set -- $accounts/"$1"/token --header 'Content-Type: application/json' --data "$(request "$2")"
  [ "$source" = $identity ] || set -- "$@" --header "Impersonate-User: system:serviceaccount:kube-system:$renewer"
  [ ! -s "$scratch/client-key" ] || set -- "$@" --cert "$scratch/client-certificate" --key "$scratch/client-key"
  answer=$(call "$(field token <"$source")" "$@") || return
  token=$(printf '%s\n' "$answer" | field token)
  if [ -z "$token" ]; then
    printf 'The API server gives no token to %s: %s\n' "$source" "$answer" >&2
    return 1
  fi
  seconds=$(printf '%s\n' "$answer" | field expirationSeconds)
  [ "$seconds" -ge "$granted" ] || granted=$seconds
}

# TOKEN
is_accepted() {
  [ -n "$1" ] && call "$1" /api --fail --output /dev/null 2>/dev/null
}

# TARGET. A reader sees the old text or the new.
replace() {
  part=$(mktemp "$1.XXXXXX") && cat >"$part" && mv "$part" "$1"
}

# MODE [ACCOUNT KUBECONFIG]... With `all`, every token is renewed; else only one that the server refuses.
renew() {
  mode=$1 granted=$lifetime source=
  shift
  while [ $# -gt 0 ]; do
    account=$1 target=$2 file=$tokens/$1.token
    shift 2
    is_ours "$target" || continue
    if [ -z "$source" ] && ! connect; then
      [ "$is_check" = False ] || { echo "$target" && continue; }
      echo "There is neither $kubelet nor a token of $holder in $identity, with which to fetch a token." >&2
      return 1
    fi
    text=$(kubeconfig "$server" "$authority" tokenFile "$file")
    if [ "$mode" != all ] && [ "$text" = "$(cat "$target" 2>/dev/null)" ] && is_accepted "$(cat "$file" 2>/dev/null)"; then continue; fi
    if [ "$is_check" = False ]; then
      fetch "$account" "$lifetime" || return
      (umask 022 && mkdir -p "${target%/*}" "${tokens%/*}") && mkdir -p $tokens || return
      printf %s "$token" | replace "$file" || return
      [ ! -d "$target" ] || rmdir "$target"
      # In place, since a container may have this one file mounted.
      [ "$text" = "$(cat "$target" 2>/dev/null)" ] || printf '%s\n' "$text" >"$target" || return
    fi
    echo "$target"
  done
  if [ "$mode" = all ] && [ "$source" = $identity ]; then
    fetch $holder $identity_lifetime || return
    identity_file "$server" "$authority" "$token" | replace $identity
  fi
}

# [ACCOUNT KUBECONFIG]...
has_identity() {
  while [ $# -gt 0 ] && ! is_ours "$2"; do shift 2; done
  [ $# -eq 0 ] || [ -s "$kubelet" ] || { connect && is_accepted "$(field token <$identity)"; }
}

main() {
  action=$1
  shift
  if [ "$action" = issue ]; then
    issue "$@"
    return
  fi
  lifetime=$1 kubelet=$2 is_check=${CALICO_DSL_CHECK:-False}
  shift 2
  scratch=$(mktemp -d /run/calico-dsl.XXXXXX)
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 0' TERM
  case $action in
    lacks-identity) has_identity "$@" || printf '%s\n' "$identity" changed=yes ;;
    ensure | await)
      # A kubelet that has just started writes its kubeconfig once it has its certificate.
      tries=0
      while [ "$action$is_check" = awaitFalse ] && [ $tries -lt 60 ] && ! has_identity "$@"; do
        tries=$((tries + 1))
        sleep 2
      done
      written=$(renew refused "$@")
      [ -z "$written" ] || printf '%s\n' "$written" changed=yes
      ;;
    keep)
      while :; do
        # After a quarter of the lifetime, so that the API server can be away for the rest.
        if renew all "$@" >/dev/null; then sleep $((granted / 4)) & else sleep 10 & fi
        wait
      done
      ;;
  esac
}

main "$@"
