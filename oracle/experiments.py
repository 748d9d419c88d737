"""The computations that the library repeats in tests/oracle/experiments.hpp. Each gives named lists of numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim import lr_scheduler

from oracle.dinov2_torch import model_named
from oracle.graphdepth_torch import graphdepth_loss
from oracle.seeded import channels_last, seed_weights, uniform

Results = dict[str, NDArray[np.float64]]

# Low enough that no float16 gradient of the first step overflows.
LOSS_SCALE = 256.0
# A softmax ignores a shift of all its scores, so this gradient is only rounding.
NO_EFFECT = "key.bias"


def numbers(*tensors: Tensor) -> NDArray[np.float64]:
    parts = [channels_last(tensor.detach()).flatten().double().numpy() for tensor in tensors]
    return np.concatenate([np.empty(0), *parts])


def joined(named: Iterable[tuple[str, Tensor]], suffix: str = "") -> NDArray[np.float64]:
    return numbers(*(tensor for name, tensor in sorted(named) if name.endswith(suffix)))


def after_backward(module: nn.Module) -> Results:
    weights = (pair for pair in module.named_parameters() if not pair[0].endswith(NO_EFFECT))
    results = {f"gradient/{name}": numbers(p.grad) for name, p in weights if p.grad is not None}
    return results | {name: joined(module.named_buffers(), name) for name in ("running_mean", "running_var")}


def seeded(module: nn.Module, dtype: torch.dtype) -> nn.Module:
    seed_weights(module)
    return module.to(dtype)


@dataclass(frozen=True)
class Training:
    """A prediction in evaluation mode, then AdamW steps on a batch of two. 16-bit types run under autocast."""

    encoder: str
    graph: str
    height: int
    width: int
    steps: int

    def __call__(self, seed: int, dtype: torch.dtype) -> Results:
        wide = torch.promote_types(dtype, torch.float32)
        autocast = torch.autocast("cpu", dtype, enabled=dtype != wide)
        model = seeded(model_named(self.encoder, self.graph), wide)
        image = uniform(f"image {seed}", (2, 3, self.height, self.width), -2, 2).to(wide)
        target = uniform(f"target {seed}", (2, 1, self.height, self.width), -1, 10).to(wide)

        with torch.no_grad(), autocast:
            results = dict(
                zip(("map/eval_depth", "map/eval_log_scale"), map(numbers, model.eval()(image)), strict=True)
            )
        model.train()
        before = joined(model.named_parameters())
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
        scaler = torch.amp.GradScaler("cpu", LOSS_SCALE, enabled=dtype == torch.float16)
        losses = []
        for step in range(self.steps + 1):
            with autocast:
                depth, log_scale = model(image)
            losses.append(graphdepth_loss(depth, log_scale, target))
            if step == self.steps:
                break
            scaler.scale(losses[-1]).backward()
            scaler.unscale_(optimizer)
            if step == 0:
                results |= {"map/depth": numbers(depth), "map/log_scale": numbers(log_scale)} | after_backward(model)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            if step == 0:
                results["first_update"] = joined(model.named_parameters()) - before
        return results | {"loss": numbers(losses[0]), "losses": numbers(*losses)}


@dataclass(frozen=True)
class Block:
    """One forward and backward pass in training mode."""

    make: Callable[[], nn.Module]
    shapes: tuple[tuple[int, ...], ...]

    def __call__(self, seed: int, dtype: torch.dtype) -> Results:
        module = seeded(self.make(), dtype)
        inputs = [uniform(f"input{i} {seed}", shape).to(dtype).requires_grad_() for i, shape in enumerate(self.shapes)]
        output = module(*inputs)
        output.backward(uniform("output gradient", output.shape).to(dtype))
        results = {f"gradient/input{i}": numbers(x.grad) for i, x in enumerate(inputs) if x.grad is not None}
        return results | {"output": numbers(output)} | after_backward(module)


@dataclass(frozen=True)
class Descent:
    """Twelve steps of a linear layer's least squares, with decay, clipping, a warm-up and a cosine."""

    optimizer: type[torch.optim.Adam]

    def __call__(self, seed: int, dtype: torch.dtype) -> Results:
        steps, warm_up = 12, 4
        layer = seeded(nn.Linear(19, 7), dtype)
        optimizer = self.optimizer(layer.parameters(), lr=0.05, betas=(0.8, 0.95), eps=1e-3, weight_decay=0.1)
        phases = [
            lr_scheduler.LinearLR(optimizer, 1 / warm_up, total_iters=warm_up - 1),
            lr_scheduler.CosineAnnealingLR(optimizer, steps - warm_up),
        ]
        schedule = lr_scheduler.SequentialLR(optimizer, list(phases), [warm_up])
        x = uniform(f"input0 {seed}", (11, 19)).to(dtype)
        norms = []
        for _ in range(steps):
            layer(x).square().mean().backward()
            norms.append(nn.utils.clip_grad_norm_(layer.parameters(), 0.2))
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        if not min(norms) < 0.2 < max(norms):
            raise AssertionError("some steps must be clipped, and some not")
        return {"weights": joined(layer.named_parameters())}
