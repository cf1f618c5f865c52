"""Run a user's GPyTorch code without changing their objects, generators or settings."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import gpytorch
import torch

from krbench._base.errors import bad_value

_Module = TypeVar("_Module", bound=torch.nn.Module)

# GPyTorch's settings and torch's generators belong to the whole process. Two threads that each
# set and restore them would leave one thread's value in place of the caller's.
_SHARED_STATE = threading.RLock()


@contextmanager
def eager() -> Iterator[None]:
    with _SHARED_STATE, gpytorch.settings.lazily_evaluate_kernels(False):
        yield


@contextmanager
def seeded(device: torch.device | None = None) -> Iterator[None]:
    """A kernel that draws its weights must draw the same ones in every run."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with _SHARED_STATE, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(0)  # torch.manual_seed would seed every GPU too
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(0)
        yield


def private_copy(module: _Module, key: str) -> _Module:
    """A copy that shares nothing with the original, in training mode."""
    memo: dict[int, Any] = {}
    for part in module.modules():
        # What a module keeps from training or predicting cannot be copied, and is not needed.
        kept = [value for name, value in vars(part).items() if name.startswith("_cached_")]
        memo |= dict.fromkeys(map(id, [*kept, *vars(part).get("_added_loss_terms", {}).values()]))
    # InducingPointKernel's own way of copying hands the caller's likelihood to the copy.
    bypassed = [
        part
        for part in module.modules()
        if isinstance(part, gpytorch.Module) and hasattr(part, "__deepcopy__")
    ]
    memo |= {id(part): object.__new__(type(part)) for part in bypassed}
    try:
        for part in bypassed:
            vars(memo[id(part)]).update(copy.deepcopy(part.__getstate__(), memo))
        return copy.deepcopy(module, memo).train()  # leaving eval mode drops the emptied caches
    except Exception as error:
        remedy = (
            f"a run works on a copy, and this cannot be copied ({error}). Let it hold no lock, "
            "open file or tensor that was computed with gradients."
        )
        raise bad_value(key, type(module).__name__, remedy) from error
