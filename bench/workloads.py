"""Small programs for operations.py to time. Each gives the ways to write it in PyTorch, of which the fastest counts."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oracle.seeded import channels_last

Workload = Callable[[], Tensor]


def ramp(shape: tuple[int, ...], step: int) -> Tensor:
    return (0.5 + torch.arange(math.prod(shape)) * step % 1009 / 1009).reshape(shape).requires_grad_()


def cnn_step(layout: torch.memory_format) -> Workload:
    def norm(channels: int) -> tuple[nn.Module, nn.Module]:
        return nn.GroupNorm(8, channels), nn.ReLU(inplace=True)

    network = nn.Sequential(
        *(nn.Conv2d(3, 32, 3, padding=1), *norm(32)),
        *(nn.Conv2d(32, 32, 3, 2, 1, groups=32), nn.Conv2d(32, 64, 1), *norm(64)),
        *(nn.Conv2d(64, 64, 3, 1, 1, groups=64), nn.Conv2d(64, 64, 1), *norm(64)),
        *(nn.ConvTranspose2d(64, 32, 2, 2), *norm(32)),
        nn.Conv2d(32, 10, 1),
    )
    for weight in network.parameters():
        values = channels_last(weight.detach())
        values.copy_(ramp(values.shape, 389).detach() - 1)
        weight.data = weight.data.contiguous(memory_format=layout) if weight.dim() == 4 else weight.data
    images = ramp((16, 64, 64, 3), 17).detach().permute(0, 3, 1, 2).contiguous(memory_format=layout)
    labels = torch.arange(16 * 64 * 64).reshape(16, 64, 64) % 10
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)

    def step() -> Tensor:
        with torch.enable_grad():
            loss = F.cross_entropy(network(images), labels)
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def slices() -> list[Workload]:
    x = ramp((256, 32, 64), 17)

    def run() -> Tensor:
        with torch.enable_grad():
            total = torch.zeros(32, 64)
            for part in x.unbind():
                total = total + part
            return torch.autograd.grad(total.sum(), x)[0]

    return [run]


def products() -> list[Workload]:
    a, b = ramp((100_000, 3, 3), 17), ramp((100_000, 3, 3), 29)
    return [lambda: torch.bmm(a, b)]


def linear_of_one(width: int) -> list[Workload]:
    x, weight, bias = ramp((1, width), 17), ramp((width, width), 7), ramp((width,), 5)
    return [lambda: F.linear(x, weight, bias)]


WORKLOADS: dict[str, Callable[[], list[Workload]]] = {
    "cnn_step": lambda: [cnn_step(torch.channels_last), cnn_step(torch.contiguous_format)],
    "normal": lambda: [lambda: torch.randn(1_000_000)],
    "products_3x3": products,
    "linear_1x256": lambda: linear_of_one(256),
    "linear_1x1024": lambda: linear_of_one(1024),
    "slices": slices,
}
