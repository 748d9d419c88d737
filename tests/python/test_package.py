"""Tests of the installed package, which scripts/check-packages.sh runs. GRAPHDEPTH_PROGRAM gives the expected depth."""

import copy
import gc
import json
import multiprocessing
import os
import subprocess
import threading
import tracemalloc
from pathlib import Path

import graphdepth as gd
import numpy as np
import pytest

PHOTO = Path(__file__).parents[2] / "assets/motorcycle.jpg"
predictor = gd.Predictor()
photo = gd.read_image(PHOTO)
pixels = photo.pixels
expected = predictor.predict(pixels)


@pytest.mark.parametrize("precision", [None, "float32"])
def test_the_program_gives_the_same_maps(tmp_path, precision):
    options = ["--out", tmp_path, "--format", "npy", "--fov", "45", "--device", "cpu"]
    options += ["--precision", precision] if precision else []
    loaded = gd.Predictor(precision=precision) if precision else predictor
    report = subprocess.check_output([os.environ["GRAPHDEPTH_PROGRAM"], "predict", PHOTO, *options, "--json"])
    assert loaded.precision == json.loads(report)["precision"]
    result = loaded.predict(photo, fov=45)
    for name in ("depth", "uncertainty"):
        np.testing.assert_allclose(getattr(result, name), np.load(tmp_path / f"motorcycle.{name}.npy"), rtol=1e-4)
    assert (result.focal_source, expected.focal_source) == ("caller", "assumed")


def test_views_go_in_and_out_without_a_copy():
    padded = np.zeros((pixels.shape[0], pixels.shape[1] + 5, 3), np.uint8)[::-1, 5:, ::-1]
    padded[...] = pixels
    out = copy.deepcopy(expected)
    out.depth[...] = 0
    tracemalloc.start()
    assert predictor.predict(padded, out=out) is out
    assert tracemalloc.get_traced_memory()[1] < pixels.nbytes / 20
    tracemalloc.stop()
    np.testing.assert_array_equal(out.depth, expected.depth)


def test_other_layouts_mean_the_same():
    np.testing.assert_array_equal(predictor.predict(np.asfortranarray(pixels)).depth, expected.depth)
    grey = pixels[:100, :120, 1]
    nv12 = gd.Image(np.vstack([grey, np.full((50, 120), 128, np.uint8)]), "nv12", "bt601_full")
    np.testing.assert_allclose(predictor.predict(nv12).depth, predictor.predict(grey).depth, rtol=1e-3)


def test_pixels_outlive_their_image():
    row = gd.read_image(PHOTO).pixels[7]
    gc.collect()
    np.testing.assert_array_equal(row, pixels[7])


def test_other_threads_run_during_a_prediction():
    """The call writes the depth before the uncertainty, and only a released GIL lets this thread see it between."""
    out = gd.DepthMap(*np.zeros((2, 3000, 4000), np.float32))
    worker = threading.Thread(target=predictor.predict, args=(np.zeros((3000, 4000), np.uint8),), kwargs={"out": out})
    seen_between = False
    worker.start()
    while worker.is_alive():
        seen_between |= out.depth[0, 0] != 0 and out.uncertainty[-1, -1] == 0
    assert seen_between


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_allclose(pool.apply(predictor.predict, (pixels,)).depth, expected.depth, rtol=1e-4)
        with pytest.raises(TypeError, match="uint8"):
            pool.apply(predictor.predict, ([1.0],))


def test_points_streams_and_cameras():
    result = copy.deepcopy(expected)
    half = [(300, 200, expected.depth[200, 300] / 2), (-9, 0, 1)]
    report = gd.correct_with_points(result, pixels, half)
    assert (report.used, report.invalid, report.scale) == (1, 1, pytest.approx(0.5, rel=0.01))
    assert result.depth[200, 300] == pytest.approx(half[0][2], rel=0.03)

    stream, later = gd.DepthStream(), copy.deepcopy(expected)
    assert stream.update(copy.deepcopy(expected), pixels, half).is_cut
    assert not stream.update(later, pixels).is_cut
    assert np.median(later.depth / result.depth) == pytest.approx(1, rel=0.05)
    stream.reset()
    assert stream.update(later, pixels).is_cut

    height, width = expected.depth.shape
    camera = gd.Camera(height, width, 2 * expected.focal, 2 * expected.focal, width / 2, height / 2, np.zeros((1, 5)))
    calibrated = gd.Predictor(camera=camera, precision="int8").predict(pixels).depth
    longer = gd.Predictor(precision="int8").predict(pixels, focal=2 * expected.focal).depth
    assert np.median(calibrated / longer) == pytest.approx(1, rel=0.03)
    assert np.median(calibrated / expected.depth) > 1.1


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (TypeError, "uint8", lambda: predictor.predict(pixels / 255)),
        (TypeError, "read_image", lambda: predictor.predict("photo.jpg")),
        (ValueError, "shape", lambda: predictor.predict(pixels.transpose(2, 0, 1))),
        (ValueError, "shape", lambda: predictor.predict(pixels[None])),
        (ValueError, "shape", lambda: predictor.predict(np.uint8(1))),
        (ValueError, "empty", lambda: predictor.predict(pixels[:0])),
        (ValueError, "both even", lambda: predictor.predict(gd.Image(pixels[:10, :, 0], "nv12"))),
        (ValueError, "not one of", lambda: predictor.predict(gd.Image(pixels, "hsv"))),
        (ValueError, "millimetres", lambda: predictor.predict(pixels, focal=26)),
        (ValueError, "positive", lambda: predictor.predict(pixels, fov=0)),
        (ValueError, "does not fit", lambda: predictor.predict(pixels.transpose(1, 0, 2), out=expected)),
        (TypeError, "float32", lambda: predictor.predict(pixels, out=gd.DepthMap(None, None))),
        (ValueError, "rows of x", lambda: gd.correct_with_points(expected, pixels, [1, 2, 3])),
        (OSError, "absent", lambda: gd.Predictor("absent")),
        (ValueError, "motorcycle", lambda: gd.Predictor(PHOTO)),
        (ValueError, "null byte", lambda: gd.read_image(f"{PHOTO}\0")),
        (TypeError, "copied", lambda: copy.copy(gd.DepthStream())),
    ],
)
def test_bad_arguments_raise(error, cause, call):
    with pytest.raises(error, match=cause):
        call()
