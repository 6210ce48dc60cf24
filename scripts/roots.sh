# shellcheck shell=bash
# Sets up other systems as folders, and runs commands in them. It needs root.

SYSTEMS=${SYSTEMS:-$PWD/build/systems}

debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1
}

# Takes a root and a command. A chroot could make no user namespace, so the root is moved instead.
enter() {
  # shellcheck disable=SC2016
  unshare --mount --propagation private sh -ec '
    mount --bind "$1" "$1" && cd "$1" && shift
    mkdir -p proc sys dev tmp old && chmod 1777 tmp
    for folder in proc sys dev; do mount --rbind /$folder $folder; done
    PATH=$PATH:/usr/sbin pivot_root . old && cd /
    umount -l /old
    exec env -i PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME=/tmp "$@"' sh "$@"
}

# Takes a suite, and packages that it must have.
debian_root() {
  local root=$SYSTEMS/$1
  if [[ ! -e $root/complete ]]; then
    need_packages debootstrap debian-archive-keyring
    rm -rf "$root"
    mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
    printf 'force-unsafe-io\npath-exclude /usr/share/locale/*\n' >"$root/etc/dpkg/dpkg.cfg.d/quick"
    debootstrap --variant=minbase "$1" "$root" "$(debian_mirror)" >/dev/null
    cp /etc/hosts /etc/resolv.conf "$root/etc"
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # No server is started.
    chmod +x "$root/usr/sbin/policy-rc.d"
    touch "$root/complete"
  fi
  (($# > 1)) || return 0
  enter "$root" apt-get update -qq
  enter "$root" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null
}

# Takes a suite, an architecture, a folder to unpack into, and packages. Nothing is installed or run.
# Those whose names start with LEFT_OUT are skipped.
unpack_debian() {
  local apt=$3.apt package
  [[ ! -e $3/complete ]] || return 0
  mkdir -p "$apt"/{lists,archives}/partial "$apt/sources" "$3"
  touch "$apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $1 main" >"$apt/sources.list"
  local options=(-qq -o APT::Architecture="$2" -o APT::Architectures="$2" -o Debug::NoLocking=1
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$apt" -o Dir::State::status="$apt/status"
    -o Dir::Cache="$apt" -o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts="$apt/sources")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install -y --download-only --no-install-recommends "${@:4}" >/dev/null
  for package in "$apt"/archives/*.deb; do
    [[ ${package##*/} == ${LEFT_OUT:-none}* ]] || dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$3"
  done
  touch "$3/complete"
}

# What the build needs for arm64, into AARCH64_ROOT. The compiler has its own libc.
unpack_arm64_libraries() {
  LEFT_OUT=libc6 unpack_debian bookworm arm64 "$AARCH64_ROOT" libabsl-dev libdw-dev libelf-dev libfmt-dev \
    libhiredis-dev libiberty-dev libpq-dev libssl-dev
}
