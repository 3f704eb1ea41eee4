#!/bin/sh
# Written by calico-dsl. Runs a command unless a path exists, so that another try of the first boot repeats nothing.
#
# Usage: unless-exists.sh PATH COMMAND...

[ ! -e "$1" ] || exit 0
shift
exec "$@"
