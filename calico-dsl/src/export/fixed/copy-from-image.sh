# Copies one file out of an image, without running the image.
# Usage: copy-from-image.sh ctr|docker|podman PROGRAM IMAGE PATH TARGET PULL_ARGUMENT...
set -eu
engine=$1 program=$2 image=$3 path=$4 target=$5
shift 5
part=$target.part root=$target.root container=calico-dsl-copy

fail() {
  printf '%s in %s %s\n' "$path" "$image" "$1" >&2
  exit 1
}

# Follows links as a process in the container would: an absolute one starts at the image's root, not the host's.
resolve() {
  found='' rest=$path links=0
  while [ -n "$rest" ]; do
    name=${rest%%/*}
    rest=${rest#"$name"}
    rest=${rest#/}
    if [ "$name" = .. ]; then
      found=${found%/*}
    elif [ -L "$root$found/$name" ]; then
      link=$(readlink "$root$found/$name")
      case $link in /*) found='' ;; esac
      rest=$link/$rest links=$((links + 1))
      [ $links -le 40 ] || fail 'is a loop of links'
    elif [ -n "$name" ] && [ "$name" != . ]; then
      found=$found/$name
    fi
  done
}

clean_up() {
  if [ "$engine" = ctr ]; then
    "$program" images unmount --rm "$root" || true
    rmdir "$root" || true
  else
    "$program" rm --force --volumes $container || true
  fi
  rm -rf "$part"
} >/dev/null 2>&1

# A run that was killed may have left its mount or its container.
clean_up
trap clean_up EXIT

if [ "$engine" = ctr ]; then
  # Like Docker and Podman, it asks a registry only for an image that the host lacks.
  "$program" images list -q | grep -qxF "$image" || "$program" "$@" >/dev/null
  mkdir "$root"
  "$program" images mount "$image" "$root" >/dev/null
  resolve
  [ ! -f "$root$found" ] || cp "$root$found" "$part"
else
  # `create` wants a command even where the image has none. It is never run.
  "$program" create --name $container "$image" none >/dev/null
  # Podman always follows links, and has no flag for it.
  if [ "$engine" = docker ]; then set -- --follow-link; else set --; fi
  "$program" cp "$@" "$container:$path" "$part"
fi
[ -f "$part" ] && [ ! -L "$part" ] || fail 'is not a file'
mv "$part" "$target"
