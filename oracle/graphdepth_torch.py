"""GraphDepth in PyTorch: the oracle for the library's numbers and the peer for its benchmarks.

Its state_dict has the names and shapes of the library's weight files. The encoder is torchvision's.
"""

from __future__ import annotations

from functools import lru_cache

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

# encoder -> (bottleneck, stage 1, stage 2, stage 3, head) widths
WIDTHS = {
    "resnet101": (512, 256, 160, 128, 64),
    "resnet50": (512, 256, 160, 128, 64),
    "resnet34": (256, 128, 64, 32, 32),
    "resnet18": (256, 128, 64, 32, 32),
}


def grid_mean(x: Tensor, connectivity: int) -> Tensor:
    """Mean over each pixel's 4 or 8 neighbours, itself excluded. x is [B, C, H, W]."""
    if connectivity == 8:
        count = F.avg_pool2d(torch.ones_like(x[:1, :1]), 3, 1, 1, divisor_override=1) - 1
        return (F.avg_pool2d(x, 3, 1, 1, divisor_override=1) - x) / count.clamp(min=1)

    def cross_sum(t: Tensor) -> Tensor:
        p = F.pad(t, (1, 1, 1, 1))
        return p[..., :-2, 1:-1] + p[..., 2:, 1:-1] + p[..., 1:-1, :-2] + p[..., 1:-1, 2:]

    return cross_sum(x) / cross_sum(torch.ones_like(x[:1, :1])).clamp(min=1)


