"""Times GraphDepth in float16 on a GPU, here and in PyTorch, and prints the rows of gpu-check.sh's table."""

from __future__ import annotations

import argparse
import fcntl
import io
import math
import select
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Case:
    task: str
    encoder: str
    size: tuple[int, int, int]  # batch, height, width
    graph: str = "grid8"

    def arguments(self, rehearse: bool) -> list[str]:
        if rehearse:
            return ["cpu", self.task, "resnet18", self.graph, str(min(self.size[0], 2)), "64", "64", "3"]
        rounds = 21 if self.task == "training" else 201
        return ["cuda", self.task, self.encoder, self.graph, *map(str, self.size), str(rounds)]


RESNET = Case("inference", "resnet101", (1, 384, 768))
RESNET_KNN = replace(RESNET, graph="knn")
# The speed-up wanted over each peer.
TARGETS: dict[Case, dict[str, float]] = {
    Case("inference", "dinov2-small", (1, 336, 448)): {"compiled": 1.5},
    RESNET: {"compiled": 2, "eager": 4},
    Case("training", "dinov2-small", (8, 336, 448)): {"compiled": 1.3},
    Case("training", "resnet101", (8, 512, 512)): {"compiled": 1.3, "eager": 2},
}


@dataclass(frozen=True)
class Cost:
    milliseconds: float = math.nan
    gigabytes: float = math.nan


class Contender:
    """A process. One that fails or runs out of time costs NaN, so the others are still reported."""

    def __init__(self, command: list[str], deadline: float) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.deadline = deadline

    def wait_until_compiled(self, deadline: float) -> None:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
            self.process.kill()

    def cost(self) -> Cost:
        try:
            output, _ = self.process.communicate(b"\n", timeout=self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            self.process.kill()
        if self.process.wait() != 0:
            print("no timing from", self.process.args, file=sys.stderr)
            return Cost()
        milliseconds, held_bytes = output.split()[-2:]
        return Cost(float(milliseconds), int(held_bytes) / 1e9)


def print_row(name: str, value: float, unit: str, *, low: float = -math.inf, high: float = math.inf) -> None:
    target = f"at least {low:.3g}" if low > 0 else f"at most {high:.3g}" if high < math.inf else ""
    if target:
        target += ": met" if low <= value <= high else ": missed"
    print(f"| {name} | {'not measured' if math.isnan(value) else f'{value:.3g} {unit}'} | {target} |")


def report(ours: dict[Case, Cost], untuned: dict[Case, Cost], peers: dict[tuple[Case, str], Cost]) -> None:
    for case, targets in TARGETS.items():
        name = f"{case.encoder} {case.task}, {'x'.join(map(str, case.size))}"
        print_row(name, ours[case].milliseconds, "ms", high=1 if case == RESNET else math.inf)
        print_row("- without tuning", untuned[case].milliseconds, "ms")
        print_row("- memory", ours[case].gigabytes, "GB", high=0.5 if case == RESNET else math.inf)
        if case == RESNET:
            print_row("- with k-NN", ours[RESNET_KNN].milliseconds / ours[case].milliseconds, "times as long", high=1.1)
        for peer in ("compiled", "eager"):
            theirs = peers.get((case, peer), Cost())
            ratio = theirs.milliseconds / ours[case].milliseconds
            unit = f"times as long ({theirs.milliseconds:.3g} ms)"
            print_row(f"- PyTorch, {peer}", ratio, unit, low=targets.get(peer, -math.inf))
            low = ours[case].gigabytes if case.task == "training" else -math.inf
            print_row(f"- PyTorch, {peer}: memory", theirs.gigabytes, "GB", low=low)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker", required=True, help="the program built from gpu_worker.cpp")
    parser.add_argument("--seconds", type=float, default=540, help="the limit for everything")
    parser.add_argument("--peers", nargs="*", choices=("compiled", "eager"), default=["compiled", "eager"])
    parser.add_argument("--lock", type=Path, default=__file__, help="a file that other users of the GPU flock")
    parser.add_argument("--rehearse", action="store_true", help="run a tiny model on the CPU")
    options = parser.parse_args()
    start = time.monotonic()
    deadline = start + options.seconds

    # torch.compile takes minutes, so the peers compile side by side. Each then has the GPU to itself.
    waiting = {
        (case, peer): Contender(
            [sys.executable, "-m", "bench.gpu_peer", peer, *case.arguments(options.rehearse)], deadline
        )
        for peer in options.peers
        for case in TARGETS
    }
    for contender in waiting.values():
        contender.wait_until_compiled(start + 0.7 * options.seconds)

    def our_cost(case: Case, *tuning_file: str) -> Cost:
        return Contender([options.worker, *case.arguments(options.rehearse), *tuning_file], deadline).cost()

    with options.lock.open() as lock, tempfile.NamedTemporaryFile() as choices:
        fcntl.flock(lock, fcntl.LOCK_EX)
        untuned = {case: our_cost(case) for case in TARGETS}
        ours = {case: our_cost(case, choices.name) for case in (*TARGETS, RESNET_KNN)}  # as cudnn.benchmark tunes
        peers = {name: contender.cost() for name, contender in waiting.items()}
    with redirect_stdout(io.StringIO() if options.rehearse else sys.stdout):  # A rehearsal's figures mean nothing.
        report(ours, untuned, peers)
    sys.exit(any(math.isnan(cost.milliseconds) for cost in (*ours.values(), *untuned.values(), *peers.values())))


if __name__ == "__main__":
    main()
