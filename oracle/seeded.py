"""Weights, inputs and projections from one formula. tests/oracle/seeded.hpp is the same in C++.

Elements are numbered in the library's order, with channels last.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

PROJECTIONS = 16


def random_bits(name: str, count: int) -> NDArray[np.uint64]:
    """SplitMix64, seeded with the FNV-1a hash of `name`."""
    seed = 0xCBF29CE484222325
    for byte in name.encode():
        seed = (seed ^ byte) * 0x100000001B3 % 2**64
    bits = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1) if x.dim() == 4 else x


def uniform(name: str, shape: Sequence[int], low: float = -1, high: float = 1) -> Tensor:
    """float32 values, so that every precision starts from the same numbers. `shape` is in PyTorch's order."""
    result = torch.empty(tuple(shape))
    unit = (random_bits(name, result.numel()) >> np.uint64(11)) * 2.0**-53
    channels_last(result).copy_(torch.from_numpy(low + (high - low) * unit).view(channels_last(result).shape))
    return result


def seed_weights(module: nn.Module) -> None:
    for name, tensor in module.state_dict().items():
        if tensor.dim() > 1:
            bound = math.sqrt(2 / tensor[0].numel())  # Keeps a deep ResNet's maps near one in evaluation mode.
            tensor.copy_(uniform(name, tensor.shape, -bound, bound))
        elif name.endswith(("weight", "running_var")):
            tensor.copy_(uniform(name, tensor.shape, 0.5, 1.5))
        elif tensor.dim() == 1:
            tensor.copy_(uniform(name, tensor.shape, -0.125, 0.125))


def project(values: NDArray[np.float64]) -> list[float]:
    """A count sketch: the distance between two tensors' projections estimates their own, to about 18%."""
    bits = random_bits("projection", values.size)
    signed = np.where(bits >> np.uint64(63), -values, values)
    return np.bincount((bits % np.uint64(PROJECTIONS)).astype(np.intp), signed, PROJECTIONS).tolist()
