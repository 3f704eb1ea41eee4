#!/bin/sh
# Written by calico-dsl. Makes a link to the file that names the host's real resolvers, for the kubelet's pods.
#
# systemd-resolved puts a loopback address into /etc/resolv.conf. In a pod that is the pod itself, so CoreDNS would loop.
#
# Usage: link-resolvers.sh LINK

file=/etc/resolv.conf
if grep -qs '^nameserver *127.0.0.5[34]' "$file"; then
  file=/run/systemd/resolve/resolv.conf
fi
ln -sfn "$file" "$1"
