"""Holds examples/depth_anything.cpp to Hugging Face's transformers on random weights, and times it beside OpenVINO.

Usage: python -m bench.depth_anything build/depth_anything
Both use every core, on one 518x518 image.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from oracle.seeded import seed_weights

PHOTO = Path(__file__).parent.parent / "assets/motorcycle.jpg"
ROUNDS = 3
TOLERANCE = 1e-4


class Reference(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        backbone = transformers.Dinov2Config(
            hidden_size=384,
            num_attention_heads=6,
            image_size=518,
            out_indices=[3, 6, 9, 12],
            reshape_hidden_states=False,
        )
        config = transformers.DepthAnythingConfig(backbone_config=backbone)
        self.model = transformers.DepthAnythingForDepthEstimation(config).eval()
        seed_weights(self.model)
        # Seeded as a layer's, the positions would be too small to matter, and the last ReLU might hide the rest.
        self.model.backbone.embeddings.position_embeddings.data *= 100
        self.model.head.conv3.weight.data.abs_()

    def forward(self, image: Tensor) -> Tensor:
        return self.model(image).predicted_depth


def run_example(program: str, folder: Path, image: str, precision: str) -> tuple[float, Tensor, Tensor]:
    """Its seconds, its planar input and its depth."""
    output = folder / "output.safetensors"
    arguments: list[str | Path] = [program, folder / "model.safetensors", folder / image, output, precision]
    seconds = float(subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[0])
    tensors = load_file(output)
    return seconds, tensors["input"].permute(0, 3, 1, 2).contiguous(), tensors["depth"].clone()


def error_of(depth: Tensor, expected: Tensor) -> float:
    return ((depth - expected).abs().max() / expected.abs().max()).item()


def open_vino(reference: Reference, image: Tensor) -> Iterator[tuple[str, Any]]:
    """A request for each precision. int8 is NNCF's, calibrated on the very image that is timed."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it sends no usage reports
    import nncf
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "ENABLE_HYPER_THREADING": True}
    model = openvino.convert_model(torch.export.export(reference, (image,)), input=[list(image.shape)])
    yield "float32", openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    model = nncf.quantize(model, nncf.Dataset([image.numpy()]), subset_size=1, model_type=nncf.ModelType.TRANSFORMER)
    yield "int8", openvino.Core().compile_model(model, "CPU", settings).create_infer_request()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--check-only", action="store_true", help="leave out the timings")
    options = parser.parse_args()
    reference = Reference()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        reference.model.save_pretrained(folder)
        # The first size needs its positions interpolated.
        for size in ((574, 518), (518, 518)):
            Image.open(PHOTO).resize(size).save(folder / "photo.png")
            _, image, depth = run_example(options.program, folder, "photo.png", "float32")
            expected = reference(image)
            error = error_of(depth, expected)
            print(f"{size}: depth from {expected.min():.3g} to {expected.max():.3g}, off by {error:.1e} of its largest")
            if not error <= TOLERANCE:
                sys.exit("FAIL: the results differ")
        if options.check_only:
            return
        for precision, request in open_vino(reference, image):
            their_depth = torch.from_numpy(request.infer([image.numpy()])[0])
            ours, theirs = [], []
            for _ in range(ROUNDS):
                start = time.perf_counter()
                request.infer([image.numpy()], share_inputs=True, share_outputs=True)
                theirs.append(time.perf_counter() - start)
                seconds, _, depth = run_example(options.program, folder, "photo.png", precision)
                ours.append(seconds)
            for who, times, result in (("graphdepth", ours, depth), ("OpenVINO", theirs, their_depth)):
                print(
                    f"{who:<11}{precision:<8}{statistics.median(times):7.3f} s, off by {error_of(result, expected):.1e}"
                )


if __name__ == "__main__":
    main()
