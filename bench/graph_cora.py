"""Checks that examples/cora.cpp reaches its papers' accuracies, within one point over ten seeds.

Usage: python -m bench.graph_cora build/cora
It reads $GRAPHDEPTH_DATA/graphs/cora.npz, which holds x, edge_index, y and the Planetoid split's three masks.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

PUBLISHED = {"gcn": 81.5, "gat": 83.0}


def load_cora() -> dict[str, NDArray[Any]] | None:
    """The arrays under the example's names. Without the data it says that it skips."""
    if not (root := os.environ.get("GRAPHDEPTH_DATA")):
        print("Cora is skipped: set GRAPHDEPTH_DATA to a folder that holds graphs/cora.npz", file=sys.stderr)
        return None
    file = np.load(Path(root) / "graphs/cora.npz")
    masks = {"train": "train_mask", "validation": "val_mask", "test": "test_mask"}
    return {
        "x": np.ascontiguousarray(file["x"], np.float32),
        "y": file["y"].astype(np.int64),
        "edges": np.ascontiguousarray(file["edge_index"], np.int64),
    } | {name: np.flatnonzero(file[mask]) for name, mask in masks.items()}


def main() -> None:
    if (cora := load_cora()) is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cora.safetensors"
        save_file(cora, path)
        for kind, published in PUBLISHED.items():
            summary = subprocess.check_output([sys.argv[1], path, kind], text=True).splitlines()[-1]
            print(f"{kind}: {summary}; published: {published}%", flush=True)
            if abs(float(re.findall(r"[\d.]+", summary)[0]) - published) > 1:
                sys.exit(f"{kind} is more than one point from its paper")


if __name__ == "__main__":
    main()
