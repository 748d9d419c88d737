"""Times one prediction through Python and through the C call inside it, and a frame in each camera format.

Usage, with the package installed: python bench/interfaces.py PHOTO
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import graphdepth as gd
import numpy as np


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(photo: str) -> None:
    predictor = gd.Predictor(precision="int8")
    inside: list[float] = []
    call = gd._c_api.predict
    gd._c_api.predict = lambda *arguments: inside.append(seconds(partial(call, *arguments)))
    frames = {"the photo": gd.read_image(photo)}
    shapes: dict[Any, tuple[int, ...]] = {"rgb": (1080, 1920, 3), "nv12": (1620, 1920), "yuyv": (1080, 1920, 2)}
    for layout, shape in shapes.items():
        frames[f"1080p {layout}"] = gd.Image(np.random.default_rng(0).integers(0, 256, shape, np.uint8), layout)
    for name, frame in frames.items():
        inside.clear()
        whole = [seconds(partial(predictor.predict, frame)) for _ in range(21)]
        added = statistics.median(total / part - 1 for total, part in zip(whole, inside, strict=True))
        print(f"{name}: {1000 * statistics.median(whole):.1f} ms, of which Python adds {added:.2%}")


if __name__ == "__main__":
    main(sys.argv[1])
