"""Writes the folder that every contender of compare.py loads: weights, inputs and the engines' own model files."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from safetensors.torch import save_file
from torch import Tensor

from bench.peers import planar_image, pytorch, results_of
from oracle import graphdepth_torch
from oracle.dinov2_torch import model_named
from oracle.seeded import channels_last, seed_weights, uniform


def exportable_grid_mean(x: Tensor, connectivity: int, exact: Any = graphdepth_torch.grid_mean) -> Tensor:
    """The ONNX exporter silently drops the divisor of the oracle's average pool."""
    if connectivity != 8:
        return exact(x, connectivity)
    count = torch.nn.functional.avg_pool2d(torch.ones_like(x[:1, :1]), 3, 1, 1) * 9 - 1
    return (torch.nn.functional.avg_pool2d(x, 3, 1, 1) * 9 - x) / count.clamp(min=1)


def quantize_for_engines(folder: Path) -> None:
    """Each engine's own post-training quantiser, calibrated on the very image that is timed."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import nncf
    import openvino
    from onnxruntime import quantization

    image = planar_image(folder)
    model = nncf.quantize(openvino.Core().read_model(folder / "model.onnx"), nncf.Dataset([image]), subset_size=1)
    openvino.save_model(model, folder / "int8.xml", compress_to_fp16=False)

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"image": image}])

        def get_next(self) -> Any:
            return next(self.batches, None)

    quantization.quantize_static(
        folder / "model.onnx",
        folder / "int8.onnx",
        Reader(),
        per_channel=True,
        reduce_range=True,  # without it the sums saturate on processors that lack VNNI
        activation_type=quantization.QuantType.QUInt8,
    )


def write_problem(
    folder: Path, encoder: str, graph: str, size: tuple[int, ...], task: str, precision: str, for_engines: bool
) -> Any:
    """Gives the oracle's float32 results."""
    batch, height, width = size
    model = model_named(encoder, graph).eval()
    seed_weights(model)
    save_file(model.state_dict(), folder / "weights.safetensors", {"encoder": encoder, "graph": graph})
    image = uniform("image", (batch, 3, height, width), -2, 2)
    inputs = {"image": image, "target": uniform("target", (batch, 1, height, width), -1, 10)}
    save_file({name: channels_last(x).contiguous() for name, x in inputs.items()}, folder / "inputs.safetensors")
    if for_engines:
        with mock.patch.object(graphdepth_torch, "grid_mean", exportable_grid_mean):
            torch.onnx.export(model, (image,), folder / "model.onnx", input_names=["image"], verbose=False)
        if precision == "int8":
            quantize_for_engines(folder)
    return results_of(pytorch(folder, task, "float32", torch.get_num_threads()))
