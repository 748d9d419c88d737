"""How the time and the memory of a forward pass grow with the threads, the pixels and the graph."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from bench.compare import Contender, take_turns
from bench.photo_peer import MEAN, SPREAD
from bench.problem import write_problem


class Setting(NamedTuple):
    weights: Path
    graph: str = "grid8"
    size: tuple[int, int] = (768, 384)
    threads: int = 2


def start(setting: Setting, worker: str, cleanup: ExitStack) -> Contender:
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    with safe_open(setting.weights, "np") as file:
        description = {"encoder": file.metadata()["encoder"], "graph": setting.graph}
    save_file(load_file(setting.weights), folder / "weights.safetensors", description)
    photo = np.asarray(Image.open("assets/motorcycle.jpg").resize(setting.size), np.float32) / 255
    save_file({"image": ((photo - MEAN) / SPREAD)[None]}, folder / "inputs.safetensors")
    return Contender("graphdepth", [worker, str(folder), "inference", "float32", str(setting.threads)], folder, cleanup)


def report(title: str, first: Setting, second: Setting, options: argparse.Namespace) -> None:
    with ExitStack() as cleanup:
        times = take_turns([start(setting, options.worker, cleanup) for setting in (first, second)], options.rounds)
    time = statistics.median(a / b for a, b in zip(*times.values(), strict=True))
    memory = np.divide(*(contender.results["activation_bytes"][0] for contender in times))
    print(f"{title:<42}{time:6.2f} times the time{memory:7.2f} times the activations", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh scaling", description=__doc__)
    parser.add_argument("--worker", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--weights", type=Path, help="a trained model, since k-NN's time depends on the features")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_problem(Path(name), "resnet101", "grid8", (1, 32, 32), "inference", "float32", for_engines=False)
        models = {"ResNet-101": Setting(Path(name) / "weights.safetensors")}
        report(
            "one thread over two, ResNet-101", models["ResNet-101"]._replace(threads=1), models["ResNet-101"], options
        )
        if options.weights:
            trained = models["trained"] = Setting(options.weights)
            report("k-NN over the grid, trained", trained._replace(graph="knn"), trained, options)
        for title, model in models.items():
            for small in (model, model._replace(graph="knn")):
                report(
                    f"ten times the pixels, {title}, {small.graph}", small._replace(size=(2432, 1216)), small, options
                )


if __name__ == "__main__":
    main()
