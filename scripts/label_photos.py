"""Labels a folder of JPEG photos with ZoeDepth's depth, to train on up to scale. It skips those that it has done."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import ZoeDepthForDepthEstimation

TEACHER = "Intel/zoedepth-nyu-kitti"
PIXELS = 288 * 384  # of the teacher's input, whose sides are multiples of 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    teacher = ZoeDepthForDepthEstimation.from_pretrained(TEACHER).eval()
    for path in sorted(options.folder.glob("*.jpg")):
        label = path.with_suffix(".depth.npy")
        if label.exists():
            continue
        image = Image.open(path).convert("RGB")
        zoom = (PIXELS / (image.width * image.height)) ** 0.5
        width, height = (32 * max(1, round(side * zoom / 32)) for side in image.size)
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), np.float32) / 127.5 - 1
        with torch.no_grad():
            depth = teacher(torch.from_numpy(pixels).permute(2, 0, 1)[None]).predicted_depth[0].numpy()
        half = (image.width // 2, image.height // 2)
        np.save(label, np.asarray(Image.fromarray(depth).resize(half, Image.Resampling.BILINEAR)))


if __name__ == "__main__":
    main()
