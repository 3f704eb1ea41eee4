#!/bin/sh
# Gives each Node the labels and annotations in nodes/<name>.json. It creates no Node, and removes no label.
# Usage: sh amend-nodes.sh [OPTION OF KUBECTL]...
status=0
for patch in "$(dirname "$0")"/nodes/*.json; do
  kubectl "$@" patch node "$(basename "$patch" .json)" --type=merge --patch-file="$patch" || status=1
done
exit $status
