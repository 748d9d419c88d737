#!/usr/bin/env bash
# Builds everything into build/ and runs the tests. Arguments go to CMake, such as -DGRAPHDEPTH_WERROR=ON.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages ffmpeg
configure build "$@"
build build
# Verbose, so that a test that skips for want of real data says so.
ctest --test-dir build --verbose --parallel "$(nproc)" --label-exclude cuda
