"""Monocular depth estimation: metres and an uncertainty for every pixel of a photo."""

import weakref
from ctypes import POINTER, c_int32, c_uint8, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NoReturn
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments as arguments
from . import _c_api as c
from ._arguments import Encoding, FilePath, Format

__all__ = [
    "Camera",
    "DepthMap",
    "DepthStream",
    "Image",
    "Predictor",
    "Report",
    "correct_with_points",
    "read_image",
    "set_threads",
]
__version__: str = c.library.graphdepth_version().decode()


@dataclass(frozen=True, eq=False)
class Image:
    """Upright uint8 pixels. A bare array stands for `Image(array)`: grey, RGB or RGBA, by its shape."""

    pixels: ArrayLike
    format: Format | None = None
    encoding: Encoding = "bt601"
    exif_focal: float | None = None
    focal_note: str = ""


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera as OpenCV calibrates it. `roll_degrees` is how far its images must turn clockwise to be upright."""

    height: int
    width: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: ArrayLike = ()
    fisheye: bool = False
    roll_degrees: float = 0


@dataclass(eq=False)
class DepthMap:
    """Metres along the camera's axis, their expected absolute error, and the focal length used, in pixels."""

    depth: NDArray[np.float32]
    uncertainty: NDArray[np.float32]
    focal: float | None = None
    focal_source: str = "none"


@dataclass(frozen=True)
class Report:
    """What became of the points. `scale` is the median of measured over predicted depth."""

    used: int
    outvoted: int
    invalid: int
    scale: float
    is_cut: bool


def _view(image: Image | ArrayLike) -> c.Image:
    image = image if isinstance(image, Image) else Image(image)
    return arguments.image(image.pixels, image.format, image.encoding, image.exif_focal)


def _free_with(owner: object, free: Any, handle: Any) -> None:
    # At exit, a daemon thread may still be using it.
    weakref.finalize(owner, free, handle).atexit = False


def set_threads(count: int) -> None:
    """For the process. 0 restores the default, one for each core."""
    c.set_threads(count)


def read_image(path: FilePath) -> Image:
    """Upright RGB, with EXIF's focal length if that still describes it."""
    photo = POINTER(c.Photo)()
    c.read_photo(arguments.path(path), photo)
    view = photo[0].image
    memory = (c_uint8 * (view.height * view.width * 3)).from_address(view.pixels)
    _free_with(memory, c.free_photo, photo)
    for warning in photo[0].warnings.decode(errors="replace").splitlines():
        warn(f"{path}: {warning}", stacklevel=2)
    pixels = np.frombuffer(memory, np.uint8).reshape(view.height, view.width, 3)
    return Image(pixels, exif_focal=view.exif_focal or None, focal_note=photo[0].focal_note.decode(errors="replace"))


class Predictor:
    """The shipped model, or other weights. Threads may share one, and a pickled one loads its file again."""

    def __init__(
        self,
        weights: FilePath | None = None,
        *,
        precision: Literal["auto", "float32", "bfloat16", "int8", "w8a16"] = "auto",
        camera: Camera | None = None,
    ) -> None:
        weights = Path(__file__).parent / "weights/depth.safetensors" if weights is None else Path(weights).absolute()
        self._remake = partial(type(self), weights, precision=precision, camera=camera)
        calibration = camera and c.Camera(
            camera.height,
            camera.width,
            camera.fx,
            camera.fy,
            camera.cx,
            camera.cy,
            arguments.distortion(camera.distortion),
            camera.roll_degrees,
            camera.fisheye,
        )
        self._handle = c_void_p()
        c.load(arguments.path(weights), arguments.choice(precision, c.PRECISIONS), calibration, self._handle)
        _free_with(self, c.free_predictor, self._handle)
        chosen = c_int32()
        c.get_precision(self._handle, chosen)
        self.precision = c.PRECISIONS[chosen.value]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, ()

    def predict(
        self,
        image: Image | ArrayLike,
        *,
        focal: float | None = None,
        focal_35mm: float | None = None,
        fov: float | None = None,
        size: Literal["large", "medium", "small"] = "large",
        out: DepthMap | None = None,
    ) -> DepthMap:
        """Metres depend on the lens, so give `focal` in pixels, its 35 mm equivalent, or `fov` in degrees across."""
        view = _view(image)
        lengths = (arguments.positive(length, "a focal length") for length in (focal, focal_35mm, fov))
        options = c.Options(*lengths, arguments.choice(size, c.SIZES))
        if out is None:
            out = DepthMap(*np.empty((2, view.height, view.width), np.float32))
        result = arguments.depth_map(out.depth, out.uncertainty, view, None)
        c.predict(self._handle, view, options, result)
        out.focal, out.focal_source = result.focal or None, c.FOCAL_SOURCES[result.focal_source]
        return out


def _correct(function: Any, result: DepthMap, image: Image | ArrayLike, points: ArrayLike, trust_unit: bool) -> Report:
    view, report = _view(image), c.Report()
    buffers = arguments.depth_map(result.depth, result.uncertainty, view, result.focal)
    function(buffers, view, arguments.points(points, trust_unit), report)
    return Report(report.used, report.outvoted, report.invalid, report.scale, bool(report.is_cut))


def correct_with_points(
    result: DepthMap, image: Image | ArrayLike, points: ArrayLike, *, trust_unit: bool = False
) -> Report:
    """Corrects `result` in place with rows of x, y, measured metres and perhaps their standard deviation."""
    return _correct(c.correct, result, image, points, trust_unit)


class DepthStream:
    """Steadies one camera's successive maps, and carries the correction of points on to later ones."""

    def __init__(self) -> None:
        self._handle = c_void_p()
        c.create_stream(self._handle)
        _free_with(self, c.free_stream, self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DepthStream cannot be copied or pickled; make one where it is used")

    def update(
        self, result: DepthMap, image: Image | ArrayLike, points: ArrayLike = (), *, trust_unit: bool = False
    ) -> Report:
        """Changes `result`, the prediction for `image`, in place."""
        return _correct(partial(c.update_stream, self._handle), result, image, points, trust_unit)

    def reset(self) -> None:
        """The next frame starts a new clip."""
        c.reset_stream(self._handle)
