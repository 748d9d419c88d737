"""Fits the depth from label_photos.py to a table of rough distances, and lists the photos by kind for training."""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MIN_CONTRAST, MAX_CONTRAST = 0.7, 3.0  # of log depth. The teacher flattens landscapes.


def in_metres(depth: NDArray[np.float32], row: dict[str, str]) -> NDArray[np.float32]:
    """The affine map of log depth that meets the near point and, within limits, the far one."""
    height, width = depth.shape

    def at(point: str) -> float:
        return float(depth[int(float(row[f"{point}_y"]) * height), int(float(row[f"{point}_x"]) * width)])

    near = float(row["near_metres"])
    contrast = 1.0
    if row["far_metres"]:
        contrast = np.log(float(row["far_metres"]) / near) / max(np.log(at("far") / at("near")), 1e-3)
        contrast = float(np.clip(contrast, MIN_CONTRAST, MAX_CONTRAST))
    relative = depth / at("near")
    # The foreground is stretched less, since the teacher is nearer to right there.
    metres = np.clip(near * relative ** np.where(relative > 1, contrast, contrast**0.5), 0.1, 999).astype(np.float32)
    metres[: round(float(row["sky_above"]) * height)] = 0  # The teacher gives unmasked sky a depth.
    return metres


def kind_of(row: dict[str, str]) -> str:
    """The kinds differ in how well a photo can show its scale."""
    near = float(row["near_metres"])
    if near >= 40 or float(row["far_metres"] or 0) >= 100:
        return "landscapes"
    return "close-ups" if near < 3 else "streets"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("table", type=Path)
    options = parser.parse_args()
    with options.table.open(newline="") as table:
        rows = {row["photo"]: row for row in csv.DictReader(table)}
    lists = defaultdict(list)
    for photo in sorted(options.folder.glob("*.jpg")):
        label = photo.with_suffix(".depth.npy")
        if row := rows.get(photo.stem):
            scaled = photo.with_suffix(".metres.npy")
            np.save(scaled, in_metres(np.load(label), row))
            lists[kind_of(row)].append(f"{photo.name} {scaled.name}\n")
        elif photo.with_suffix(".sky.png").exists():
            lists["unscaled"].append(f"{photo.name} {label.name}\n")
    for kind, lines in lists.items():
        (options.folder / f"{kind}.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
