#!/bin/sh
# Written by calico-dsl. Usage: docker-run.sh DOCKER run ARGUMENT...
#
# From Docker 29 a container may open only 1,024 files. This gives it the daemon's own hard limit, up to the 1,048,576 of
# Podman. A fixed number would keep the container from starting where the daemon may not raise its limit.
docker=$1
shift 2
daemon=$(systemctl show --property=MainPID docker.service)
limit=$(sed -n 's/^Max open files  *[^ ]*  *\([0-9][0-9]*\).*/\1/p' "/proc/${daemon#*=}/limits" 2>/dev/null)
[ "${limit:-0}" -le 1048576 ] || limit=1048576
exec "$docker" run ${limit:+"--ulimit=nofile=$limit"} "$@"
