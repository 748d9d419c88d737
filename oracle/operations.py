"""Writes tests/backend/fixtures/pytorch.txt: the results and gradients of PyTorch's operations and layers, in float64.

Usage: python -m oracle.operations
tests/backend/pytorch.cpp has the same cases. A line is a name, a rank, the shape and the values, with channels last.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oracle.seeded import random_bits

FIXTURE = Path(__file__).parent.parent / "tests/backend/fixtures/pytorch.txt"


def integers(name: str, shape: Sequence[int], count: int) -> Tensor:
    """From 0 to count - 1."""
    size = torch.Size(shape).numel()
    return torch.tensor((random_bits(name, size) % count).tolist()).reshape(tuple(shape))


def eighths(name: str, shape: Sequence[int]) -> Tensor:
    """From -2 to 2. Every floating type holds them, and they give ties and exact zeros."""
    return (integers(name, shape, 33) - 16).double() / 8


WEIGHT = eighths("weight", (5,)) + 3


class Inputs:
    """x and y are [3, 4, 5]; m and n are integers of that shape."""

    def __init__(self) -> None:
        self.leaves: dict[str, Tensor] = {}
        self.m, self.n = integers("m", (3, 4, 5), 19) - 9, integers("n", (3, 4, 5), 7) - 3
        self.n[self.n == 0] = 4

    def leaf(self, name: str, shape: Sequence[int]) -> Tensor:
        return self.leaves.setdefault(name, eighths(name, shape).requires_grad_())

    @property
    def x(self) -> Tensor:
        return self.leaf("x", (3, 4, 5))

    @property
    def y(self) -> Tensor:
        return self.leaf("y", (3, 4, 5))


def index(shape: Sequence[int], count: int) -> Tensor:
    return integers("index", shape, count)


def in_place(i: Inputs) -> Tensor:
    z = i.x * 2
    z += i.y
    z *= i.x[0]
    z -= 1
    z /= i.y.abs() + 1
    return z


def class_loss(i: Inputs, target: Tensor, smoothing: float = 0, reduction: str = "mean") -> Tensor:
    if target.is_floating_point():
        target = target.movedim(-1, 1)
    ignored = -100 if target.is_floating_point() else 2
    return F.cross_entropy(i.x.movedim(-1, 1), target, WEIGHT, None, ignored, None, reduction, smoothing)


def image(i: Inputs, channels: int) -> Tensor:
    return i.leaf("image", (2, 3, 4, channels)).movedim(-1, 1)


def layer(i: Inputs, module: nn.Module, x: Tensor) -> Tensor:
    """`module` with seeded leaves as its weights, and a result with channels last."""
    weights = {}
    for name, weight in module.named_parameters():
        is_filter = weight.dim() == 4
        leaf = i.leaf(name, weight.movedim(1, -1).shape if is_filter else weight.shape)
        weights[name] = leaf.movedim(-1, 1) if is_filter else leaf
    y: Tensor = torch.func.functional_call(module, weights, (x,))
    return y.movedim(1, -1) if y.dim() == 4 else y


def trained(make: Callable[[list[dict[str, Any]]], torch.optim.Optimizer]) -> Tensor:
    """Two groups after four steps, between which their rates change."""
    a, b = eighths("a", (7,)).requires_grad_(), eighths("b", (7,)).requires_grad_()
    optimizer = make([{"params": [a]}, {"params": [b], "lr": 0.25, "weight_decay": 0.5}])
    for step in range(4):
        optimizer.zero_grad()
        ((a * b + a - 3) ** 2).mean().backward()
        optimizer.step()
        optimizer.param_groups[step % 2]["lr"] /= 2
    return torch.stack((a, b)).detach()


CASES: dict[str, Callable[[Inputs], Tensor]] = {
    "sin": lambda i: i.x.sin(),
    "cos": lambda i: i.x.cos(),
    "elu": lambda i: F.elu(i.x, 1.5),
    "leaky_relu": lambda i: F.leaky_relu(i.x, 0.25),
    "silu": lambda i: F.silu(i.x),
    "softplus": lambda i: F.softplus(i.x),
    "log_softmax": lambda i: i.x.log_softmax(1),
    "var": lambda i: i.x.var((0, 2)),
    "var_biased": lambda i: i.x.var(1, correction=0, keepdim=True),
    "cumsum": lambda i: i.x.cumsum(1),
    "index_select": lambda i: i.x.index_select(1, index((6,), 4)),
    "index_add": lambda i: i.x[:2].index_add(0, index((3,), 2), i.y),
    "gather": lambda i: i.x.gather(1, index((2, 6, 3), 4)),
    "scatter_add": lambda i: i.x.scatter_add(2, index((3, 4, 4), 5), i.y[..., :4]),
    "one_hot": lambda _: F.one_hot(index((2, 3), 4), 4),
    "sort": lambda i: i.x.sort(dim=1, descending=True, stable=True).values,
    "argsort": lambda i: i.x.argsort(stable=True),
    "topk": lambda i: i.x.detach().topk(2, 0, largest=False).values,
    "argmax": lambda i: torch.stack((i.x.argmax(1), i.x.argmin(1), i.m.argmax(1), i.n.argmin(1))),
    "argmax_of_all": lambda i: i.x.argmax(),
    "subscripts": lambda i: i.x[-1, 1:100:2] * i.x[:, 2, 3:][0, 1],
    "subscript_indices": lambda i: i.x[index((2, 2), 3)],
    "subscript_mask": lambda i: i.x[i.m[:, :, 0] > 0],
    "stack": lambda i: torch.stack((i.x, i.y), -2),
    "split": lambda i: i.x.split(2, 2)[2] * i.x.split([1, 4], 2)[1] + i.y.chunk(2, 1)[1].sum((1, 2), True),
    "unbind": lambda i: torch.stack(i.x.unbind(1)[::-1]),
    "squeeze": lambda i: i.x[:1, :, None, 2:3].squeeze().unsqueeze(0) + i.y.flatten(0, 1)[:, :1],
    "flip": lambda i: i.x.flip((0, -1)),
    "pad": lambda i: F.pad(i.x, (1, -2, 0, 2), value=0.5),
    "pad_reflect": lambda i: F.pad(i.x, (2, 1, 0, 3), "reflect"),
    "pad_replicate": lambda i: F.pad(i.x, (2, 1, 0, 3), "replicate"),
    "pad_circular": lambda i: F.pad(i.x, (2, 1, 0, 3), "circular"),
    "in_place": in_place,
    "masked_fill": lambda i: i.x.masked_fill(i.m[0] > 0, -3),
    "masked_select": lambda i: i.x.masked_select(i.y[0] > 0),
    "mask_product": lambda i: (i.m < 0) * i.x + torch.where(i.n == 4, i.x, i.y),
    "nonzero": lambda i: (i.m > 5).nonzero(),
    "logic": lambda i: torch.stack(((i.x == i.y) | (i.m != i.n) & ~(i.x > 0), (i.m <= i.n) ^ (i.m >= 0.5))),
    "any_all": lambda i: torch.stack(((i.m > 6).any(1), (i.m > -7).all(1))),
    "integer_arithmetic": lambda i: (3 - i.m * i.n).abs() + i.m.clamp(-2, 5) * 2 - i.m.minimum(-i.n) - 1,
    "integer_division": lambda i: torch.stack((i.m // i.n, i.m % i.n, i.m // -2, i.m % 4)),
    "integer_where": lambda i: torch.where(i.x > 0, i.m, i.n),
    "integer_reductions": lambda i: torch.stack((i.m.sum(1), i.m.amax(1), i.m.amin(1), (i.m > 0).sum(1))),
    "integer_cumsum": lambda i: i.m.int().cumsum(0) + (i.m > 0).cumsum(2),
    "arange": lambda _: torch.cat((torch.arange(7, -4, -3), torch.arange(0.5, 2, 0.25), torch.arange(3))),
    "cross_entropy": lambda i: F.cross_entropy(i.x[0], index((4,), 5)),
    "cross_entropy_weighted": lambda i: class_loss(i, index((3, 4), 5), 0.25),
    "cross_entropy_each": lambda i: class_loss(i, index((3, 4), 5), reduction="none"),
    "cross_entropy_soft": lambda i: class_loss(i, i.y.softmax(-1), 0.25),
    "nll_loss": lambda i: F.nll_loss(i.x[0], index((4,), 5), reduction="sum"),
    "binary_cross_entropy": lambda i: F.binary_cross_entropy(i.x / 8 + 0.5, i.y / 4 + 0.5, WEIGHT),
    "binary_cross_entropy_at_ends": lambda i: F.binary_cross_entropy((i.m > 0).double(), (i.n > 0).double()),
    "with_logits": lambda i: F.binary_cross_entropy_with_logits(i.x * 4, i.y / 4 + 0.5, reduction="none"),
    "with_logits_weighted": lambda i: F.binary_cross_entropy_with_logits(i.x, (i.m > 0).double(), pos_weight=WEIGHT),
    "regression_losses": lambda i: F.mse_loss(i.x, i.y) + F.l1_loss(i.x, i.y, reduction="none"),
    "depthwise": lambda i: layer(i, nn.Conv2d(3, 3, 3, (1, 2), 1, groups=3), image(i, 3)).relu(),
    "depthwise_multiplier": lambda i: layer(i, nn.Conv2d(2, 6, (1, 2), 2, dilation=2, groups=2), image(i, 2)),
    "grouped": lambda i: layer(i, nn.Conv2d(4, 6, 2, groups=2), image(i, 4)).relu(),
    "transposed": lambda i: layer(i, nn.ConvTranspose2d(3, 2, 3, 2, (1, 2), (1, 0)), image(i, 3)),
    "transposed_grouped": lambda i: layer(i, nn.ConvTranspose2d(4, 4, 2, 1, 1, groups=2, dilation=2), image(i, 4)),
    "transposed_depthwise": lambda i: layer(i, nn.ConvTranspose2d(2, 2, 2, (1, 3), 1, groups=2), image(i, 2)),
    "transposed_narrowing": lambda i: layer(i, nn.ConvTranspose2d(4, 2, (1, 2), groups=2), image(i, 4)),
    "group_norm": lambda i: layer(i, nn.GroupNorm(2, 6), image(i, 6)).relu(),
    "group_norm_of_rows": lambda i: layer(i, nn.GroupNorm(1, 5), i.x[0]),
    "embedding": lambda i: layer(i, nn.Embedding(4, 3, padding_idx=1), index((2, 5), 4)),
    "align_corners": lambda i: F.interpolate(image(i, 2), (7, 3), mode="bilinear", align_corners=True).movedim(1, -1),
    "align_corners_of_one": lambda i: F.interpolate(
        image(i, 1)[..., :1], (1, 3), mode="bilinear", align_corners=True
    ).movedim(1, -1),
    "bicubic": lambda i: F.interpolate(image(i, 2), (5, 3), mode="bicubic").movedim(1, -1),
    "sgd": lambda _: trained(lambda groups: torch.optim.SGD(groups, 0.125)),
    "sgd_momentum": lambda _: trained(lambda groups: torch.optim.SGD(groups, 0.125, 0.75, weight_decay=0.25)),
    "sgd_nesterov": lambda _: trained(lambda groups: torch.optim.SGD(groups, 0.125, 0.75, nesterov=True)),
    "adamw_groups": lambda _: trained(lambda groups: torch.optim.AdamW(groups, 0.125, eps=0.125)),
}


def results(name: str) -> Iterator[tuple[str, Tensor]]:
    inputs = Inputs()
    output = CASES[name](inputs)
    yield f"{name}/output", output
    if output.requires_grad:
        output.backward(eighths("output gradient", output.shape))
    yield from ((f"{name}/{leaf}", x.grad) for leaf, x in inputs.leaves.items() if x.grad is not None)


def main() -> None:
    lines = (
        [key, str(x.dim()), *map(str, x.shape), *(f"{value:.9g}" for value in x.flatten().tolist())]
        for name in CASES
        for key, x in results(name)
    )
    FIXTURE.write_text("".join(" ".join(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