@lru_cache
def pixel_distances(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """[N, N] distances between pixel positions; infinite on the diagonal, so no node picks itself."""
    p = torch.cartesian_prod(torch.arange(height), torch.arange(width)).to(device, dtype)
    return (p[:, None] - p[None]).norm(dim=-1).fill_diagonal_(float("inf"))


@torch.no_grad()
def knn_neighbours(x: Tensor, k: int, alpha: float = 0.7, beta: float = 0.3) -> Tensor:
    """[B, N, k] indices of each node's nearest nodes in its own image."""
    _, _, height, width = x.shape
    f = x.flatten(2).transpose(1, 2).to(torch.promote_types(x.dtype, torch.float32))
    k, apart = min(k, height * width - 1), beta * pixel_distances(height, width, x.device, f.dtype)
    if f.dtype == torch.float64:  # the oracle: exact distances, ties to the lower index
        d = alpha * torch.cdist(f, f, compute_mode="donot_use_mm_for_euclid_dist") + apart
        return d.argsort(stable=True)[..., :k]
    return (alpha * torch.cdist(f, f) + apart).topk(k, largest=False).indices  # the speed peer


def knn_mean(x: Tensor, k: int) -> Tensor:
    batch, channels, height, width = x.shape
    nodes = height * width
    if nodes == 1:
        return torch.zeros_like(x)
    index = knn_neighbours(x, k) + torch.arange(batch, device=x.device)[:, None, None] * nodes
    flat = x.permute(0, 2, 3, 1).reshape(-1, channels)
    mean = F.embedding_bag(index.flatten(0, 1), flat, mode="mean")
    return mean.reshape(batch, height, width, channels).permute(0, 3, 1, 2)


class Sage(nn.Module):
    """relu(W concat(h, mean of neighbours) + b), with PyTorch Geometric's parameter names."""

    def __init__(self, channels: int, graph: str, k: int) -> None:
        super().__init__()
        self.graph, self.k = graph, k
        self.lin_l = nn.Linear(channels, channels)
        self.lin_r = nn.Linear(channels, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        mean = knn_mean(x, self.k) if self.graph == "knn" else grid_mean(x, int(self.graph[-1]))
        y = self.lin_l(mean.permute(0, 2, 3, 1)) + self.lin_r(x.permute(0, 2, 3, 1))
        return F.relu(y).permute(0, 3, 1, 2)


class ChannelAttention(nn.Module):
    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.fc1 = nn.Linear(channels, channels // reduction, bias=False)
        self.fc2 = nn.Linear(channels // reduction, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.fc2(F.relu(self.fc1(x.mean((2, 3))))))[:, :, None, None]


class ConvBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn(self.conv(x)))


def resize(x: Tensor, size: torch.Size) -> Tensor:
    return F.interpolate(x, size=size, mode="bilinear", align_corners=False)


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, attention: bool, sage: nn.Module) -> None:
        super().__init__()
        self.attention = ChannelAttention(inputs) if attention else nn.Identity()
        self.fuse = ConvBlock(inputs, outputs)
        self.sage = sage

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        x = torch.cat([resize(coarse, skip.shape[2:]), skip], 1)
        return self.sage(self.fuse(self.attention(x)))


class Head(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, hidden, 3, padding=1)
        self.out = nn.Conv2d(hidden, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = F.relu(self.conv(x))
        wide = torch.promote_types(y.dtype, torch.float32)
        with torch.autocast(y.device.type, enabled=False):
            return F.conv2d(y.to(wide), self.out.weight.to(wide), self.out.bias.to(wide))


class GraphDepth(nn.Module):
    """Normalised RGB [B, 3, H, W] -> depth in metres and log error scale, each [B, 1, H, W]."""

    def __init__(
        self,
        encoder: str = "resnet101",
        graph: str = "grid8",
        k: int = 16,
        sage_scales: int = 3,
        attention: bool = True,
        min_depth: float = 0.0,
        max_depth: float = 10.0,
    ) -> None:
        super().__init__()
        self.min_depth, self.max_depth = min_depth, max_depth
        self.encoder = getattr(torchvision.models, encoder)()
        top = self.encoder.fc.in_features
        del self.encoder.fc
        *widths, hidden = WIDTHS[encoder]

        def sage(scale: int) -> nn.Module:
            return Sage(widths[scale], graph, k) if scale < sage_scales else nn.Identity()

        self.bottleneck = nn.ModuleDict({"fuse": ConvBlock(top, widths[0]), "sage": sage(0)})
        self.decoder = nn.ModuleList(
            Stage(widths[i - 1] + (top >> i), widths[i], attention, sage(i)) for i in (1, 2, 3)
        )
        self.depth_head = Head(widths[3], hidden)
        self.uncertainty_head = Head(widths[3], hidden)

    def encode(self, image: Tensor) -> list[Tensor]:
        e = self.encoder
        x = e.maxpool(e.relu(e.bn1(e.conv1(image))))
        skips = []
        for layer in (e.layer1, e.layer2, e.layer3, e.layer4):
            x = layer(x)
            skips.append(x)
        return skips

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        skips = self.encode(image)
        g = self.bottleneck["sage"](self.bottleneck["fuse"](skips.pop()))
        for stage in self.decoder:
            g = stage(g, skips.pop())
        depth = self.min_depth + (self.max_depth - self.min_depth) * self.depth_head(g).sigmoid()
        log_scale = self.uncertainty_head(g).clamp(-10, 10)
        return resize(depth, image.shape[2:]), resize(log_scale, image.shape[2:])


def graphdepth_loss(depth: Tensor, log_scale: Tensor, target: Tensor) -> Tensor:
    """0.85 L1 + 0.15 gradient + 0.5 uncertainty, over pixels whose target is finite and positive."""
    valid = target.isfinite() & (target > 0)
    error = torch.where(valid, depth - torch.where(valid, target, 0), 0)
    across = (error[..., 1:] - error[..., :-1]).abs() * (valid[..., 1:] & valid[..., :-1])
    down = (error[..., 1:, :] - error[..., :-1, :]).abs() * (valid[..., 1:, :] & valid[..., :-1, :])
    uncertainty = (error.abs() * torch.exp(-log_scale) + log_scale) * valid
    total = 0.85 * error.abs().sum() + 0.15 * (across.sum() + down.sum()) + 0.5 * uncertainty.sum()
    return total / valid.sum().clamp(min=1)
