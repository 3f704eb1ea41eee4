#!/bin/sh
# Written by calico-dsl. Creates the missing directories that a service writes to, for its user. Those that exist keep
# their owner.
#
# Usage: own-directories.sh USER:[GROUP] DIRECTORY...
set -e

owner=$1
shift
for directory; do
  if [ ! -e "$directory" ]; then
    mkdir -p "$directory"
    chown "$owner" "$directory"
  fi
done
