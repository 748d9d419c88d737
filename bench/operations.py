"""Times each public tensor operation beside PyTorch's, forward and with its gradient, on a small and a large map.

The last rows are the workloads of workloads.py, which have sizes of their own.
"""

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

from bench.workloads import WORKLOADS, ramp
from oracle.graphdepth_torch import grid_mean

SHAPES = {"small": (1, 9, 13, 24), "large": (2, 61, 83, 96)}
RANDOM = {"dropout", "normal"}
ROUNDS = 5
SECONDS_A_ROUND = 0.01


def scrambled(shape: tuple[int, ...], count: int) -> Tensor:
    return (torch.arange(math.prod(shape)) ** 2 * 7919 % 1000003 % count).reshape(shape)


def operations(shape: tuple[int, ...]) -> tuple[dict[str, Callable[[], Tensor]], list[Tensor]]:
    """The operations of operations.cpp, and the inputs that collect their gradients. Maps are channels last."""
    channels = shape[3]
    x, y, row, matrix = ramp(shape, 17), ramp(shape, 29), ramp((channels,), 5), ramp((channels, channels), 7)
    image = x.permute(0, 3, 1, 2).detach().requires_grad_()
    weight = ramp((channels, 3, 3, channels), 11).permute(0, 3, 1, 2).detach().requires_grad_()
    batch_norm, layer_norm = torch.nn.BatchNorm2d(channels), torch.nn.LayerNorm(channels)
    group_norm = torch.nn.GroupNorm(8, channels)
    signed, rows = (x - 1).detach().requires_grad_(), x.flatten(0, 2).detach().requires_grad_()
    depthwise, grouped = (
        ramp((channels, 3, 3, inputs), 11).permute(0, 3, 1, 2).detach().requires_grad_()
        for inputs in (1, channels // 4)
    )
    index, shuffle = scrambled(shape, channels), scrambled((len(rows),), len(rows))
    other_mask = index > 3
    mask, labels, target = index < channels / 2, scrambled((len(rows),), channels), y.detach() - 0.5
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
        "sin": x.sin,
        "cos": x.cos,
        "elu": lambda: F.elu(signed),
        "leaky_relu": lambda: F.leaky_relu(signed),
        "silu": lambda: F.silu(signed),
        "softplus": lambda: F.softplus(signed),
        "log_softmax": lambda: x.log_softmax(3),
        "var": lambda: x.var(3),
        "cumsum": lambda: x.cumsum(3),
        "cumsum_rows": lambda: x.cumsum(1),
        "index_select": lambda: rows.index_select(0, shuffle),
        "index_add": lambda: rows.index_add(0, shuffle, rows),
        "gather": lambda: x.gather(3, index),
        "scatter_add": lambda: x.scatter_add(3, index, y),
        "argmax": lambda: x.argmax(3),
        "argmax_all": x.argmax,
        "topk": lambda: x.topk(5).values,
        "sort": lambda: x.sort().values,
        "sort_all": lambda: x.flatten().sort().values,
        "equal": lambda: x == y,
        "integer_add": lambda: index + index,
        "integer_less": lambda: index < 7,
        "logical_and": lambda: mask & other_mask,
        "count": mask.sum,
        "any": lambda: mask.any(3),
        "masked_fill": lambda: x.masked_fill(mask, 2),
        "masked_select": lambda: x.masked_select(mask),
        "nonzero": mask.nonzero,
        "one_hot": lambda: F.one_hot(labels, channels),
        "stack": lambda: torch.stack((x, y), 1),
        "split": lambda: x.split(8, 3)[1],
        "flip": lambda: x.flip(2),
        "flip_channels": lambda: x.flip(3),
        "pad": lambda: F.pad(x, (0, 0, 1, 1, 1, 1)),
        "pad_reflect": lambda: F.pad(image, (1, 1, 1, 1), "reflect"),
        "arange": lambda: torch.arange(x.numel()),
        "add_in_place": lambda: x.detach().clone().add_(y.detach()),
        "cross_entropy": lambda: F.cross_entropy(rows, labels),
        "bce": lambda: F.binary_cross_entropy(x - 0.5, target),
        "bce_logits": lambda: F.binary_cross_entropy_with_logits(x, target),
        "dropout": lambda: F.dropout(x),
        "embedding": lambda: F.embedding(shuffle, rows),
        "group_norm": lambda: group_norm(image),
        "depthwise": lambda: F.conv2d(image, depthwise, row, padding=1, groups=channels),
        "grouped": lambda: F.conv2d(image, grouped, row, padding=1, groups=4),
        "transposed": lambda: F.conv_transpose2d(image, weight, row, stride=2),
    }, [x, y, row, matrix, image, weight, signed, rows, depthwise, grouped]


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


def compare(
    worker: subprocess.Popen[str],
    name: str,
    variants: list[Callable[[], Tensor]],
    inputs: list[Tensor],
    shape: tuple[int, ...],
    backward: bool,
) -> str:
    """Our microseconds, and the time of PyTorch's fastest variant over ours."""
    assert worker.stdout
    expected = variants[0]().double().norm().item()
    runs = math.ceil(SECONDS_A_ROUND / pytorch_seconds(variants[0], inputs, backward, 2))
    ours, theirs = [], []
    for _ in range(ROUNDS):
        theirs.append([pytorch_seconds(variant, inputs, backward, runs) for variant in variants])
        time.sleep(0.02)  # until PyTorch's threads stop spinning
        print(name, int(backward), runs, *shape, file=worker.stdin, flush=True)
        seconds, norm = map(float, worker.stdout.readline().split())
        ours.append(seconds)
        if not math.isclose(norm, expected, rel_tol=0.05 if name in RANDOM else 1e-3):
            sys.exit(f"FAIL: the results of {name} differ")
    median = statistics.median(ours)
    return f"{median * 1e6:12.1f}{min(map(statistics.median, zip(*theirs, strict=True))) / median:7.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh operations", description=__doc__)
    parser.add_argument("--worker", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("names", nargs="*", help="the operations and workloads to time; all by default")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    ratios: dict[str, list[str]] = {}
    pipe = subprocess.PIPE
    with subprocess.Popen([options.worker, str(options.threads)], stdin=pipe, stdout=pipe, text=True) as worker:
        for shape in SHAPES.values():
            table, inputs = operations(shape)
            for name in options.names or table:
                if name in WORKLOADS:
                    continue
                for backward in (False, True):
                    is_timed = not backward or table[name]().requires_grad
                    cell = compare(worker, name, [table[name]], inputs, shape, backward) if is_timed else " " * 19
                    ratios.setdefault(name, []).append(cell)
        for name, variants in WORKLOADS.items():
            if name in (options.names or WORKLOADS):
                ratios[name] = [compare(worker, name, variants(), [], (1, 1, 1, 1), False)]
    print("Our microseconds, and PyTorch's time over ours")
    print(f"{'':<14}" + "".join(f"{size + way:>19}" for size in SHAPES for way in ("", " + gradient")))
    for name, cells in ratios.items():
        print(f"{name:<14}" + "".join(cells))


if __name__ == "__main__":
    main()
