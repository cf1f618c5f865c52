"""The device that the solvers run on."""

import time

import torch

from krbench._base.errors import bad_value
from krbench._base.memory import available_bytes


def open_device(name: object) -> torch.device:
    try:
        device = torch.device(str(name))
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise bad_value("device", name, "give cpu, cuda or a numbered GPU such as cuda:1.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        found = f"torch {torch.__version__} sees {torch.cuda.device_count()} GPU(s)"
        remedy = f"{found}. Use device=cpu, or a machine with a GPU and a CUDA build of torch."
        raise bad_value("device", name, remedy)
    return device


def free_bytes(device: torch.device) -> int:
    if device.type == "cpu":
        return available_bytes()
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def product_rate(device: torch.device) -> float:
    """Float64 operations a second in a matrix product, measured now."""
    n = 1000 if device.type == "cpu" else 4000
    matrix = torch.ones(n, n, dtype=torch.float64, device=device)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * n**3 / min(times)
