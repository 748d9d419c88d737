"""graphdepth/c_api.h for ctypes, which releases the GIL during each call."""

from ctypes import CDLL, POINTER, Structure, c_char_p, c_double, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

PRECISIONS = ("float32", "bfloat16", "int8", "w8a16", "auto")
FORMATS = ("rgb", "bgr", "rgba", "bgra", "grey", "nv12", "i420", "yuyv")
ENCODINGS = ("bt601", "bt709", "bt601_full", "bt709_full")
SIZES = ("large", "medium", "small")
FOCAL_SOURCES = ("none", "caller", "exif", "assumed")


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Image(Structure):
    _fields_ = (
        ("pixels", c_void_p),
        *_fields(c_int64, "height width"),
        *_fields(c_int32, "format encoding"),
        ("row_stride", c_int64),
        ("chroma", c_void_p * 2),
        ("chroma_stride", c_int64),
        ("exif_focal", c_double),
    )


class Photo(Structure):
    _fields_ = (("image", Image), *_fields(c_char_p, "focal_note warnings"))


class Options(Structure):
    _fields_ = (*_fields(c_double, "focal focal_35mm fov"), ("size", c_int32))


class Camera(Structure):
    _fields_ = (
        *_fields(c_int64, "height width"),
        *_fields(c_double, "fx fy cx cy"),
        ("distortion", c_double * 8),
        ("roll_degrees", c_double),
        ("is_fisheye", c_int32),
    )


class Map(Structure):
    _fields_ = (
        *_fields(c_void_p, "depth uncertainty"),
        ("size", c_int64),
        ("focal", c_double),
        ("focal_source", c_int32),
    )


class Points(Structure):
    _fields_ = (("points", c_void_p), ("count", c_int64), ("trust_unit", c_int32))


class Report(Structure):
    _fields_ = (*_fields(c_int64, "used outvoted invalid"), ("scale", c_double), ("is_cut", c_int32))


library = CDLL(Path(__file__).with_name("libgraphdepth.so").as_posix())
library.graphdepth_version.restype = library.graphdepth_last_error.restype = c_char_p


def _raise_on_failure(status: int, *_: Any) -> int:
    if status == 0:
        return status
    kind = {1: ValueError, 2: OSError, 3: ValueError, 4: MemoryError}.get(status, RuntimeError)
    raise kind(library.graphdepth_last_error().decode(errors="replace"))


def _function(name: str, *arguments: Any) -> Any:
    function = library["graphdepth_" + name]
    function.argtypes = arguments
    if name.startswith("free_"):
        function.restype = None
    else:
        function.restype, function.errcheck = c_int, _raise_on_failure  # type: ignore[assignment]
    return function


_correction = (POINTER(Map), POINTER(Image), POINTER(Points), POINTER(Report))
set_threads = _function("set_threads", c_int32)
read_photo = _function("read_photo", c_char_p, POINTER(POINTER(Photo)))
free_photo = _function("free_photo", POINTER(Photo))
load = _function("load", c_char_p, c_int32, POINTER(Camera), POINTER(c_void_p))
free_predictor = _function("free_predictor", c_void_p)
get_precision = _function("get_precision", c_void_p, POINTER(c_int32))
predict = _function("predict", c_void_p, POINTER(Image), POINTER(Options), POINTER(Map))
correct = _function("correct", *_correction)
create_stream = _function("create_stream", POINTER(c_void_p))
free_stream = _function("free_stream", c_void_p)
update_stream = _function("update_stream", c_void_p, *_correction)
reset_stream = _function("reset_stream", c_void_p)
