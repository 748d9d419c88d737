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

from oracle.seeded import seed_weights, uniform

FIXTURE = Path(__file__).parent.parent / "tests/graph/fixtures/pyg.txt"
INPUTS, OUTPUTS = 5, 3

# Node 6 is isolated and node 5 only speaks. There are self-loops, and edges that repeat.
TANGLE = [(0, 1), (2, 2), (1, 0), (3, 1), (0, 1), (4, 3), (5, 1), (2, 3), (3, 3), (1, 4), (0, 1), (3, 2), (5, 0)]
GRAPHS = {"tangle": (7, TANGLE), "loops": (2, [(0, 0), (1, 0), (0, 0)]), "no_edges": (3, []), "empty": (0, [])}
LAYERS: dict[str, Callable[[], nn.Module]] = {
    "gcn": lambda: geometric.GCNConv(INPUTS, OUTPUTS),
    "gcn_weighted": lambda: geometric.GCNConv(INPUTS, OUTPUTS),
    "gat": lambda: geometric.GATConv(INPUTS, OUTPUTS, heads=2),
    "gat_averaged": lambda: geometric.GATConv(INPUTS, OUTPUTS, heads=3, concat=False, negative_slope=0.1),
    "sage": lambda: geometric.SAGEConv(INPUTS, OUTPUTS),
    "sage_sum": lambda: geometric.SAGEConv(INPUTS, OUTPUTS, aggr="sum"),
    "sage_max": lambda: geometric.SAGEConv(INPUTS, OUTPUTS, aggr="max"),
}


def results(kind: str, graph: str) -> Iterator[tuple[str, Tensor]]:
    nodes, edges = GRAPHS[graph]
    layer = LAYERS[kind]()
    seed_weights(layer)
    layer.double()
    inputs = {"x": uniform("x", (nodes, INPUTS))}
    if kind == "gcn_weighted":
        inputs["edge_weights"] = uniform("edge_weights", (len(edges),), 0.1, 2)
    inputs = {name: values.double().requires_grad_() for name, values in inputs.items()}
    x, *weights = inputs.values()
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
    for graph in GRAPHS:
        for kind in LAYERS:
            lines |= {f"{graph}/{kind}/{name}": tensor.flatten().tolist() for name, tensor in results(kind, graph)}
    words = ([name, str(len(numbers)), *(f"{number:.9g}" for number in numbers)] for name, numbers in lines.items())
    FIXTURE.write_text("".join(" ".join(line) + "\n" for line in words))


if __name__ == "__main__":
    main()
