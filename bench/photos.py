"""Times whole processes on JPEG photos, from their start to the last file written.

Both sides run ResNet-18 at 240x320 in float32. With --shipped ours runs the shipped model with its defaults, and the
peers run that network with theirs, on random weights and without its camera-aware parts.
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

from bench.peers import ENGINES
from bench.problem import write_problem

DESCRIPTION = {
    "graphdepth_format": "1",
    "encoder": "resnet18",
    "graph": "grid8",
    "sage_scales": "3",
    "attention": "true",
    "min_depth": "0",
    "max_depth": "10",
    "lens": "plain",
    "input_height": "240",
    "input_width": "320",
}
# Count, size and format.
JOBS = (
    (1, (640, 480), "npy"),
    (1, (640, 480), "png16"),
    (1, (4000, 3000), "npy"),
    (1, (4000, 3000), "png16"),
    (200, (640, 480), "npy"),
    (200, (640, 480), "png16"),
)


def seconds_of(command: list[Any]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def first_depth(folder: Path, kind: str) -> np.ndarray:
    return np.load(folder / "0.depth.npy") if kind == "npy" else np.asarray(Image.open(folder / "0.depth.png")) / 1000


def compare(folder: Path, count: int, size: tuple[int, int], kind: str, options: argparse.Namespace) -> None:
    pictures = Path(tempfile.mkdtemp(dir=folder))
    Image.open("assets/motorcycle.jpg").resize(size, Image.Resampling.BICUBIC).save(pictures / "0.jpg", quality=90)
    for number in range(1, count):
        shutil.copy(pictures / "0.jpg", pictures / f"{number}.jpg")
    threads = str(options.threads)
    weights = "weights/depth.safetensors" if options.shipped else folder / "ours.safetensors"
    ours = [options.worker, "predict", pictures, "--weights", weights, "--out", folder / "ours", "--overwrite"]
    settings = ["336", "448", "default"] if options.shipped else ["240", "320", "float32"]
    commands = {"ours": [*ours, "--format", kind, "--device", "cpu", "--threads", threads]} | {
        peer: [sys.executable, "-m", "bench.photo_peer", peer, folder, pictures, kind, threads, *settings]
        for peer in ENGINES
    }
    rounds = [[seconds_of(command) for command in commands.values()] for _ in range(5 if count == 1 else 1)]
    ours_seconds, *peers = map(statistics.median, zip(*rounds, strict=True))
    for peer in () if options.shipped else ENGINES:
        if not np.allclose(first_depth(folder / "ours", kind), first_depth(folder / peer, kind), atol=0.02):
            sys.exit(f"FAIL: the depth of {peer} differs")
    cells = "".join(f"{seconds:13.3f}{seconds / ours_seconds:6.1f}" for seconds in peers)
    print(f"{count:>4} of {size[0]:>4}x{size[1]:<5}{kind:<6}{ours_seconds:8.3f}{cells}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh photos", description=__doc__)
    parser.add_argument("--worker", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--shipped", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        encoder, size = ("dinov2-small", (1, 336, 448)) if options.shipped else ("resnet18", (1, 240, 320))
        write_problem(folder, encoder, "grid8", size, "inference", "float32", for_engines=True)
        save_file(load_file(folder / "weights.safetensors"), folder / "ours.safetensors", DESCRIPTION)
        print(f"{'Seconds, and over ours':<24}{'ours':>8}" + "".join(f"{peer:>19}" for peer in ENGINES))
        for job in JOBS:
            compare(folder, *job, options)


if __name__ == "__main__":
    main()
