"""Python's values as the C API's. C cannot see an array's shape or type, so those are checked here."""

import os
from collections.abc import Sequence
from ctypes import c_double
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c_api as c

Format = Literal["rgb", "bgr", "rgba", "bgra", "grey", "nv12", "i420", "yuyv"]
Encoding = Literal["bt601", "bt709", "bt601_full", "bt709_full"]
FilePath = str | os.PathLike[str]

_CHANNELS = dict(zip(c.FORMATS, (3, 3, 4, 4, 1, 1, 1, 2), strict=True))
_DEFAULT_FORMATS = {1: "grey", 3: "rgb", 4: "rgba"}


def choice(name: str, choices: Sequence[str]) -> int:
    if name not in choices:
        raise ValueError(f"{name!r} is not one of {', '.join(choices)}")
    return choices.index(name)


def path(name: FilePath) -> bytes:
    encoded = os.fsencode(name)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null byte")
    return encoded


def positive(value: float | None, name: str) -> float:
    """C takes zero for None, so a zero that is meant must not reach it."""
    if value == 0:
        raise ValueError(f"{name} must be positive")
    return value or 0


def distortion(coefficients: ArrayLike) -> Any:
    values = np.asarray(coefficients, np.float64).ravel()
    if values[8:].any():
        raise ValueError("thin-prism and tilt distortion are not supported; give at most 8 coefficients")
    return (c_double * 8)(*values[:8])


def image(pixels: ArrayLike, layout: str | None, encoding: str, exif_focal: float | None) -> c.Image:
    array = np.asarray(pixels)
    if array.dtype != np.uint8:
        raise TypeError(f"an image is an array of uint8, not of {array.dtype}; read_image() reads a file")
    shape = array.shape
    array = array[..., None] if array.ndim == 2 else array
    channels = array.shape[2] if array.ndim == 3 else 0
    layout = layout or _DEFAULT_FORMATS.get(channels, "rgb")
    choice(layout, c.FORMATS)
    is_planar = layout in ("nv12", "i420")
    if channels != _CHANNELS[layout] or (is_planar and (shape[0] % 3 or shape[1] % 2)):
        wanted = "(height * 3 / 2, width), both even" if is_planar else f"(height, width, {_CHANNELS[layout]})"
        raise ValueError(f"an image in {layout} has the shape {wanted}, not {shape}")
    if channels == 3 and array.strides[2] == -1:  # OpenCV's image[..., ::-1]
        array, layout = array[..., ::-1], layout[::-1]
    has_packed_rows = array[:1].flags.c_contiguous and abs(array.strides[0]) >= array[:1].size
    if is_planar or not has_packed_rows:
        array = np.ascontiguousarray(array)
    height = shape[0] * 2 // 3 if is_planar else shape[0]
    view = c.Image(array.ctypes.data, height, shape[1], choice(layout, c.FORMATS), choice(encoding, c.ENCODINGS))
    view.row_stride, view.exif_focal, view.owner = array.strides[0], exif_focal or 0, array
    return view


def depth_map(
    depth: NDArray[np.float32], uncertainty: NDArray[np.float32], size: c.Image, focal: float | None
) -> c.Map:
    for array in (depth, uncertainty):
        if not isinstance(array, np.ndarray) or array.dtype != np.float32 or not array.flags.carray:
            raise TypeError("a depth map's arrays must be float32, contiguous and writable")
        if array.shape != (size.height, size.width):
            raise ValueError(f"a depth map of {array.shape} does not fit an image of {(size.height, size.width)}")
    return c.Map(depth.ctypes.data, uncertainty.ctypes.data, depth.size, focal or 0)


def points(rows: ArrayLike, trust_unit: bool) -> c.Points:
    array = np.asarray(rows, np.float64)
    if array.size == 0:
        return c.Points()
    if array.ndim != 2 or array.shape[1] not in (3, 4):
        raise ValueError(f"points are rows of x, y, depth and perhaps a deviation, not an array of {array.shape}")
    array = np.ascontiguousarray(np.pad(array, ((0, 0), (0, 4 - array.shape[1]))))
    view = c.Points(array.ctypes.data, len(array), trust_unit)
    view.owner = array
    return view
