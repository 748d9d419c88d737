#!/usr/bin/env bash
# Builds examples/minimal.cpp outside the checkout in each way that docs/embedding.md gives, and runs it. FetchContent
# sees the last commit. Given a folder built with CUDA and MPI, it installs that instead, and links those targets.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install_packages git
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/host" "$work/moved"
cp tests/host/CMakeLists.txt "$work/host"
cp examples/minimal.cpp "$work/host/main.cpp"

if (($#)); then
  cp tests/host/gpu.cpp "$work/host"
  cmake --install "$1" --prefix "$work/prefix" >/dev/null
  cmake -S "$work/host" -B "$work/gpu" --log-level=WARNING -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  cmake --build "$work/gpu" --target host_gpu >/dev/null
  "$work/gpu/host_gpu"
  exit
fi

# try NAME CMAKE_OPTION...
try() {
  cmake -S "$work/host" -B "$work/$1" --log-level=WARNING "${@:2}" >/dev/null
  cmake --build "$work/$1" >/dev/null
  "$work/$1/host" "$work/$1/depth.safetensors" assets/motorcycle.jpg | grep ' m, give or take'
}

configure "$work/library" -DGRAPHDEPTH_PROGRAMS=OFF
cmake --install "$work/library" --prefix "$work/prefix" >/dev/null
(cd "$work/library" && cpack >/dev/null)
tar -xf "$work"/library/graphdepth-*.tar.gz -C "$work/moved" --strip-components=1
rm -r "$work/library"
diff -r "$work/prefix" "$work/moved"
rm -r "$work/prefix"

try installed -DCMAKE_PREFIX_PATH="$work/moved" &
try fetched -DGRAPHDEPTH_URL="file://$PWD" -DGRAPHDEPTH_TAG="$(git rev-parse HEAD)"
wait $!
