"""Writes tests/graph/fixtures/pyg.txt: PyTorch Geometric's outputs and gradients, in float64, on awkward graphs.

Usage: python -m oracle.graph_layers
A line is a name, a count, and that many numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch_geometric import nn as geometric
from torch_geometric.utils import softmax

from oracle.seeded import seed_weights, uniform

FIXTURE = Path(__file__).parent.parent / "tests/graph/fixtures/pyg.txt"
INPUTS, OUTPUTS, EDGE_DIM, TARGET_INPUTS = 5, 3, 2, 4

# Node 6 is isolated and node 5 only speaks. There are self-loops, and edges that repeat.
TANGLE = [(0, 1), (2, 2), (1, 0), (3, 1), (0, 1), (4, 3), (5, 1), (2, 3), (3, 3), (1, 4), (0, 1), (3, 2), (5, 0)]
GRAPHS = {"tangle": (7, TANGLE), "loops": (2, [(0, 0), (1, 0), (0, 0)]), "no_edges": (3, []), "empty": (0, [])}
# The source and target counts of two bipartite graphs, which have TANGLE's edges.
BIPARTITE = {"narrowing": (7, 5), "widening": (6, 8)}


class EdgeSoftmax(nn.Module):
    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        return softmax(edge_attr * x[edge_index[0], :EDGE_DIM], edge_index[1], num_nodes=len(x))


def perceptron(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, OUTPUTS))


LAYERS: dict[str, Callable[[], nn.Module]] = {
    "gcn": lambda: geometric.GCNConv(INPUTS, OUTPUTS),
    "gcn_weighted": lambda: geometric.GCNConv(INPUTS, OUTPUTS),
    "gat": lambda: geometric.GATConv(INPUTS, OUTPUTS, heads=2),
    "gat_averaged": lambda: geometric.GATConv(INPUTS, OUTPUTS, heads=3, concat=False, negative_slope=0.1),
    "sage": lambda: geometric.SAGEConv(INPUTS, OUTPUTS),
    "sage_sum": lambda: geometric.SAGEConv(INPUTS, OUTPUTS, aggr="sum"),
    "sage_max": lambda: geometric.SAGEConv(INPUTS, OUTPUTS, aggr="max"),
    "sage_narrow": lambda: geometric.SAGEConv(INPUTS, 2),
    "gat_no_loops": lambda: geometric.GATConv(INPUTS, OUTPUTS, heads=2, add_self_loops=False),
    "gatv2": lambda: geometric.GATv2Conv(INPUTS, OUTPUTS, heads=2),
    "gatv2_edges": lambda: geometric.GATv2Conv(INPUTS, OUTPUTS, heads=2, concat=False, edge_dim=EDGE_DIM),
    "gatv2_no_loops_edges": lambda: geometric.GATv2Conv(INPUTS, OUTPUTS, add_self_loops=False, edge_dim=EDGE_DIM),
    "gin": lambda: geometric.GINConv(perceptron(INPUTS), train_eps=True),
    "edge_conv": lambda: geometric.EdgeConv(perceptron(2 * INPUTS)),
    "softmax_edges": EdgeSoftmax,
}
BIPARTITE_LAYERS: dict[str, Callable[[], nn.Module]] = {
    "sage_unequal": lambda: geometric.SAGEConv((INPUTS, TARGET_INPUTS), OUTPUTS),
    "gatv2_unequal": lambda: geometric.GATv2Conv((INPUTS, TARGET_INPUTS), OUTPUTS, heads=2),
} | {kind: LAYERS[kind] for kind in ("gat", "gatv2_no_loops_edges", "gin", "edge_conv")}


def results(kind: str, graph: str) -> Iterator[tuple[str, Tensor]]:
    nodes, edges = (BIPARTITE[graph][0], TANGLE) if graph in BIPARTITE else GRAPHS[graph]
    layer = (LAYERS | BIPARTITE_LAYERS)[kind]()
    seed_weights(layer)
    layer.double()
    inputs = {"x": uniform("x", (nodes, INPUTS))}
    if kind == "gcn_weighted":
        inputs["edge_weights"] = uniform("edge_weights", (len(edges),), 0.1, 2)
    if kind.endswith("_edges"):
        inputs["edge_attr"] = uniform("edge_attr", (len(edges), EDGE_DIM))
    if graph in BIPARTITE:
        channels = TARGET_INPUTS if kind.endswith("_unequal") else INPUTS
        inputs["targets"] = uniform("targets", (BIPARTITE[graph][1], channels))
    inputs = {name: values.double().requires_grad_() for name, values in inputs.items()}
    x = (inputs["x"], inputs["targets"]) if graph in BIPARTITE else inputs["x"]
    weights = [values for name, values in inputs.items() if name.startswith("edge_")]
    output = layer(x, torch.tensor(edges, dtype=torch.long).reshape(-1, 2).T, *weights)
    output.backward(uniform("output gradient", output.shape).double())
    yield "output", output
    # Of repeated self-loops only the last one's weight is used, yet PyTorch gives each that one's gradient.
    if graph == "loops":
        inputs.pop("edge_weights", None)
    for name, tensor in (*inputs.items(), *layer.named_parameters()):
        yield name, torch.zeros_like(tensor) if tensor.grad is None else tensor.grad


def main() -> None:
    lines = {f"{graph}/graph": [nodes, *sum(edges, ())] for graph, (nodes, edges) in GRAPHS.items()}
    for graph, (sources, targets) in BIPARTITE.items():
        lines |= {f"{graph}/graph": [sources, *sum(TANGLE, ())], f"{graph}/targets": [targets]}
    for graph in (*GRAPHS, *BIPARTITE):
        for kind in BIPARTITE_LAYERS if graph in BIPARTITE else LAYERS:
            lines |= {f"{graph}/{kind}/{name}": tensor.flatten().tolist() for name, tensor in results(kind, graph)}
    words = ([name, str(len(numbers)), *(f"{number:.9g}" for number in numbers)] for name, numbers in lines.items())
    FIXTURE.write_text("".join(" ".join(line) + "\n" for line in words))


if __name__ == "__main__":
    main()
