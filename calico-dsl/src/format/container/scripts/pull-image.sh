#!/bin/sh
# Written by calico-dsl. Pulls an image unless the host has it, so that a service starts while its registry is down.
#
# Usage: pull-image.sh ctr|docker|podman PROGRAM PULL-ARGUMENT... IMAGE

kind=$1 program=$2
shift 2
for image; do :; done

if [ "$kind" = ctr ]; then
  "$program" images list -q | grep -qxF "$image" && exit
else
  "$program" inspect --type=image "$image" >/dev/null 2>&1 && exit
fi
exec "$program" "$@" >/dev/null
