#!/usr/bin/env bash
# Times GCN, GAT and GraphSAGE beside PyTorch Geometric's. --help lists the options.
set -euo pipefail
source "$(dirname "$0")/../scripts/setup.sh"

configure build
build build bench_graph_layers
need_python geometric
exec "$PYTHON" -m bench.graph_layers build/bench_graph_layers "$@"
