# Sourced by the other scripts: packages and the build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

BUILD_PACKAGES=(g++ cmake ninja-build pkg-config graphviz libabsl-dev libboost-dev libcli11-dev
  libdw-dev libelf-dev libfmt-dev libhiredis-dev libiberty-dev libpq-dev libssl-dev
  nlohmann-json3-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev gdb python3-dev libglib2.0-dev qtbase5-dev qt6-base-dev
  memcached redis-server postgresql pigz pbzip2 zstd xz-utils rocksdb-tools iproute2 openssl clang
  libc++-dev libc++abi-dev libjemalloc2 libtcmalloc-minimal4 libmimalloc-dev chromium chromium-driver
  python3-selenium nodejs default-jdk-headless dpkg-dev file man-db zsh bsdutils libgrpc++-dev
  libpoco-dev libboost-thread-dev libevent-dev libgstreamer1.0-dev librdkafka-dev libspdlog-dev
  libtbb-dev libuv1-dev libzmq3-dev nginx-light rustc golang-go musl-tools libc6-i386)
LINT_PACKAGES=(clang clang-format clang-tidy jq python3)

# Installs those of the given Debian packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Install the equivalents of these yourself: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Takes options for CMake. A build folder that exists keeps its generator and its other options. No
# script changes a compiler flag there, so each reuses what the others have built.
configure_build() {
  local generator=(-G Ninja)
  [[ ! -e build/CMakeCache.txt ]] || generator=()
  cmake -S . -B build "${generator[@]}" --log-level=WARNING "$@"
}

# Takes targets.
build() {
  cmake --build build --parallel "$(nproc)" --target "$@"
}
