"""Times a forward and backward pass of GCN, GAT and GraphSAGE, here and in PyTorch Geometric, on one random graph.

Usage: python -m bench.graph_layers build/bench_graph_layers
Both sides have the same weights and inputs, and a first pass in which to prepare the graph.
"""

from __future__ import annotations

import argparse
import math
import statistics
import subprocess
import sys
import time

import numpy as np
import torch
from torch import nn
from torch_geometric import nn as geometric

from oracle.seeded import random_bits, seed_weights, uniform

CHANNELS, HEADS = 64, 4


def peer(layer: nn.Module, options: argparse.Namespace, sparse: bool) -> tuple[float, float]:
    ends = random_bits("edges", 2 * options.edges) % np.uint64(options.nodes)
    edges = torch.from_numpy(ends.astype(np.int64).reshape(-1, 2).T.copy())
    if sparse:
        shape = (options.nodes, options.nodes)
        edges = torch.sparse_coo_tensor(edges.flip(0), torch.ones(options.edges), shape).coalesce().to_sparse_csr()
    seed_weights(layer)
    x = uniform("x", (options.nodes, CHANNELS)).requires_grad_()
    dy = uniform("output gradient", (options.nodes, CHANNELS))

    def seconds() -> float:
        x.grad = None
        start = time.perf_counter()
        layer(x, edges).backward(dy)
        return time.perf_counter() - start

    seconds()
    median = statistics.median(seconds() for _ in range(options.rounds))
    assert x.grad is not None
    return median, x.grad.double().norm().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worker")
    for name, default in {"nodes": 100_000, "edges": 1_000_000, "threads": 2, "rounds": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    layers = {
        "gcn": lambda: geometric.GCNConv(CHANNELS, CHANNELS, cached=True),
        "gat": lambda: geometric.GATConv(CHANNELS, CHANNELS // HEADS, heads=HEADS),
        "sage": lambda: geometric.SAGEConv(CHANNELS, CHANNELS),
    }
    print("| Layer | Ours, ms | PyG on an edge list, ms | over ours | PyG on a CSR matrix, ms | over ours |")
    print("|---|---|---|---|---|---|")
    for name, make in layers.items():
        numbers = (options.nodes, options.edges, options.threads, options.rounds)
        ours, our_norm = map(float, subprocess.check_output([options.worker, name, *map(str, numbers)]).split())
        cells = [name, f"{1000 * ours:.0f}"]
        for sparse in (False, True):
            theirs, their_norm = peer(make(), options, sparse)
            # A CSR matrix merges the few repeated edges.
            if not math.isclose(our_norm, their_norm, rel_tol=1e-3 if sparse else 1e-4):
                sys.exit(f"{name}: the gradient's norm is {our_norm} here and {their_norm} in PyTorch Geometric")
            cells += [f"{1000 * theirs:.0f}", f"{theirs / ours:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
