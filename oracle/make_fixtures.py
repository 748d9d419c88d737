"""Writes tests/oracle/fixtures. Usage: python -m oracle.make_fixtures [NAME...]

A fixture holds its inputs' seed and then one line for each result: its name, PyTorch's own relative error in
float32, float16 and bfloat16 (0 where not measured), and the projections of its float64 values.
"""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torchvision.models.resnet import BasicBlock, Bottleneck

from oracle.experiments import Block, Descent, Results, Training
from oracle.graphdepth_torch import Sage, Stage
from oracle.seeded import project

FOLDER = Path(__file__).parent.parent / "tests/oracle/fixtures"
K = 16
Experiment = Callable[[int, torch.dtype], Results]


@dataclasses.dataclass(frozen=True)
class Fixture:
    experiment: Experiment
    measured_types: tuple[torch.dtype, ...] = ()
    candidate_seeds: int = 1


class KinkDistance(TorchFunctionMode):
    """Finds how close a run comes to a ReLU's kink or to a tie for the last neighbour, relative to the values' size.

    In a small network, rounding across one of those changes the gradients a thousand times more than all other
    rounding does, so only inputs that stay clear of them can hold float32 to a tight limit.
    """

    def __init__(self) -> None:
        super().__init__()
        self.least = math.inf

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is nn.functional.relu and torch.is_grad_enabled():
            self.least = min(self.least, (args[0].abs().min() / args[0].std()).item())
        elif func is torch.Tensor.argsort and args[0].shape[-1] > K + 1:
            distances = args[0].sort().values
            self.least = min(self.least, (distances[..., K] / distances[..., K - 1] - 1).min().item())
        return func(*args, **(kwargs or {}))


def smoothest_seed(fixture: Fixture) -> int:
    experiment = fixture.experiment
    forward = dataclasses.replace(experiment, steps=0) if isinstance(experiment, Training) else experiment

    def clearance(seed: int) -> float:
        with KinkDistance() as distance:
            forward(seed, torch.float64)
        return distance.least

    return max(range(fixture.candidate_seeds), key=clearance) if fixture.candidate_seeds > 1 else 0


def relative_errors(rounded: Results, exact: Results) -> dict[str, float]:
    """A map is nearly flat, so its error is measured against its variation."""
    sizes = {name: np.linalg.norm(x - x.mean() if name.startswith("map/") else x) for name, x in exact.items()}
    return {name: float(np.linalg.norm(rounded[name] - x) / (sizes[name] or 1)) for name, x in exact.items()}


def pytorch_errors(fixture: Fixture, seed: int, exact: Results) -> dict[torch.dtype, dict[str, float]]:
    """The error of a handful of numbers can be near zero by luck, so theirs is the largest over fifteen inputs."""
    experiment = fixture.experiment
    errors = {dtype: relative_errors(experiment(seed, dtype), exact) for dtype in fixture.measured_types}
    for other in range(seed + 1, seed + 15) if errors else ():
        few = {name: x for name, x in experiment(other, torch.float64).items() if x.size <= 8}
        for dtype, by_name in errors.items():
            for name, error in relative_errors(experiment(other, dtype), few).items():
                by_name[name] = max(by_name[name], error)
    return errors


def write(name: str, fixture: Fixture) -> None:
    seed = smoothest_seed(fixture)
    exact = fixture.experiment(seed, torch.float64)
    errors = pytorch_errors(fixture, seed, exact)
    lines = [f"seed {seed}"]
    for result, values in sorted(exact.items()):
        own = (f"{errors[dtype][result]:.2e}" if dtype in errors else "0" for dtype in ALL_TYPES)
        lines.append(" ".join([result, *own, *(f"{number:.11g}" for number in project(values))]))
    (FOLDER / f"{name}.txt").write_text("\n".join(lines) + "\n")


def block(make: Callable[[], nn.Module], *shapes: tuple[int, ...]) -> Fixture:
    return Fixture(Block(make, shapes), candidate_seeds=100)


def shortcut(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs))


def stage(graph: str) -> Fixture:
    return block(lambda: Stage(80, 32, True, Sage(32, graph, K)), (2, 32, 7, 9), (2, 48, 14, 17))


ALL_TYPES = (torch.float32, torch.float16, torch.bfloat16)
GRAPHS = ("grid8", "knn")
FIXTURES = {
    "adam": Fixture(Descent(torch.optim.Adam)),
    "adamw": Fixture(Descent(torch.optim.AdamW)),
    "basic_block": block(lambda: BasicBlock(64, 64), (2, 64, 14, 17)),
    "basic_block_strided": block(lambda: BasicBlock(32, 64, 2, shortcut(32, 64)), (2, 32, 21, 26)),
    "bottleneck": block(lambda: Bottleneck(128, 32), (2, 128, 14, 17)),
    "bottleneck_strided": block(lambda: Bottleneck(64, 32, 2, shortcut(64, 128)), (2, 64, 21, 26)),
    **{f"stage_{graph}": stage(graph) for graph in ("grid4", "grid8", "knn")},
    **{f"resnet18_{g}": Fixture(Training("resnet18", g, 64, 64, 1), ALL_TYPES, 400) for g in GRAPHS},
    "dinov2": Fixture(Training("dinov2-small", "grid8", 28, 42, 1), (torch.float32,), 20),
    **{f"resnet101_{g}_steps": Fixture(Training("resnet101", g, 96, 128, 5)) for g in GRAPHS},
    **{f"resnet101_{g}": Fixture(Training("resnet101", g, 240, 320, 1), (torch.float32,)) for g in GRAPHS},
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or FIXTURES:
        write(chosen, FIXTURES[chosen])
        print(f"wrote {chosen}", flush=True)
