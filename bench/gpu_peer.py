"""PyTorch's side of gpu.py: float16 autocast, channels last and cudnn.benchmark, eager or compiled with CUDA graphs.

Usage: python -m bench.gpu_peer eager|compiled, then the arguments of gpu_worker.cpp, whose output it also gives.
Once compiled, it prints a line and waits for one, so that cuDNN and Triton are tuned and timed on an idle GPU.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._functorch import config as autograd_config
from torch._inductor import config as inductor_config
from torch._inductor.compile_fx import compile_fx

from oracle.dinov2_torch import model_named
from oracle.graphdepth_torch import graphdepth_loss


@cache
def wait_for_gpu() -> None:
    input("compiled\n")


def inductor(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
    """torch.compile's default back end, which waits between compiling and running."""
    autograd_config.force_non_lazy_backward_lowering = True
    compiled: Any = compile_fx(graph, inputs)

    def run(*arguments: Any) -> Any:
        wait_for_gpu()
        return compiled(*arguments)

    return run


def measure(on_gpu: bool, rounds: int, work: Callable[[], object]) -> None:
    def milliseconds() -> float:
        start = time.perf_counter()
        work()
        if on_gpu:
            torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start)

    for _ in range(rounds):
        milliseconds()
    if on_gpu:  # What cudnn.benchmark tried out is not part of a run.
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print(statistics.median(milliseconds() for _ in range(rounds)), torch.cuda.max_memory_reserved() if on_gpu else 0)


def main(mode: str, device: str, task: str, encoder: str, graph: str, *numbers: str) -> None:
    batch, height, width, rounds = map(int, numbers)
    on_gpu, trains = device == "cuda", task == "training"
    torch.backends.cudnn.benchmark = True
    model = model_named(encoder, graph).to(device).train(trains)
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
    image = torch.randn(batch, height, width, 3, device=device).permute(0, 3, 1, 2)
    target = torch.empty(batch, 1, height, width, device=device).uniform_(0.5, 10)

    def forward() -> Any:
        with torch.autocast(device, torch.float16, enabled=on_gpu):
            depth, log_scale = model(image)
        return graphdepth_loss(depth, log_scale, target) if trains else (depth, log_scale)

    # Freezing lets the compiler fold the norms and convert the weights once, as the library does.
    # It is set globally, since Dynamo does not see it among torch.compile's options.
    inductor_config.freezing = not trains
    inductor_config.triton.cudagraphs = on_gpu
    run = torch.compile(forward, backend=inductor) if mode == "compiled" else forward
    if mode == "eager":
        wait_for_gpu()
    if not trains:
        measure(on_gpu, rounds, torch.no_grad()(run))
        return
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    scaler = torch.amp.GradScaler(device, enabled=on_gpu)

    def step() -> None:
        torch.compiler.cudagraph_mark_step_begin()
        scaler.scale(run()).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    measure(on_gpu, rounds, step)


if __name__ == "__main__":
    main(*sys.argv[1:])
