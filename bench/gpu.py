"""Times ResNet-101 GraphDepth in float16 on a GPU, here and in PyTorch, and prints the rows of gpu-check.sh's table."""

from __future__ import annotations

import argparse
import io
import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass

SIZES = {"inference": (1, 384, 768), "training": (8, 512, 512)}
ROUNDS = {"inference": 101, "training": 21}


@dataclass(frozen=True)
class Cost:
    milliseconds: float = math.nan
    gigabytes: float = math.nan


class Contenders:
    """Each is a process. One that fails or runs out of time costs NaN, so the others are still reported."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.deadline = time.monotonic() + options.seconds

    def cost(self, contender: str, task: str, graph: str = "grid8") -> Cost:
        program = [self.options.worker] if contender == "ours" else [sys.executable, "-m", "bench.gpu_peer", contender]
        if self.options.rehearse:
            problem = ["cpu", task, "resnet18", graph, min(SIZES[task][0], 2), 64, 64, 3]
        else:
            problem = ["cuda", task, "resnet101", graph, *SIZES[task], ROUNDS[task]]
        try:
            output = subprocess.check_output([*program, *map(str, problem)], timeout=self.deadline - time.monotonic())
        except subprocess.SubprocessError as error:
            print(error, file=sys.stderr)
            return Cost()
        milliseconds, held_bytes = output.split()[-2:]
        return Cost(float(milliseconds), int(held_bytes) / 1e9)


def print_row(name: str, value: float, unit: str, *, least: float = -math.inf, most: float = math.inf) -> None:
    target = f"at least {least:.3g}" if least > 0 else f"at most {most:.3g}" if most < math.inf else ""
    if target:
        target += ": met" if least <= value <= most else ": missed"
    print(f"| {name} | {'not measured' if math.isnan(value) else f'{value:.3g} {unit}'} | {target} |")


def report(costs: dict[tuple[str, str], Cost], with_knn: Cost) -> None:
    for task, targets in {"inference": (4, 2), "training": (2, 1.3)}.items():
        ours = costs["ours", task]
        name = f"{task.capitalize()}, {'x'.join(map(str, SIZES[task]))}"
        print_row(name, ours.milliseconds, "ms", most=1 if task == "inference" else math.inf)
        print_row("- memory", ours.gigabytes, "GB", most=0.5 if task == "inference" else math.inf)
        if task == "inference":
            print_row("- with k-NN", with_knn.milliseconds / ours.milliseconds, "times as long", most=1.1)
        for peer, least in zip(("eager", "compiled"), targets, strict=True):
            theirs = costs.get((peer, task), Cost())
            print_row(f"- PyTorch, {peer}", theirs.milliseconds / ours.milliseconds, "times as long", least=least)
            least_memory = ours.gigabytes if task == "training" else -math.inf
            print_row(f"- PyTorch, {peer}: memory", theirs.gigabytes, "GB", least=least_memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker", help="the program built from gpu_worker.cpp")
    parser.add_argument("--seconds", type=float, default=540, help="the limit for everything")
    parser.add_argument("--peers", nargs="*", choices=("eager", "compiled"), default=["eager", "compiled"])
    parser.add_argument("--precompile", action="store_true", help="only fill torch.compile's cache")
    parser.add_argument("--rehearse", action="store_true", help="run a tiny model on the processor")
    options = parser.parse_args()
    contenders = Contenders(options)
    if options.precompile:
        with ThreadPoolExecutor() as pool:
            pool.map(lambda task: contenders.cost("compiled", task), SIZES)
        return
    with_knn = contenders.cost("ours", "inference", "knn")
    costs = {(name, task): contenders.cost(name, task) for name in ("ours", *options.peers) for task in SIZES}
    with redirect_stdout(io.StringIO() if options.rehearse else sys.stdout):  # A rehearsal's figures mean nothing.
        report(costs, with_knn)
    sys.exit(any(math.isnan(cost.milliseconds) for cost in (with_knn, *costs.values())))


if __name__ == "__main__":
    main()
