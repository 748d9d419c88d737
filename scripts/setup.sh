# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root, installs what is missing and builds.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# install_packages PACKAGE...: on Debian and its relatives, installs those that are missing.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# No Debian has CMake 4.4 yet, so Kitware's wheel stands in for an older one.
need_cmake() {
  PATH=$PWD/build/python-cmake/bin:$PATH
  [[ ! $(cmake --version 2>/dev/null) =~ version\ (4\.([4-9]|[1-9][0-9])|[5-9]\.) ]] || return 0
  PYTHON='' need_python cmake
  hash -r
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  command -v "${CXX:-c++}" >/dev/null || install_packages g++
  need_cmake
  install_packages make libstb-dev nlohmann-json3-dev libcli11-dev libtomlplusplus-dev libyaml-cpp-dev doctest-dev \
    pkgconf libheif-dev libwebp-dev libtiff-dev libzip-dev libdeflate-dev
  cmake -S . -B "$1" --log-level=WARNING "${@:2}" >&2
}

# build FOLDER [TARGET...]: everything, if no target is named.
build() {
  local targets=("${@:2}")
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${targets[@]:-all}" >&2
}

# need_python GROUP: unless PYTHON is set, sets it to a virtual environment with that group of pyproject.toml.
need_python() {
  [[ -z ${PYTHON:-} ]] || return 0
  local environment=$PWD/build/python-$1
  PYTHON=$environment/bin/python
  [[ ! $environment/ready -nt pyproject.toml ]] || return 0
  install_packages python3-venv
  python3 -m venv "$environment"
  "$PYTHON" -m pip install --quiet 'pip>=25.1' >&2
  "$PYTHON" -m pip install --quiet --group "$1" >&2
  touch "$environment/ready"
}

has_cuda() {
  command -v nvcc >/dev/null
}

# json_number KEY: from the one-line JSON object on standard input.
json_number() {
  sed -nE "s/.*\"$1\":([-+.0-9e]+).*/\1/p"
}

misses=0
# expect WHAT VALUE '<'|'<='|'>='|'>' TARGET. An empty value is a miss, and `misses` counts them.
expect() {
  local verdict=holds
  [[ -n $2 ]] && awk "BEGIN { exit !($2 $3 $4) }" || verdict=MISSED misses=$((misses + 1))
  echo "$1: $2 $3 $4 $verdict"
}
