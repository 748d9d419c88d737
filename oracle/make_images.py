"""Writes tests/codecs/files: one drawn image and one depth map, as Pillow, tifffile, NumPy and FFmpeg save them.

OpenCV converts the YUV buffers back. It needs the `images` group of pyproject.toml, and FFmpeg.
"""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image

FOLDER = Path(__file__).parent.parent / "tests/codecs/files"


def camera_exif(orientation: int) -> Image.Exif:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 26}
    return exif


def write_images() -> None:
    y, x = np.mgrid[:48, :64]
    pixels = np.dstack([x * 4, y * 5, 200 - y * 2 - x]).astype(np.uint8)
    upright = Image.fromarray(pixels)
    upright.save(FOLDER / "upright.png")
    # What a camera stores when it records each orientation.
    stored = {2: Image.Transpose.FLIP_LEFT_RIGHT, 6: Image.Transpose.ROTATE_90, 7: Image.Transpose.TRANSVERSE}
    for orientation, transpose in stored.items():
        image, exif = upright.transpose(transpose), camera_exif(orientation).tobytes()
        for extension in ("heic", "avif", "webp"):
            image.save(FOLDER / f"orientation-{orientation}.{extension}", exif=exif, quality=90)
        image.save(FOLDER / f"orientation-{orientation}.tif", exif=exif)
    deep = pixels.astype(np.uint16)
    pillow_heif.from_bytes("RGB;16", upright.size, (deep * 257).tobytes()).save(FOLDER / "10-bit.heic", quality=90)
    tifffile.imwrite(FOLDER / "12-bit.tif", deep * 16 + 1, compression="zlib", predictor=True, tile=(32, 48))
    tifffile.imwrite(FOLDER / "big.tif", pixels, compression="zlib", predictor=True, bigtiff=True, byteorder=">")
    tifffile.imwrite(FOLDER / "raw.tif", pixels[:4, :4], subfiletype=1)
    upright.save(FOLDER / "jpeg.tif", compression="jpeg", quality=90)
    upright.save(FOLDER / "animation.webp", append_images=[upright.rotate(180)])
    small = upright.resize((15, 11))
    for extension in ("png", "bmp", "gif", "tga", "ppm"):
        small.save(FOLDER / f"small.{extension}")
    for name, code, shape in (
        ("nv12", cv2.COLOR_YUV2BGR_NV12, (72, 64)),
        ("yuv420p", cv2.COLOR_YUV2BGR_I420, (72, 64)),
        ("yuyv422", cv2.COLOR_YUV2BGR_YUYV, (48, 64, 2)),
    ):
        raw = FOLDER / f"upright.{name}"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", "-i", FOLDER / "upright.png", "-pix_fmt", name, "-f", "rawvideo", raw],
            check=True,
        )
        cv2.imwrite(
            f"{raw}.png",
            cv2.cvtColor(np.fromfile(raw, np.uint8).reshape(shape), code),
            [cv2.IMWRITE_PNG_COMPRESSION, 9],
        )


def write_depth() -> None:
    """Each holds 1 + row / 4 + column / 8 metres."""
    y, x = np.mgrid[:18, :20]
    metres = (1 + y / 4 + x / 8).astype(np.float32)
    tifffile.imwrite(FOLDER / "float.depth.tif", metres, compression="zlib", tile=(16, 16))
    tifffile.imwrite(FOLDER / "millimetres.depth.tif", (metres * 1000).astype(np.uint16), byteorder=">", rowsperstrip=5)
    tifffile.imwrite(FOLDER / "pages.tif", np.stack([metres, metres]), compression="zlib")
    np.savez(FOLDER / "alone.depth.npz", metres)
    np.savez_compressed(FOLDER / "named.depth.npz", mask=y, depth=metres.astype(np.float64))
    np.savez_compressed(FOLDER / "ambiguous.npz", a=metres, b=metres)


if __name__ == "__main__":
    pillow_heif.register_heif_opener()
    FOLDER.mkdir(exist_ok=True)
    write_images()
    write_depth()
