# Compares a Secret with files, or makes it hold them. The keys come in sorted order.
# Usage: secret.sh compare|apply NAMESPACE NAME [KEY PATH]... -- KUBECTL...
#
# The bytes go only through variables and a pipe: arguments show in the process list, and `kubectl apply`
# copies them into an annotation and into its error messages.
set -eu
action=$1 namespace=$2 name=$3 data='' wanted=''
shift 3
while [ "$1" != -- ]; do
  encoded=$(base64 -w0 <"$2")
  data="${data:+$data,}\"$1\":\"$encoded\"" wanted="$wanted$1=$encoded "
  shift 2
done
shift

template='{{range $key, $value := .data}}{{$key}}={{$value}} {{end}}'
verb=replace
held=$("$@" get secret "$name" --namespace="$namespace" --output=go-template="$template" 2>/dev/null) || verb=create
[ "$held" != "$wanted" ] || exit 0
[ "$action" = apply ] || exit 1
printf '{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"%s","name":"%s"},"data":{%s}}' \
  "$namespace" "$name" "$data" | "$@" $verb --filename=-
