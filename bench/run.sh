#!/usr/bin/env bash
# Times the library beside PyTorch, ONNX Runtime and OpenVINO. --help lists the options.
set -euo pipefail
source "$(dirname "$0")/../scripts/setup.sh"

configure build
build build bench_worker
need_python bench
exec "$PYTHON" -m bench.compare --worker build/bench_worker "$@"
