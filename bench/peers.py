"""A peer as a contender of compare.py, which describes the protocol.

Usage: python -m bench.peers PEER FOLDER TASK PRECISION THREADS
Each peer imports its own framework alone, so that its peak memory is its own.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

# Gives the depth, the log scale and, in training, the gradient's norm.
Work = Callable[[], Any]
# Gives the depth and the log scale of a planar image.
Engine = Callable[[Any], Any]


def pytorch(folder: Path, task: str, precision: str, threads: int, compiled: bool = False) -> Work:
    import torch

    from oracle.dinov2_torch import model_named
    from oracle.graphdepth_torch import graphdepth_loss

    torch.set_num_threads(threads)
    with safe_open(folder / "weights.safetensors", "pt") as file:
        model = model_named(**file.metadata())
        model.load_state_dict({name: file.get_tensor(name) for name in model.state_dict()})
    model.to(memory_format=torch.channels_last).train(task == "training")  # type: ignore[call-overload, unused-ignore]
    inputs = {
        name: torch.from_numpy(x).permute(0, 3, 1, 2) for name, x in load_file(folder / "inputs.safetensors").items()
    }
    # Freezing lets the compiler fold the norms and pack the weights, as the other engines do.
    run = torch.compile(model, options={"freezing": task == "inference"}) if compiled else model
    forward = torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16")(run.__call__)
    if task == "inference":
        return torch.no_grad()(lambda: forward(inputs["image"]))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def step() -> Any:
        depth, log_scale = forward(inputs["image"])
        graphdepth_loss(depth, log_scale, inputs["target"]).backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return depth.detach(), log_scale.detach(), norm

    return step


def planar_image(folder: Path) -> Any:
    return np.ascontiguousarray(load_file(folder / "inputs.safetensors")["image"].transpose(0, 3, 1, 2))


def onnx_runtime(folder: Path, precision: str, threads: int) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = folder / ("int8.onnx" if precision == "int8" else "model.onnx")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda image: session.run(None, {"image": image})


def open_vino(folder: Path, precision: str, threads: int) -> Engine:
    # Without its telemetry package OpenVINO sends no usage reports.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    # Left alone, it picks bfloat16 where the CPU has it, and one thread for each physical core.
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    if precision != "default":
        settings["INFERENCE_PRECISION_HINT"] = "bf16" if precision == "bfloat16" else "f32"
    model = folder / ("int8.xml" if precision == "int8" else "model.onnx")
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda image: request.infer([image], share_inputs=True, share_outputs=True).to_tuple()


TRAINERS: dict[str, Callable[[Path, str, str, int], Work]] = {
    "pytorch": pytorch,
    "compiled": partial(pytorch, compiled=True),
}
ENGINES = {"onnxruntime": onnx_runtime, "openvino": open_vino}
PEERS = (*TRAINERS, *ENGINES)


def results_of(work: Work) -> dict[str, Any]:
    named = zip(("depth", "log_scale", "gradient_norm"), work(), strict=False)
    return {name: np.asarray(x).flatten() for name, x in named}


def can_do(peer: str, task: str, precision: str) -> bool:
    if peer in TRAINERS:
        return precision != "int8"
    return task == "inference" and (peer, precision) != ("onnxruntime", "bfloat16")


def main(peer: str, folder: str, task: str, precision: str, threads: str) -> None:
    if peer in TRAINERS:
        work = TRAINERS[peer](Path(folder), task, precision, int(threads))
    else:
        work = partial(ENGINES[peer](Path(folder), precision, int(threads)), planar_image(Path(folder)))
    save_file(results_of(work), Path(folder) / "results.safetensors")
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        work()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:6])
