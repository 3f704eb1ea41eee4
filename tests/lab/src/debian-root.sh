# Builds the Debian 13 root of the lab's nodes in the directory $1. Any edit here causes a rebuild.
root=$1
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 HOME=/root TMPDIR=/tmp PATH="$PATH:/usr/sbin:/usr/bin"
inside() { chroot "$root" env PATH=/usr/sbin:/usr/bin "$@"; }
apt_get() { inside apt-get --yes --quiet --no-install-recommends "$@"; }

debootstrap --variant=minbase trixie "$root"
mount -t proc proc "$root/proc"
cp /etc/hosts /etc/resolv.conf "$root/etc/"
# Status 101 tells a package's scripts to start no service.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/lab"

apt_get update
apt_get install \
  systemd dbus iproute2 iptables procps busybox-static ca-certificates curl jq openssl \
  containerd runc docker.io docker-cli podman docker-registry containernetworking-plugins \
  etcd-server etcd-client \
  nftables conntrack ipset kmod iputils-ping bird2 network-manager openssh-server openssh-client \
  python3 python3-venv ansible-core cloud-init ignition git redis-server

# Salt depends on timelib, which has no wheel. pip trusts what the host trusts, for the sake of proxies.
compiler='gcc libc6-dev python3-dev'
apt_get install $compiler
trust=/etc/ssl/certs/ca-certificates.crt
[ ! -f $trust ] || cp $trust "$root$trust"
inside python3 -m venv /opt/salt
inside /opt/salt/bin/pip install --no-cache-dir 'salt==3008.*'
mkdir "$root/etc/salt"
ln -s /opt/salt/bin/salt-call "$root/usr/bin/salt-call"
apt_get purge --autoremove $compiler
apt_get clean
inside update-ca-certificates --fresh

# A node starts nothing at boot, and cloud-init is there only for its schema.
rm "$root/usr/sbin/policy-rc.d"
rm -r "$root"/etc/systemd/system/*.wants
touch "$root/etc/cloud/cloud-init.disabled"
: >"$root/etc/resolv.conf"
