"""Prints the values that metrics.cpp, blocks.cpp and camera_aware.cpp expect, from the formulas in NumPy."""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def wave(shape: tuple[int, ...], pace: float) -> Array:
    return np.sin(pace * np.arange(math.prod(shape), dtype=np.float64)).reshape(shape)


def sparsification(error: Array, key: Array) -> Array:
    ordered = error[np.argsort(key, kind="stable")]
    return np.array([ordered[: error.size - error.size * step // 100].mean() for step in range(100)])


def metrics(rows: tuple[float, float], columns: tuple[float, float]) -> list[float]:
    height, width = shape = 75, 124
    exact = 42 + 44 * wave(shape, 0.37)
    planes = exact, exact * (1 + 0.6 * wave(shape, 1.1)), 8 + 7 * wave(shape, 2.2)
    g, p, b = (plane.astype(np.float32).astype(np.float64) for plane in planes)
    keep = np.zeros(shape, bool)
    keep[int(rows[0] * height) : int(rows[1] * height), int(columns[0] * width) : int(columns[1] * width)] = True
    keep &= (g > 0.001) & (g < 80)
    seen_twice = (wave(shape, 0.05) > 0)[keep]
    g, p, b = g[keep], p[keep].clip(0.001, 80), b[keep]
    error, e = np.abs(p - g), np.log(p) - np.log(g)
    bad = np.abs((389 / p - 5) - (389 / g - 5)) > 2
    return [
        *((np.maximum(p / g, g / p) < 1.25**k).mean() for k in (1, 2, 3)),
        (error / g).mean(),
        (error**2 / g).mean(),
        np.sqrt((error**2).mean()),
        np.sqrt((e**2).mean()),
        np.abs(np.log10(p) - np.log10(g)).mean(),
        100 * np.sqrt((e**2).mean() - e.mean() ** 2),
        error.mean(),
        bad.mean(),
        bad[seen_twice].mean(),
        (sparsification(error, b) - sparsification(error, error)).mean() / error.mean(),
        *((1 - np.exp(-error / b) <= level).mean() for level in (0.5, 0.9)),
    ]


class Layers:
    """Each call makes its weights as blocks.cpp does: tensor number n is a wave of pace n + 1."""

    def __init__(self) -> None:
        self.count = 0

    def weight(self, *shape: int) -> Array:
        self.count += 1
        return 0.3 * wave(shape, self.count)

    def linear(self, x: Array, outputs: int) -> Array:
        return x @ self.weight(outputs, x.shape[-1]).T + self.weight(outputs)

    def norm(self, x: Array) -> Array:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * self.weight(x.shape[-1]) + self.weight(x.shape[-1])

    def mlp(self, x: Array, hidden: int) -> Array:
        y = self.linear(x, hidden)
        return self.linear(y * (1 + np.vectorize(math.erf)(y / math.sqrt(2))) / 2, x.shape[-1])

    def transformer(self, x: Array) -> Array:
        q, k, v = (part.reshape(2, 6, 2, 32) for part in np.split(self.linear(self.norm(x), 192), 3, -1))
        weights = np.exp(np.einsum("bihc,bjhc->bhij", q, k) / math.sqrt(32))
        mixed = np.einsum("bhij,bjhc->bihc", weights / weights.sum(-1, keepdims=True), v)
        x = x + self.linear(mixed.reshape(x.shape), 64)
        return x + self.mlp(self.norm(x), 256)

    def mixer(self, x: Array) -> Array:
        x = x + self.mlp(self.norm(x).swapaxes(1, 2), 32).swapaxes(1, 2)
        return x + self.mlp(self.norm(x), 256)

    def conv(self, x: Array, outputs: int, size: int, stride: int, padding: int) -> Array:
        padded = np.pad(x, ((0, 0), (padding, padding), (padding, padding), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
        return np.einsum("byxcij,oijc->byxo", windows, self.weight(outputs, size, size, x.shape[-1])) + self.weight(
            outputs
        )

    def convex_upsampling(self, x: Array, features: Array, image: Array) -> Array:
        hidden = np.maximum(self.conv(features, 48, 3, 1, 1) + self.conv(image, 48, 8, 4, 2), 0)
        tent = np.maximum(0, 1 - np.abs(np.arange(-1, 2)[:, None] - ((np.arange(4) + 0.5) / 4 - 0.5)))
        bilinear = np.einsum("iu,jv->ijuv", tent, tent) + 0.005
        weights = bilinear * np.exp(hidden @ self.weight(144, 48).T).reshape(*x.shape[:3], 3, 3, 4, 4)
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), "edge")
        around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
        fine = np.einsum("byxijuv,byxcij->byuxvc", weights / weights.sum((3, 4), keepdims=True), around)
        return fine.reshape(*image.shape[:3], -1)


def metric_loss(index: int, is_metric: bool, log_scale_error: float, prior: float) -> float:
    log_depth, log_error, logit, label, depth = (wave((2, 5, 6), pace)[index] for pace in (0.3, 0.5, 0.7, 0.9, 1.1))
    valid = 2 + 3 * depth > 0
    e = np.where(valid, log_depth - np.log(np.abs(2 + 3 * depth)), np.nan)
    m = np.nanmean(e)
    gradients = sum(np.nansum(np.abs(d[step:] - d[:-step])) for d in (e, e.T) for step in (1, 2, 4))
    shape_likelihood = np.nanmean(np.abs(e - m) / np.exp(log_error) + log_error)
    scale_likelihood = math.hypot(m * is_metric, prior) / math.exp(log_scale_error) + log_scale_error
    sky = 1 / (1 + np.exp(-3 * logit))
    return (
        math.sqrt(np.nanvar(e) + 1e-6)
        + 0.5 * gradients / valid.sum()
        + 0.5 * math.sqrt(is_metric * m**2 + 1e-3)
        + 0.05 * (shape_likelihood + scale_likelihood)
        - 0.3 * np.log(np.where(label > 0, sky, 1 - sky))[np.abs(label) > 0.3].mean()
    )


def show(name: str, values: list[float]) -> None:
    print(name, "{" + ", ".join(f"{value:.12g}" for value in values) + "}")


show("eth3d", metrics((0, 1), (0, 1)))
show("kitti", metrics((0.40810811, 0.99189189), (0.03594771, 0.96405229)))
show("kitti-eigen", metrics((0.3324324, 0.91351351), (0.0359477, 0.96405229)))
blocks = Layers().transformer, Layers().mixer
show("blocks", [(block(wave((2, 6, 64), 0.7)) * wave((2, 6, 64), 1.3)).sum() for block in blocks])
show("metric loss", [metric_loss(0, True, -1, 0.1) + metric_loss(1, False, 0.5, 0.8)])
upsampled = Layers().convex_upsampling(wave((2, 3, 4, 2), 0.7), wave((2, 3, 4, 2), 0.4), wave((2, 12, 16, 3), 0.2))
show("convex upsampling", [(upsampled * wave((2, 12, 16, 2), 1.3)).sum()])
