#!/bin/sh
# Written by calico-dsl. Runs a command only while a service runs, so that it starts no service that the host does not use.
#
# Usage: if-active.sh SERVICE COMMAND...

systemctl is-active --quiet "$1" || exit 0
shift
exec "$@"
