"""The squared bias by resampling, and how sure it is.

It is the test MSE less the variance, so it is noisy wherever the variance is large. It is
unbiased but skewed: most trials lie too low, and so does their median.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from krbench._analysis.curves import Curve

# A few trials of a skewed estimate often agree by chance. One trial's deviation is taken to be at
# least this share of the variance over the number of sets, about the least seen on real data.
_LEAST_SCATTER = 0.3
_RESOLVED = 0.1  # the largest standard error, as a share of the bias


def resampled(curve: Curve, metric: str) -> bool:
    return metric == "bias" and curve.settings.get("decomposition") == "resample"


def mean_bias(curve: Curve) -> pd.DataFrame:
    """At each point: the `mean` of its `trials`, a 95% interval, and whether it is `resolved`."""
    rows = curve.rows.reindex(columns=["bias", "variance", "fits"]).dropna(subset="bias")
    trials = rows["bias"].groupby(level=curve.axes)
    mean, draws = trials.mean(), trials.nunique()  # trials that share their rows count once
    unsettled = (rows["variance"] / rows["fits"]).groupby(level=curve.axes).mean()
    stderr = np.fmax(trials.std(), _LEAST_SCATTER * unsettled) / np.sqrt(draws)
    margin = stdtrit(draws - 1, 0.975) * stderr
    # Where the variance is small, trials differ by their test rows, alike at every point.
    resolved = np.fmin(stderr, unsettled) <= _RESOLVED * mean
    interval = {"low": mean - margin, "high": mean + margin}
    return pd.DataFrame({"mean": mean, **interval, "trials": trials.size(), "resolved": resolved})
