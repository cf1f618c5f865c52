"""An experiment's kernel and estimator, with their `auto` settings worked out for one split."""

from functools import cached_property
from typing import Any

import torch

from krbench._base.errors import bad_value
from krbench._base.fingerprint import fingerprint, outline
from krbench._run.experiment import Experiment
from krbench.data._base import Source
from krbench.kernels import RBF
from krbench.kernels._base import Kernel
from krbench.kernels._bound import BoundKernel
from krbench.kernels._precomputed import Precomputed


class Binding:
    """Each rotating fold has its own, since one fold's pool holds another's test rows."""

    def __init__(self, experiment: Experiment, source: Source, device: torch.device) -> None:
        self._given = experiment.estimator
        self.kernel = BoundKernel(_kernel(experiment, source), source, device)
        self.notes = self.kernel.check()
        self.estimator = experiment.estimator._resolve(self.kernel)._for_table(source.encoder)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By command-line key, with the values that are used."""
        kernel = {"kernel": "none"}
        if self.estimator.uses_kernel:
            own = self.estimator._kernel_settings(self.kernel.settings())
            kernel = {"kernel": self.kernel.spec.name, **own}
        own = self.estimator._settings()
        if not self.estimator._typeable:
            own = {key: outline(value) for key, value in own.items()}
            own["estimator.fingerprint"] = fingerprint(self.estimator)
        return {**kernel, "estimator": self.estimator.name, **own}

    @cached_property
    def automatic(self) -> dict[str, str]:
        """The settings that were given as a word, such as `auto`, and are used as a number."""
        parts = self.kernel.given, self._given
        given = {part._prefix + key: value for part in parts for key, value in vars(part).items()}
        numbers = [key for key, value in self.settings.items() if isinstance(value, float)]
        return {key: given[key] for key in numbers if isinstance(given.get(key), str)}

    @property
    def worked_out(self) -> dict[str, float]:
        return {key: self.settings[key] for key in self.automatic}


def _kernel(experiment: Experiment, source: Source) -> Kernel:
    estimator, data = experiment.estimator, experiment.data
    if estimator._needs_features and not source.has_features:
        remedy = f"it needs features, and data={data.name} has only a kernel matrix."
        raise bad_value("estimator", estimator.name, f"{remedy} Use krr or tuned.")
    if data._kernel:
        return Precomputed()
    # A stand-in, so that a kernel which is ignored cannot stop the run or change a number.
    return experiment.kernel if estimator.uses_kernel else RBF()
