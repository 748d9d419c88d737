"""Draws thin, near things over labelled photos, so that training sees exact depth edges around spokes and legs."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

SUPERSAMPLING = 3
Floats = NDArray[np.float32]


def outline(size: tuple[int, int], random: np.random.Generator) -> Floats:
    """The coverage of a wheel, a railing, a table or a branch."""
    mask = Image.new("L", (size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING))
    draw = ImageDraw.Draw(mask)
    x, y = random.uniform(0.1, 0.9) * mask.width, random.uniform(0.35, 0.9) * mask.height
    radius = random.uniform(0.12, 0.35) * mask.height
    width = round(SUPERSAMPLING * np.exp(random.uniform(np.log(1.5), np.log(8))))

    def branch(x: float, y: float, angle: float, length: float, width: int, levels: int) -> None:
        end = (x + length * np.sin(angle), y - length * np.cos(angle))
        draw.line((x, y, *end), 255, max(width, SUPERSAMPLING + 1))
        for _ in range(2 if levels else 0):
            branch(*end, angle + random.normal(0, 0.5), length * 0.7, width * 2 // 3, levels - 1)

    kind = random.integers(4)
    if kind == 0:
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), outline=255, width=2 * width)
        for angle in np.linspace(0, 2 * np.pi, random.integers(4, 14), endpoint=False) + random.uniform(0, 1):
            branch(x, y, angle, radius, width * 2 // 3, 0)
    elif kind == 3:
        branch(x, mask.height, random.normal(0, 0.2), 1.3 * radius, 2 * width, 3)
    else:
        slope = random.normal(0, 0.15)
        thickness = width * (1 if kind == 1 else 4)
        draw.line((x - radius, y - slope * radius, x + radius, y + slope * radius), 255, thickness)
        for along in np.linspace(-radius, radius, random.integers(5, 11) if kind == 1 else 2):
            branch(x + along, y + slope * along, np.pi + random.normal(0, 0.03), 2 * radius, width, 0)
    return (np.asarray(mask.resize(size, Image.Resampling.BOX)) / 255).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path, nargs="+", help="of `image depth` lines, as scale_photos.py writes")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    pairs = [[path.parent / name for name in line.split()] for path in options.lists for line in path.open()]
    random = np.random.default_rng(0)
    for number, (photo, label) in enumerate(pairs):
        image = Image.open(photo).convert("RGB")
        colour = np.asarray(image, np.float32)
        depth = np.array(Image.fromarray(np.load(label)).resize(image.size, Image.Resampling.NEAREST))
        sky_file = photo.with_suffix(".sky.png")
        sky = np.array(Image.open(sky_file).convert("L").resize(image.size)) > 127 if sky_file.exists() else None
        for _ in range(random.integers(1, 4)):
            cover = outline(image.size, random)
            behind = depth[(cover > 0.5) & (depth > 0)]
            if behind.size == 0:
                continue
            texture = Image.open(pairs[random.integers(len(pairs))][0]).convert("RGB").resize(image.size)
            paint = 0.35 * np.asarray(texture.filter(ImageFilter.BoxBlur(4))) + random.uniform(0, 150)
            colour = colour + cover[..., None] * (paint + random.normal(0, 15, 3) - colour)
            depth[cover > 0.5] = np.quantile(behind, 0.05) * random.uniform(0.7, 0.95)
            if sky is not None:
                sky &= cover <= 0.5
        Image.fromarray(colour.clip(0, 255).astype(np.uint8)).save(options.out / f"{number}.jpg", quality=92)
        np.save(options.out / f"{number}.npy", depth)
        if sky is not None:
            Image.fromarray(sky.astype(np.uint8) * 255).save(options.out / f"{number}.sky.png")
    (options.out / "list.txt").write_text("".join(f"{number}.jpg {number}.npy\n" for number in range(len(pairs))))


if __name__ == "__main__":
    main()
