"""A run leaves the caller's objects, generators and settings as they were."""

import threading
from concurrent.futures import ThreadPoolExecutor

import gpytorch
import gpytorch.kernels as gk
import plain
import pytest
import torch

import krbench as kb
from krbench.kernels import GPyTorch

DATA = plain.rows(30, 4)
RANDOM = {"_target_": "gpytorch.kernels.RFFKernel", "num_samples": 20, "num_dims": 4}


def test_runs_in_threads_change_no_generator_and_no_setting(monkeypatch):
    def reseeded(*_):
        raise AssertionError("a run on the CPU reseeded the GPUs")

    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseeded)
    state = torch.get_rng_state()
    kernels = ["rbf", GPyTorch(RANDOM), GPyTorch(gk.RFFKernel(9) + gk.RBFKernel()), "matern"] * 2
    with ThreadPoolExecutor(2) as pool:
        tables = list(pool.map(lambda kernel: plain.run(DATA, kernel, ridge=0.1), kernels))
    assert gpytorch.settings.lazily_evaluate_kernels.on()
    assert torch.equal(torch.get_rng_state(), state)
    assert all(first.equals(again) for first, again in zip(tables, tables[4:], strict=False))


@pytest.mark.parametrize("as_mapping", [False, True])
def test_a_likelihood_inside_a_kernel_still_trains(as_mapping):
    likelihood = gpytorch.likelihoods.GaussianLikelihood()
    parts = {"base_kernel": gk.RBFKernel(), "inducing_points": torch.tensor(DATA[0][:5]).float()}
    parts["likelihood"] = likelihood
    if as_mapping:
        module = {"_target_": "gpytorch.kernels.InducingPointKernel", **parts}
    else:
        module = gk.ScaleKernel(gk.InducingPointKernel(**parts))
        module(parts["inducing_points"] + 1).to_dense()  # leaves a loss term with a graph
    with gpytorch.settings.sgpr_diagonal_correction(False):
        assert plain.run(DATA, GPyTorch(module), ridge=0.1).status[0] == "ok"
    for each in (likelihood, parts["base_kernel"]):
        assert each.training
        assert all(p.requires_grad and p.dtype == torch.float32 for p in each.parameters())


def test_a_kernel_that_cannot_be_copied_is_refused():
    module = gk.RBFKernel()
    module.lock = threading.Lock()
    with pytest.raises(kb.KrbenchError, match="cannot be copied"):
        GPyTorch(module)
