"""What a peer's user would write in place of `graphdepth predict`.

Usage: python -m bench.photo_peer PEER FOLDER PICTURES FORMAT THREADS HEIGHT WIDTH PRECISION
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.peers import ENGINES

MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def network_input(path: Path, size: tuple[int, int]) -> tuple[Any, tuple[int, int]]:
    photo = Image.open(path).convert("RGB")
    pixels = np.asarray(photo.resize(size, Image.Resampling.BILINEAR), np.float32) / 255
    return np.ascontiguousarray(((pixels - MEAN) / SPREAD).transpose(2, 0, 1)[None]), photo.size


def write(path: Path, answer: Any, size: tuple[int, int], kind: str) -> None:
    metres = np.asarray(Image.fromarray(answer[0, 0]).resize(size, Image.Resampling.BILINEAR))
    if kind == "npy":
        np.save(f"{path}.npy", metres)
    else:
        Image.fromarray((metres * 1000 + 0.5).astype(np.uint16)).save(f"{path}.png")


def main(
    peer: str, folder: str, pictures: str, kind: str, threads: str, height: str, width: str, precision: str
) -> None:
    run: Callable[[Any], Any] = ENGINES[peer](Path(folder), precision, int(threads))
    out = Path(folder) / peer
    out.mkdir(exist_ok=True)
    paths = sorted(Path(pictures).glob("*.jpg"))
    with ThreadPoolExecutor(2) as pool:
        writes = []
        for path in paths:
            image, size = network_input(path, (int(width), int(height)))
            depth, log_scale = run(image)
            writes += [
                pool.submit(write, out / f"{path.stem}.{name}", answer, size, kind)
                for name, answer in (("depth", depth.copy()), ("uncertainty", np.exp(log_scale)))
            ]
        for job in writes:
            job.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
