"""Set the planner's cost estimates beside measured times, route by route."""

import logging
import time

import numpy as np
import torch

import krbench as kb
from krbench._base.device import product_rate
from krbench._run.cost import Estimate
from krbench._run.measuring import Measuring

CPU = torch.device("cpu")
MANY = "log:1e-6:1:60"
WORK = {
    "one fit": {},
    "with gain": {"extras": ["noise_gain"]},
    "with leave-one-out": {"extras": ["loo_mse"]},
    "60 ridges": {"ridge": MANY},
    "60 ridges, with gain": {"ridge": MANY, "extras": ["noise_gain"]},
    "400 centres, λ = 0": {"estimator": kb.estimators.Nystrom(400), "ridge": 0},
}


def main():
    logging.getLogger("krbench").setLevel(logging.ERROR)
    rate = max(product_rate(CPU) for _ in range(10))
    print(f"{'work':22} {'n':>5} {'route':9} {'estimate':>8} {'measured':>8}")
    for title, settings in WORK.items():
        for n in (500, 1500, 3000):
            shared = {"n": n, "ridge": 1e-3, "n_test": 1000, "decomposition": "none"}
            experiment = kb.Experiment(**shared | settings, trials=1)
            job = Measuring(experiment, experiment.data._open(None), CPU)
            planned, times = Estimate(job, job.sets), []
            for _ in range(3):
                start = time.perf_counter()
                kb.run(experiment)
                times.append(time.perf_counter() - start)
            method = planned.fits.plan[0].partition(":")[0]
            print(
                f"{title:22} {n:5} {method:9} {planned.flops / rate:8.3f} {np.median(times):8.3f}"
            )


if __name__ == "__main__":
    main()
