# Sourced by the other scripts: packages and the build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

BUILD_PACKAGES=(g++ cmake ninja-build pkg-config graphviz libabsl-dev libboost-dev libcli11-dev
  libdw-dev libelf-dev libfmt-dev libhiredis-dev libpq-dev libssl-dev nlohmann-json3-dev)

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

# Takes options for CMake. A build folder that exists keeps its generator.
build() {
  local generator=(-G Ninja)
  [[ ! -e build/CMakeCache.txt ]] || generator=()
  cmake -S . -B build "${generator[@]}" --log-level=WARNING "$@"
  cmake --build build --parallel "$(nproc)"
}
