#!/bin/sh
# Written by calico-dsl. containerd runs this in place of runc for the containers that units start with ctr.
#
# ctr writes a limit of 1,024 open files into a container's specification, so LimitNOFILE= has no effect, and only
# containerd 2.3 has a flag for it. This puts containerd's own hard limit there, up to the 1,048,576 of Podman.
# Raising it afterwards would race with the container's first children, and need CAP_SYS_RESOURCE.

# shellcheck disable=SC3045 # dash, bash and BusyBox all have these options.
limit=$(ulimit -Hn)
[ "$limit" -le 1048576 ] || limit=1048576

previous=
for word; do
  if [ "$previous" = --bundle ]; then
    sed -i -E "s/(NOFILE.,.hard.:)1024(,.soft.:)1024/\1$limit\2$limit/" "$word/config.json"
  fi
  previous=$word
done
exec runc "$@"
