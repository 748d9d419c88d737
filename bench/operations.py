"""Times each public tensor operation beside PyTorch's, forward and with its gradient, on a small and a large map."""

from __future__ import annotations

import argparse
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from oracle.graphdepth_torch import grid_mean

SHAPES = {"small": (1, 9, 13, 24), "large": (2, 61, 83, 96)}
ROUNDS = 5
SECONDS_A_ROUND = 0.01


def ramp(shape: tuple[int, ...], step: int) -> Tensor:
    return (0.5 + torch.arange(math.prod(shape)) * step % 1009 / 1009).reshape(shape).requires_grad_()


def operations(shape: tuple[int, ...]) -> tuple[dict[str, Callable[[], Tensor]], list[Tensor]]:
    """The operations of operations.cpp, and the inputs that collect their gradients. Maps are channels last."""
    channels = shape[3]
    x, y, row, matrix = ramp(shape, 17), ramp(shape, 29), ramp((channels,), 5), ramp((channels, channels), 7)
    image = x.permute(0, 3, 1, 2).detach().requires_grad_()
    weight = ramp((channels, 3, 3, channels), 11).permute(0, 3, 1, 2).detach().requires_grad_()
    batch_norm, layer_norm = torch.nn.BatchNorm2d(channels), torch.nn.LayerNorm(channels)
    return {
        "add": lambda: x + y,
        "multiply_row": lambda: x * row,
        "divide": lambda: x / y,
        "scale": lambda: x * 2.5,
        "maximum": lambda: torch.maximum(x, y),
        "where": lambda: torch.where(x > 1, x, y),
        "abs": x.abs,
        "sqrt": x.sqrt,
        "exp": x.exp,
        "log": x.log,
        "tanh": x.tanh,
        "pow": lambda: x.pow(1.7),
        "clamp": lambda: x.clamp(0.7, 1.2),
        "relu": x.relu,
        "sigmoid": x.sigmoid,
        "gelu": lambda: F.gelu(x),
        "sum": x.sum,
        "sum_pixels": lambda: x.sum((1, 2)),
        "mean_channels": lambda: x.mean(3),
        "max_channels": lambda: x.amax(3),
        "softmax": lambda: x.softmax(3),
        "clone": x.clone,
        "permute": lambda: x.permute(0, 3, 1, 2).contiguous(),
        "slice": lambda: x[:, :, 1::2].clone(),
        "concat": lambda: torch.cat((x, y), 3),
        "via_double": lambda: x.double().float(),
        "via_bfloat16": lambda: x.bfloat16().float(),
        "via_float16": lambda: x.half().float(),
        "matmul": lambda: x @ matrix,
        "matmul_batch": lambda: x @ y.mT,
        "linear": lambda: F.linear(x, matrix, row),
        "conv": lambda: F.conv2d(image, weight, row, padding=1),
        "conv_strided": lambda: F.conv2d(image, weight, row, stride=2, padding=1),
        "conv_dilated": lambda: F.conv2d(image, weight, row, padding=2, dilation=2),
        "batch_norm": lambda: batch_norm(image),
        "layer_norm": lambda: layer_norm(x),
        "max_pool": lambda: F.max_pool2d(image, 3, 2, 1),
        "average_pool": lambda: F.avg_pool2d(image, 2),
        "resize": lambda: F.interpolate(image, scale_factor=2, mode="bilinear"),
        "grid_mean": lambda: grid_mean(image, 8),
    }, [x, y, row, matrix, image, weight]


def pytorch_seconds(operation: Callable[[], Tensor], inputs: list[Tensor], backward: bool, runs: int) -> float:
    result = operation().detach()
    with torch.set_grad_enabled(backward):
        start = time.perf_counter()
        for _ in range(runs):
            if backward:
                operation().backward(result)
                for tensor in inputs:
                    tensor.grad = None
            else:
                operation()
        return (time.perf_counter() - start) / runs


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh operations", description=__doc__)
    parser.add_argument("--worker", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("names", nargs="*", help="the operations to time; all by default")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    ratios: dict[str, list[str]] = {}
    pipe = subprocess.PIPE
    with subprocess.Popen([options.worker, str(options.threads)], stdin=pipe, stdout=pipe, text=True) as worker:
        assert worker.stdout
        for shape in SHAPES.values():
            table, inputs = operations(shape)
            for name, backward in ((name, way) for name in options.names or table for way in (False, True)):
                runs = math.ceil(SECONDS_A_ROUND / pytorch_seconds(table[name], inputs, backward, 2))
                ours, theirs = [], []
                for _ in range(ROUNDS):
                    theirs.append(pytorch_seconds(table[name], inputs, backward, runs))
                    time.sleep(0.02)  # until PyTorch's threads stop spinning
                    print(name, int(backward), runs, *shape, file=worker.stdin, flush=True)
                    seconds, norm = map(float, worker.stdout.readline().split())
                    ours.append(seconds)
                if not math.isclose(norm, table[name]().double().norm().item(), rel_tol=1e-3):
                    sys.exit(f"FAIL: the results of {name} differ")
                median = statistics.median(ours)
                ratios.setdefault(name, []).append(f"{median * 1e6:12.1f}{statistics.median(theirs) / median:7.2f}")
    print("Our microseconds, and PyTorch's time over ours")
    print(f"{'':<14}" + "".join(f"{size + way:>19}" for size in SHAPES for way in ("", " + gradient")))
    for name, cells in ratios.items():
        print(f"{name:<14}" + "".join(cells))


if __name__ == "__main__":
    main()
