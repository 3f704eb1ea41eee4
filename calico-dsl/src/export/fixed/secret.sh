# Makes a Secret hold files.
# Usage: secret.sh NAMESPACE NAME [KEY PATH]... -- KUBECTL...
#
# The bytes go only through variables and a pipe: arguments show in the process list, and `kubectl apply`
# copies them into an annotation and into its error messages.
set -eu
namespace=$1 name=$2 data=''
shift 2
while [ "$1" != -- ]; do
  encoded=$(base64 -w0 <"$2")
  data="${data:+$data,}\"$1\":\"$encoded\""
  shift 2
done
shift

verb=replace
"$@" get secret "$name" --namespace="$namespace" --output=name >/dev/null 2>&1 || verb=create
printf '{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"%s","name":"%s"},"data":{%s}}' \
  "$namespace" "$name" "$data" | "$@" $verb --filename=-
