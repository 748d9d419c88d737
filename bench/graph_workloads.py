"""Times Cora epochs, k-NN graphs and a sampled GraphSAGE epoch, here and in each form of the peer.

Usage: python -m bench.graph_workloads build/bench_graph_layers
Cora needs GRAPHDEPTH_DATA, and PyTorch Geometric's sampler needs pyg-lib. Each side first has one untimed run.
"""

from __future__ import annotations

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import torch_geometric
from safetensors.torch import save_file
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import nn as geometric
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

from bench.graph_cora import load_cora

Tensors = dict[str, Tensor]
Run = Callable[[], float]
K = 16


@dataclass
class Workload:
    name: str
    tensors: Tensors
    peers: dict[str, Callable[[], Run]]
    rounds: int
    tolerance: float  # Relative, of the number that a run gives.


class CoraNetwork(nn.Module):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.6 if kind == "gat" else 0.5)
        self.activation = nn.ELU() if kind == "gat" else nn.ReLU()
        if kind == "gat":
            self.first = geometric.GATConv(1433, 8, heads=8, dropout=0.6)
            self.second = geometric.GATConv(64, 7, dropout=0.6)
        else:
            layer = partial(geometric.GCNConv, cached=True) if kind == "gcn" else geometric.SAGEConv
            self.first, self.second = layer(1433, 16), layer(16, 7)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        return self.second(self.dropout(self.activation(self.first(self.dropout(x), edges))), edges)


def cora_epoch(kind: str, cora: Tensors, form: str) -> Run:
    x, edges, train = cora["x"], cora["edges"], cora["train"]
    if form == "CSR matrix":
        ones = torch.ones(edges.shape[1])
        edges = torch.sparse_coo_tensor(edges.flip(0), ones, (len(x), len(x))).coalesce().to_sparse_csr()
    network = CoraNetwork(kind)
    forward = torch.compile(network) if form == "torch.compile" else network
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4, fused=True)
    labels = cora["y"][train]

    def run() -> float:
        optimizer.zero_grad()
        loss = functional.cross_entropy(forward(x, edges)[train], labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return run


def kd_tree(points: Tensor) -> Run:
    array = points.numpy()
    return lambda: float(KDTree(array).query(array, K, workers=torch.get_num_threads())[1].sum())


def cdist_topk(points: Tensor, chunk: int) -> Run:
    def nearest(queries: Tensor) -> int:
        return int(torch.cdist(queries, points).topk(K, largest=False).indices.sum())

    return lambda: sum(map(nearest, points.split(chunk)))


def sampled_epoch(tensors: Tensors) -> Run:
    data = Data(x=tensors["x"], y=tensors["y"], edge_index=tensors["edges"])
    loader = NeighborLoader(data, num_neighbors=[10, 5], batch_size=1024, shuffle=True)
    network = geometric.GraphSAGE(data.x.shape[1], 128, num_layers=2, out_channels=16)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, fused=True)

    def run() -> float:
        edges = 0
        for batch in loader:
            optimizer.zero_grad()
            # With these counts each layer skips the nodes that later ones do not need, as ours does on its block.
            logits = network(
                batch.x,
                batch.edge_index,
                num_sampled_nodes_per_hop=batch.num_sampled_nodes,
                num_sampled_edges_per_hop=batch.num_sampled_edges,
            )
            functional.cross_entropy(logits[: batch.batch_size], batch.y[: batch.batch_size]).backward()
            optimizer.step()
            edges += batch.num_edges
        return edges

    return run


def workloads(options: argparse.Namespace) -> Iterator[Workload]:
    if "cora" in options.only and (arrays := load_cora()):
        cora = {name: torch.from_numpy(array) for name, array in arrays.items()}
        cora["x"] /= cora["x"].sum(1, keepdim=True)
        forms = ["edge list", "CSR matrix", *["torch.compile"] * options.compile]
        for kind in ("gcn", "gat", "sage"):
            peers: dict[str, Callable[[], Run]] = {
                f"PyG, {form}": partial(cora_epoch, kind, cora, form) for form in forms
            }
            yield Workload(f"cora_{kind}", cora, peers, 50, 0.5)
    if "knn" in options.only:
        points = torch.rand(20_000, 3)
        yield Workload("knn_3", {"points": points}, {"SciPy's k-d tree": partial(kd_tree, points)}, 9, 1e-4)
        points = torch.randn(20_000, 64)
        peers = {f"cdist and topk, {chunk} rows": partial(cdist_topk, points, chunk) for chunk in (128, 2048)}
        yield Workload("knn_64", {"points": points}, peers, 3, 1e-4)
    if "sampled" in options.only and not torch_geometric.typing.WITH_PYG_LIB:
        print("The sampled epoch is skipped: it needs pyg-lib, which conda-forge has", file=sys.stderr)
    elif "sampled" in options.only:
        nodes = 200_000
        graph = {
            "x": torch.randn(nodes, 64),
            "y": torch.randint(16, (nodes,)),
            "edges": torch.randint(nodes, (2, 2_000_000)),
        }
        yield Workload("sampled", graph, {"PyG with pyg-lib": partial(sampled_epoch, graph)}, 1, 0.01)


def timed(run: Run, rounds: int) -> tuple[float, float]:
    result = run()
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worker")
    parser.add_argument("--only", nargs="+", choices=["cora", "knn", "sampled"], default=["cora", "knn", "sampled"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--compile", action="store_true", help="also time Cora under torch.compile")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    print("| Work | Ours, ms | Peer | Its ms | Over ours |\n|---|---|---|---|---|")
    for work in workloads(options):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "tensors.safetensors"
            save_file(work.tensors, path)
            command = [options.worker, work.name, str(path), str(options.threads), str(work.rounds)]
            ours, our_result = map(float, subprocess.check_output(command).split())
        for peer, make in work.peers.items():
            theirs, result = timed(make(), work.rounds)
            if not math.isclose(our_result, result, rel_tol=work.tolerance):
                sys.exit(f"{work.name}: a run gives {our_result} here and {result} in {peer}")
            print(
                f"| {work.name} | {1000 * ours:.1f} | {peer} | {1000 * theirs:.1f} | {theirs / ours:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
