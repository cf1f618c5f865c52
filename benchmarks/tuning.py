"""Time `tuned` and `ard` beside their rivals and another version, and measure their accuracy.

    python benchmarks/tuning.py --other DIR speed suite    beside the krbench in DIR
    python benchmarks/tuning.py groups search ard          some parts, by name

The data are downloaded if they are missing. With OMP_NUM_THREADS=1, `--clock process_time` gives
times that a busy machine disturbs less.
"""

import argparse
import logging
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.spatial.distance import pdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

import krbench as kb
from krbench._base import grid

SIZES = grid.sizes("log:20:2000:25", 90, None)
SETS = ("airfoil", "bike", "concrete", "elevators", "energy", "keggdirected")
SETS += ("kin40k", "pol", "protein", "skillcraft", "wine", "yacht")
POL_LENGTHSCALES = (0.52524596, 0.6186301, 1.5090247, 10.132918, 1.7406912, 5.054395, 5.226383)
POL_LENGTHSCALES += (9.337141, 10.217203, 6.5755534, 3.6486707, 3.0318773, 5.2058926, 8.490589)
POL_LENGTHSCALES += (7.535358, 3.3828075, 7.956833, 9.567045, 9.314897, 9.894369, 9.533345)
POL_LENGTHSCALES += (10.515911, 10.594195, 5.8728833, 7.5082574, 4.9715824)
SUITE_UCI = ("airfoil", "autompg", "concrete", "elevators", "energy", "kin40k", "pol", "protein")
SUITE_UCI += ("pumadyn32nm", "skillcraft")
ONCE = {"trials": 1, "decomposition": "none"}


def rows(data, n, trial=0):
    """The rows of one trial, scaled."""
    source = data._open(Path(os.environ.get("KRBENCH_DATA", "datasets"))).for_trial(trial)
    train, test = source.train(0, trial, min(n, source.pool)), source.test(0, trial, 1000)
    return train.x, train.y[:, 0], test.x, test.y[:, 0]


def timed(work, rounds=1, clock=time.perf_counter):
    """The median time, and the last answer."""
    times = []
    for _ in range(rounds):
        start = clock()
        answer = work()
        times.append(clock() - start)
    return statistics.median(times), answer


def ours(data, kernel, estimator, n, **settings):
    """The test MSE at each size."""
    arrays = kb.data.Arrays(*data, scale="none", shuffle=False, **settings)
    return kb.run(kb.Experiment(arrays, kernel, estimator, n=n, **ONCE)).test_mse.to_numpy()


def time_tuned(rounds, **settings):
    data = rows(kb.data.YearMSD(scale="standard"), SIZES[-1])
    tuned = kb.kernels.RBF(), kb.estimators.Tuned()
    ours(data, *tuned, 50, **settings)
    return data, *timed(lambda: ours(data, *tuned, SIZES, **settings), rounds)


def measure(path):
    """In a process of its own, with whichever krbench is on its path."""
    logging.getLogger("krbench").setLevel(logging.ERROR)
    problems, rounds, clock = pickle.loads(Path(path).read_bytes())
    answers = []
    for data, kernel, estimator, n in problems:
        model = getattr(kb.kernels, kernel)(), getattr(kb.estimators, estimator)()
        if not answers:
            ours(data, *model, 20)
        answers.append(timed(partial(ours, data, *model, n), rounds, getattr(time, clock)))
    Path(path).write_bytes(pickle.dumps(answers))


def side_by_side(problems, rounds, options):
    """For this version and then the other, each problem's time and test errors."""
    for root in (Path(kb.__file__).parents[1], options.other.resolve()):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "problems")
            path.write_bytes(pickle.dumps((problems, rounds, options.clock)))
            paths = os.pathsep.join(map(str, [root, Path(__file__).resolve().parent]))
            command = [sys.executable, "-c", "import tuning; tuning.measure('problems')"]
            subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, check=True)
            yield pickle.loads(path.read_bytes())


def speed(options):
    """`tuned` at 25 sizes up to 3,000, and `ard` at 1,000, over the other version's time."""
    sizes, problems = list(grid.sizes("log:20:3000:25", 90, None)), {}
    for name in options.sets or ("yearmsd", "elevators", "kin40k", "pol"):
        data = kb.data.YearMSD(scale="standard") if name == "yearmsd" else kb.data.UCI(name)
        problems[f"tuned, {name}"] = rows(data, 3000), "RBF", "Tuned", sizes
        problems[f"ard, {name}"] = rows(data, 1000), "Matern", "ARD", 1000
    both = side_by_side(list(problems.values()), options.rounds, options)
    for name, (seconds, errors), (their_seconds, their_errors) in zip(problems, *both, strict=True):
        times = f"{seconds:.2f} s against {their_seconds:.2f} s, {seconds / their_seconds:.2f}"
        print(f"{name}: {times}; RMSE ratio {np.exp(np.log(errors / their_errors).mean() / 2):.3f}")


def suite(options):
    """RMSE over the other version's on the suite's sets, each the mean of `--rounds` trials."""
    from krbench.data._table import SETS as TABLES  # which the other version may lack

    problems, labels = [], []
    names = options.sets or [*SUITE_UCI, *(name for name in TABLES if name != "hotel_rates")]
    for name, trial in product(names, range(options.rounds)):
        data = rows((kb.data.Table if name in TABLES else kb.data.UCI)(name), 1000, trial)
        sizes = sorted({min(n, len(data[0])) for n in (30, 100, 300, 1000)})
        for kernel, estimator in (("RBF", "Tuned"), ("Matern", "Tuned"), ("Matern", "ARD")):
            problems.append((data, kernel, estimator, sizes))
            labels.append((f"{estimator}, {kernel}", name))
    both = list(side_by_side(problems, 1, options))
    index = pd.MultiIndex.from_tuples(labels, names=["model", "set"])
    tables = [
        pd.DataFrame([errors for _, errors in each], index, columns=[30, 100, 300, 1000])
        for each in both
    ]
    seconds = [
        pd.Series([spent for spent, _ in each], index).groupby("model").sum() for each in both
    ]
    ratios = np.sqrt(np.divide(*(table.groupby(["model", "set"]).mean() for table in tables)))
    print(ratios.round(3).to_string(), "\nGeometric mean", sep="\n")
    print(np.exp(np.log(ratios).groupby("model").mean()).round(3), "\nWorst", sep="\n")
    print(ratios.groupby("model").max().round(3), "\nTime", np.divide(*seconds).round(2), sep="\n")


