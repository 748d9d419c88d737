#!/usr/bin/env bash
# Times Cora epochs, k-NN graphs and a sampled GraphSAGE epoch beside their peers. --help lists the options.
set -euo pipefail
source "$(dirname "$0")/../scripts/setup.sh"

configure build
build build bench_graph_layers
need_python geometric
exec "$PYTHON" -m bench.graph_workloads build/bench_graph_layers "$@"
