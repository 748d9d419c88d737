"""Scores the program's points, sequences and clouds on a folder of frames with true depth.

The folder has `frames.csv`, with the columns image, depth (NPY, in metres) and fx.
"""

import argparse
import csv
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[np.float64]


class Frames:
    def __init__(self, program: str, folder: Path, step: int, work: Path) -> None:
        rows = list(csv.DictReader((folder / "frames.csv").read_text().splitlines()))[::step]
        rows = [row for row in rows if row["fx"] == rows[0]["fx"]]
        self.images = [folder / row["image"] for row in rows]
        self.truths: list[Array] = [np.load(folder / row["depth"]) for row in rows]
        self.command = [program, "predict", "--focal", rows[0]["fx"], "--format", "npy", "--out", str(work / "out")]
        self.work = work

    def predict(self, *options: str) -> list[tuple[Array, Array]]:
        """Each frame's depth and uncertainty, at its truth's pixels."""
        subprocess.run([*self.command, *options, *self.images], check=True, capture_output=True)

        def read(image: Path, kind: str, truth: Array) -> Array:
            values = Image.fromarray(np.load(self.work / f"out/{image.stem}.{kind}.npy"))
            return np.asarray(values.resize(truth.shape[::-1], Image.Resampling.NEAREST))

        pairs = zip(self.images, self.truths, strict=True)
        return [(read(image, "depth", truth), read(image, "uncertainty", truth)) for image, truth in pairs]

    def scores(self, *options: str) -> str:
        rows = []
        for (depth, uncertainty), truth in zip(self.predict(*options), self.truths, strict=True):
            valid = truth > 0
            error = np.log(depth[valid] / truth[valid])
            covered = (np.abs(depth - truth) < np.log(10) * uncertainty)[valid]
            rows.append((np.mean(np.abs(error) < np.log(1.25)), covered.mean(), np.median(error)))
        delta1, coverage, scale = np.transpose(rows)
        return f"delta1 {delta1.mean():.3f}, coverage90 {coverage.mean():.2f}, jump {np.abs(np.diff(scale)).mean():.4f}"

    def write_points(self, count: int, noise: float, wrong: int) -> str:
        """A wrong point has another pixel's depth, times a factor from 0.5 to 2."""
        random = np.random.default_rng(0)
        for image, truth in zip(self.images, self.truths, strict=True):
            y, x = random.permutation(np.argwhere(truth > 0))[:count].T
            depth = truth[y, x] * (1 + noise * random.normal(size=len(y)))
            depth[:wrong] = random.choice(truth[truth > 0], wrong) * 2 ** random.uniform(-1, 1, wrong)
            sparse = np.zeros_like(truth)
            sparse[y, x] = depth
            np.save(self.work / f"{image.stem}.npy", sparse)
        return str(self.work)

    def cloud(self) -> str:
        """Near an edge, log depth spans 0.22 within 2% of the image; a point hangs in the middle 60% of that span."""
        kept_fractions, hanging = [], np.zeros((2, 2))
        self.predict("--format", "ply", "--axes", "opencv")
        for image in self.images:
            depth = np.log(np.load(self.work / f"out/{image.stem}.depth.npy"))
            body = (self.work / f"out/{image.stem}.ply").read_bytes().split(b"end_header\n", 1)[1]
            xyz = np.frombuffer(body, [("xyz", "<f4", 3), ("rest", "u1", 7)])["xyz"]
            pixels = xyz[:, :2] / xyz[:, 2:] * float(self.command[3]) + (np.array(depth.shape[::-1]) - 1) / 2
            kept = np.zeros(depth.shape, bool)
            kept[tuple(pixels.round().astype(int).T[::-1])] = True
            radius = round(0.02 * depth.size**0.5)
            low, high = (extreme_around(sign * depth, radius) * sign for sign in (-1, 1))
            near = high - low > 0.22
            hangs = near & (np.minimum(depth - low, high - depth) > 0.2 * (high - low))
            hanging += [[hangs.sum(), near.sum()], [(hangs & kept).sum(), (near & kept).sum()]]
            kept_fractions.append(kept.mean())
        before, after = hanging[:, 0] / hanging[:, 1]
        return f"{np.mean(kept_fractions):.0%} kept; near edges {after:.0%} hang, and {before:.0%} of all"


def extreme_around(values: Array, radius: int) -> Array:
    values = np.pad(values, radius, "edge")
    for axis in 0, 1:
        values = np.lib.stride_tricks.sliding_window_view(values, 2 * radius + 1, axis).max(-1)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["points", "sequence", "cloud"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", type=int, default=1, help="take every so many frames")
    parser.add_argument("--program", default="build/graphdepth")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        frames = Frames(options.program, options.folder, options.step, Path(work))
        if options.task == "cloud":
            print(frames.cloud())
            return
        print(f"{len(frames.images)} frames alone:", frames.scores())
        if options.task == "sequence":
            print("as a sequence:", frames.scores("--sequence"))
            return
        print("100 points:", frames.scores("--points", frames.write_points(100, 0, 0)))
        print("3% noise, 10 wrong:", frames.scores("--points", frames.write_points(100, 0.03, 10)))


if __name__ == "__main__":
    main()