def groups(options):
    alone = time_tuned(options.rounds)[1]
    grouped = time_tuned(options.rounds, group=np.arange(SIZES[-1]) // 5)[1]
    print(f"tuned: {alone:.1f} s. With groups of five: {grouped:.1f} s")


def search(options):
    (x, y, x_test, y_test), seconds, error = time_tuned(options.rounds)
    lengthscales = np.median(pdist(x[:1000])) * np.geomspace(0.125, 8, 7)
    candidates = {"gamma": 0.5 / lengthscales**2, "alpha": np.geomspace(1e-7, 10, 9)}
    model = GridSearchCV(KernelRidge(kernel="rbf"), candidates, scoring="neg_mean_squared_error")

    def refit():
        return [np.mean((model.fit(x[:n], y[:n]).predict(x_test) - y_test) ** 2) for n in SIZES]

    their_seconds, errors = timed(refit)
    print(f"tuned: {seconds:.1f} s, test MSE {error[-1]:.1f}")
    print(f"GridSearchCV, five folds: {their_seconds:.0f} s, test MSE {errors[-1]:.1f}")


def gaussian_process(x, y, x_test, y_test):
    """As in GPyTorch's tutorial, on standardised labels and with its default solvers."""
    import gpytorch

    class Process(gpytorch.models.ExactGP):
        def __init__(self, x, y):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.mean = gpytorch.means.ConstantMean()
            matern = gpytorch.kernels.MaternKernel(1.5, ard_num_dims=x.shape[1])
            self.covariance = gpytorch.kernels.ScaleKernel(matern)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.covariance(x))

    torch.manual_seed(0)
    inputs, labels = torch.from_numpy(x), torch.from_numpy((y - y.mean()) / y.std())
    process = Process(inputs, labels).double()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(process.likelihood, process)
    adam = torch.optim.Adam(process.parameters(), lr=0.1)
    for _ in range(100):
        adam.zero_grad()
        (-likelihood(process(inputs), labels)).backward()
        adam.step()
    with torch.no_grad(), gpytorch.settings.skip_posterior_variances():
        predictions = process.eval()(torch.from_numpy(x_test)).mean.numpy()
    return np.mean((predictions * y.std() + y.mean() - y_test) ** 2)


def ard(options):
    model = kb.kernels.Matern(), kb.estimators.ARD()
    for name in options.sets or ("elevators", "kin40k", "pol"):
        data = rows(kb.data.UCI(name), 1000)
        ours(data, *model, 50)
        contenders = {
            "ard": timed(lambda data=data: ours(data, *model, "all")[0], options.rounds),
            "GPyTorch": timed(lambda data=data: gaussian_process(*data)),
        }
        for who, (seconds, error) in contenders.items():
            print(f"{name}, {who}: {seconds:.2f} s, RMSE {error**0.5 / data[3].std():.3f}")


def accuracy(options):
    """RMSE over the deviation of y, at n = 1,000 or the whole pool: the mean of folds 0 to 4."""
    models = [kb.estimators.Tuned(), kb.estimators.ARD(), kb.estimators.Boosting()]
    errors = {}
    for name in options.sets or SETS:
        data = kb.data.UCI(name)
        source = data._open(Path(os.environ.get("KRBENCH_DATA", "datasets")))
        settings = {"n": min(1000, source.pool), "n_test": "all", "decomposition": "none"}
        table = kb.run([kb.Experiment(data, kb.kernels.Matern(), m, **settings) for m in models])
        deviation = source.train(0, 0, source.pool).y.std()
        errors[name] = (table.test_mse**0.5 / deviation).groupby(table.estimator).mean()
    print(pd.DataFrame(errors).T.round(3))


def published(options):
    """Fold 0 of pol at the hyperparameters of Lin et al. (2023), where SciPy gives 0.083359."""
    data, ridge = kb.data.UCI("pol", split=0), (0.03674088791012764 / 0.40082889795303345) ** 2
    cell = {"n": "all", "n_test": "all", "ridge": ridge, "ridge_decay": 1, **ONCE}
    error = kb.run(kb.Experiment(data, kb.kernels.Matern(POL_LENGTHSCALES), **cell)).test_mse.item()
    print(f"pol: RMSE {error**0.5 / rows(data, 15_000)[1].std():.6f} deviations of y")


def main():
    parts = {
        part.__name__: part for part in (speed, suite, groups, search, ard, accuracy, published)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--rounds", type=int, default=3, help="krbench's time is their median")
    parser.add_argument("--sets", nargs="+", help="in place of a part's own")
    parser.add_argument("--other", type=Path, help="holds another krbench, for speed and suite")
    parser.add_argument("--clock", default="perf_counter", choices=["perf_counter", "process_time"])
    options = parser.parse_args()
    if {"speed", "suite"} & {*options.parts} and not options.other:
        parser.error("speed and suite need --other")
    logging.getLogger("krbench").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")  # the rivals' own, about conditioning and convergence
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
