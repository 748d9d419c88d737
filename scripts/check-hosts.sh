#!/usr/bin/env bash
# What host applications do to a header-only library. Arguments choose among the checks at the end of this file.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
compile=(g++ -std=c++23 -Iinclude)
inputs=(weights/depth.safetensors assets/motorcycle.jpg)

# Those that need neither CUDA nor MPI. A kernel's parts are not headers.
headers() {
  (cd include && find graphdepth -name '*.hpp') | grep -vE '/cuda/|/(mpi|nccl|implementation)\.hpp' | sort
}

check_headers_alone() {
  headers | xargs -P "$(nproc)" -I{} "${compile[@]}" -fsyntax-only -include {} -x c++ /dev/null \
    -Wall -Wextra -Wpedantic -Wshadow -Werror
}

# Both files include every header. One has the host's own stb_image, and the other is for AVX2 and is never called.
check_two_files() {
  install_packages qemu-user
  headers | sed 's/.*/#include <&>/' >"$work/all.hpp"
  printf '#define STB_IMAGE_IMPLEMENTATION\n#include <stb/stb_image.h>\n' | cat - "$work/all.hpp" examples/minimal.cpp >"$work/main.cpp"
  cat "$work/all.hpp" tests/host/uses_predictor.cpp >"$work/wide.cpp"
  "${compile[@]}" -O2 -c "$work/main.cpp" -o "$work/main.o"
  "${compile[@]}" -O2 -mavx2 -c "$work/wide.cpp" -o "$work/wide.o"
  configure build
  build build graphdepth_program aerial_scenes
  # The shipped model would take minutes under an emulator.
  build/aerial_scenes "$work/scenes" 2 1 32 >/dev/null
  build/graphdepth train --data "$work/scenes/whu" --encoder resnet18 --max-depth 1000 --height 32 --width 64 --steps 1 \
    --val-share 0 --out "$work/run" >/dev/null 2>&1
  g++ "$work/main.o" "$work/wide.o" -o "$work/main_first"
  g++ "$work/wide.o" "$work/main.o" -o "$work/wide_first"
  for program in main_first wide_first; do
    qemu-x86_64 -cpu Nehalem "$work/$program" "$work/run/model.safetensors" "${inputs[1]}"
  done
}

check_fast_math() {
  configure build/fast-math -DGRAPHDEPTH_UNITY=ON -DCMAKE_CXX_FLAGS=-ffast-math
  build build/fast-math library_tests
  build/fast-math/tests/library_tests
}

check_empty_root() {
  mkdir "$work/root"
  "${compile[@]}" -O2 -static examples/minimal.cpp -o "$work/root/minimal"
  cp "${inputs[@]}" "$work/root"
  unshare --map-root-user --root "$work/root" /minimal "${inputs[@]##*/}"
}

check_memory() {
  local early late
  "${compile[@]}" -O2 tests/host/frames.cpp -o "$work/frames"
  for limit in float32:146484 int8:78125; do
    read -r early late <<<"$("$work/frames" "${inputs[0]}" "${limit%:*}" 1000)"
    expect "Peak kB over 1,000 frames in ${limit%:*}" "$late" '<=' "${limit#*:}"
    expect "Its growth after the first 200" "$((late - early))" '<=' 4096
  done
  ((misses == 0))
}

check_threads() {
  install_packages clang-22 libclang-rt-22-dev
  configure build/threads -DGRAPHDEPTH_UNITY=ON -DCMAKE_CXX_COMPILER=clang++-22 -DGRAPHDEPTH_SANITIZE=thread
  build build/threads library_tests data_tests
  setarch -R build/threads/tests/library_tests --test-case='*hread*'
  setarch -R build/threads/tests/data_tests --source-file='*loader.cpp'
}

# The README's two commands, in a clone of the last commit on a bare Debian testing, which has GCC 16 and newer
# libraries than Debian 12. It needs root.
check_bare_debian() {
  install_packages debootstrap git
  debootstrap --variant=minbase testing "$work/debian" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
  git clone --quiet . "$work/debian/graphdepth"
  unshare --mount --pid --fork --root "$work/debian" --mount-proc --wd /graphdepth \
    env -u GRAPHDEPTH_DATA -u CMAKE_CXX_COMPILER_LAUNCHER sh -c 'scripts/demo.sh && scripts/test.sh'
}

# The .deb, installed by apt on a bare Debian 12, which has no GCC 16. It needs root.
check_debian_package() {
  install_packages debootstrap dpkg-dev file
  configure build
  build build graphdepth_program graphdepth_c
  debootstrap --variant=minbase bookworm "$work/bookworm" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
  cpack --config build/CPackConfig.cmake -G DEB -B "$work/bookworm/tmp" >/dev/null
  cp tests/codecs/files/orientation-6.* "$work/bookworm/tmp"
  unshare --mount --pid --fork --root "$work/bookworm" --mount-proc --wd /tmp \
    sh -c 'apt-get install -y -qq ./graphdepth_*.deb >/dev/null && graphdepth predict orientation-6.*'
}

(($#)) || set -- headers_alone two_files fast_math empty_root memory threads debian_package bare_debian
for check in "$@"; do
  echo "== $check"
  "check_$check"
done
