#!/bin/sh
# Written by calico-dsl. Waits until a command succeeds in a unit's container, and logs each new reason why it fails.
#
# Usage: await-ready.sh ctr|docker|podman PROGRAM CONTAINER COMMAND...

kind=$1 program=$2
shift 2

# systemd counts a wait that a stop ends as a failure.
trap 'exit 0' TERM

attempt() {
  if [ "$kind" = ctr ]; then
    # An attempt that was cut short keeps its id, which ctr then refuses.
    timeout 40 "$program" t exec "--exec-id=ready-$count" "$@"
  else
    timeout 40 "$program" exec "$@"
  fi
}

count=0 logged=
until reason=$(attempt "$@" 2>&1); do
  # systemd does not end this wait when the container's client ends.
  kill -0 "$MAINPID" || exit
  [ "$reason" = "$logged" ] || printf '%s\n' "$reason"
  logged=$reason count=$((count + 1))
  sleep 1
done
