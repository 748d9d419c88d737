"""Checks that weight files move between the library and PyTorch, and that pretrained encoders give the oracle's maps.

Usage: python -m oracle.check_interop INTEROP_PROGRAM [ENCODER_FILE...]
An encoder file's name starts with its architecture, as in resnet18.tv_in1k.safetensors.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from oracle.dinov2_torch import model_named
from oracle.graphdepth_torch import GraphDepth, resize
from oracle.seeded import channels_last, seed_weights, uniform

LIMIT = 1e-4
UNUSED = ("fc.", "embeddings.mask_token")


def oracle_maps(model: GraphDepth, image: Tensor) -> list[Tensor]:
    """The encoder's four maps, then the depth and the log scale, in float64."""
    model, image = model.double().eval(), image.double()
    return [channels_last(x) for x in (*model.encode(image), *model(image))]


class Interop:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        # Smooth shapes under fine noise, at a size that DINOv2's patches divide and no larger stride does.
        self.image = resize(uniform("shapes", (1, 3, 9, 12), -2, 2), torch.Size((126, 182)))
        self.image += uniform("noise", self.image.shape, -0.3, 0.3)
        save_file({"image": channels_last(self.image).contiguous()}, folder / "inputs.safetensors")

    def run_library(self, *arguments: str | Path) -> None:
        subprocess.run([self.program, self.folder, *arguments], check=True)

    def agrees(self, title: str, expected: list[Tensor]) -> bool:
        """Errors are relative to each map's variation, and count for the eager and for the traced forward pass."""
        results = load_file(self.folder / "results.safetensors")
        errors = [
            (results[f"{path}{i}"] - x).norm() / (x - x.mean()).norm()
            for path in ("eager", "traced")
            for i, x in enumerate(expected)
        ]
        worst = torch.stack(errors).max().item()
        print(f"{'ok  ' if worst <= LIMIT else 'FAIL'} {title}: off by {worst:.1e} (limit {LIMIT:.0e})", flush=True)
        return worst <= LIMIT

    def to_pytorch(self, encoder: str, graph: str) -> bool:
        self.run_library(encoder, graph)
        model = model_named(encoder, graph)
        model.load_state_dict(load_file(self.folder / "model.safetensors"), strict=True)
        return self.agrees(f"{encoder} {graph}, from the library to PyTorch", oracle_maps(model, self.image))

    def from_pytorch(self, encoder: str, graph: str) -> bool:
        model = model_named(encoder, graph)
        seed_weights(model)
        weights = self.folder / "pytorch.safetensors"
        save_file(model.state_dict(), weights)
        self.run_library(encoder, graph, "model", weights)
        return self.agrees(f"{encoder} {graph}, from PyTorch to the library", oracle_maps(model, self.image))

    def pretrained(self, weights: Path) -> bool:
        encoder = weights.name.partition(".")[0]
        self.run_library(encoder, "grid8", "encoder", weights)
        model = model_named(encoder)
        model.load_state_dict(load_file(self.folder / "model.safetensors"))
        published = {name: x for name, x in load_file(weights).items() if not name.startswith(UNUSED)}
        getattr(model.encoder, "vit", model.encoder).load_state_dict(published)
        return self.agrees(f"features of {weights.name}", oracle_maps(model, self.image)[:4])

    def random_timm_file(self, encoder: str) -> Path:
        classifier = timm.create_model(encoder)
        seed_weights(classifier)
        timm.models._hub.save_for_hf(classifier, str(self.folder / "timm"), safe_serialization=True)
        return (self.folder / "timm/model.safetensors").rename(self.folder / f"{encoder}.random.safetensors")


def main(program: Path, *encoder_files: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        interop = Interop(program, Path(folder))
        passed = [
            check(encoder, graph)
            for encoder, graph in (("resnet18", "grid4"), ("resnet101", "grid8"), ("dinov2-small", "grid8"))
            for check in (interop.to_pytorch, interop.from_pytorch)
        ]
        passed += map(interop.pretrained, (*encoder_files, interop.random_timm_file("resnet101")))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
