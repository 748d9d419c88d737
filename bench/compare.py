"""Times GraphDepth in this library and in its peers, with the same weights, input, precision and thread count."""

# Each contender is a process. It loads a folder's weights and inputs, does the work once, saves the results there and
# prints "ready". Then for each line that it reads, it does the work again and prints the seconds.

from __future__ import annotations

import argparse
import itertools
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from bench.peers import PEERS, TRAINERS, can_do
from bench.problem import write_problem
from oracle.graphdepth_torch import WIDTHS

DEFAULT_SIZES = {"inference": (1, 384, 768), "training": (4, 240, 320)}
PRECISIONS = ("float32", "bfloat16", "int8")
WARM_UP_ROUNDS = 2


class Contender:
    """Stopped whenever it is not its turn, since idle thread pools spin."""

    def __init__(self, name: str, command: list[str], folder: Path, cleanup: ExitStack) -> None:
        self.name = name
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        cleanup.enter_context(self.process)
        cleanup.callback(self.process.kill)
        while self.answer() != "ready":
            self.process.send_signal(signal.SIGCONT)
        self.results = {key: x.flatten() for key, x in load_file(folder / "results.safetensors").items()}
        (folder / "results.safetensors").unlink()

    def answer(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            sys.exit(f"{self.name} failed")
        self.process.send_signal(signal.SIGSTOP)
        return line.strip()

    def milliseconds(self) -> float:
        self.process.send_signal(signal.SIGCONT)
        print(file=self.process.stdin)
        return 1000 * float(self.answer())

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def distance_from(self, expected: dict[str, Any]) -> float:
        """The largest relative error of a result. A map is nearly flat, so its error is against its variation."""
        errors = [
            np.linalg.norm(self.results[name] - x) / np.linalg.norm(x - x.mean() if x.size > 1 else x)
            for name, x in expected.items()
        ]
        return float(np.max(errors))


def take_turns(contenders: list[Contender], rounds: int) -> dict[Contender, list[float]]:
    turns = [[contender.milliseconds() for contender in contenders] for _ in range(WARM_UP_ROUNDS + rounds)]
    return {contender: [turn[i] for turn in turns[WARM_UP_ROUNDS:]] for i, contender in enumerate(contenders)}


def report(times: dict[Contender, list[float]], expected: dict[str, Any], limit: float) -> bool:
    ours = next(iter(times))
    print(f"{'':<12}{'median ms':>10}{'least ms':>10}{'over ours':>11}{'peak MB':>9}{'error':>10}")
    for contender, rounds in times.items():
        median = statistics.median(rounds)
        print(
            f"{contender.name:<12}{median:10.1f}{min(rounds):10.1f}{median / statistics.median(times[ours]):11.2f}"
            f"{contender.peak_megabytes():9.0f}{contender.distance_from(expected):10.1e}"
        )
    wrong = [contender.name for contender in times if not contender.distance_from(expected) <= limit]
    if wrong:
        print(f"FAIL: the results of {', '.join(wrong)} are off by more than {limit}")
    return not wrong


def compare(task: str, precision: str, options: argparse.Namespace) -> bool:
    size = options.size or DEFAULT_SIZES[task]
    peers = [peer for peer in options.peers if can_do(peer, task, precision)]
    commands = {"graphdepth": [options.worker]} | {peer: [sys.executable, "-m", "bench.peers", peer] for peer in peers}
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        for_engines = any(peer not in TRAINERS for peer in peers)
        expected = write_problem(folder, options.encoder, options.graph, size, task, precision, for_engines)
        arguments = [str(folder), task, precision, str(options.threads)]
        arguments += ["avx2"] if options.avx2 else []
        contenders = [Contender(name, command + arguments, folder, cleanup) for name, command in commands.items()]
        times = take_turns(contenders, options.rounds)
        print(f"\n{task} in {precision}: {options.encoder}, {options.graph}, {size}, {options.threads} threads")
        # Batch statistics of random weights magnify rounding, and so does a neighbour that it swaps.
        limit = 1 if precision != "float32" else 1e-4 if task == "inference" and options.graph != "knn" else 5e-2
        return report(times, expected, limit)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh compare", description=__doc__)
    parser.add_argument("--worker", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--tasks", nargs="+", choices=DEFAULT_SIZES, default=list(DEFAULT_SIZES))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=["float32", "int8"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--encoder", choices=[*WIDTHS, "dinov2-small"], default="resnet101")
    parser.add_argument("--graph", choices=("grid8", "grid4", "knn"), default="grid8")
    parser.add_argument("--size", nargs=3, type=int, metavar=("BATCH", "HEIGHT", "WIDTH"), help=f"{DEFAULT_SIZES}")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--avx2", action="store_true", help="hold all but ONNX Runtime to AVX2, without VNNI")
    options = parser.parse_args()
    if options.avx2:
        if "bfloat16" in options.precisions:
            parser.error("AVX2 has no bfloat16")
        os.environ |= {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    jobs = [job for job in itertools.product(options.tasks, options.precisions) if job != ("training", "int8")]
    agreed = [compare(task, precision, options) for task, precision in jobs]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
