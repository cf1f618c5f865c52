"""Tables with given values, for the statistics."""

import json

import numpy as np
import pandas as pd

SYNTHETIC = {"data": "synthetic"}
FIXED = {"data": "uci", "data.set": "pol", "data_digest": "pol", "pool_rows": 400}
ROTATE = FIXED | {"data.split": "rotate", "test_fold": lambda rows: rows.trial % 5}


def on(name, protocol=ROTATE):
    return protocol | {"data.set": name, "data_digest": name}


def made(by_model, sizes=(100,), protocol=SYNTHETIC, y="test_mse", **columns):
    """Each model's values have a row for each trial, and a column for each size."""
    parts = []
    for model, values in by_model.items():
        values = np.reshape(values, (-1, len(sizes))).astype(float)
        trial, n = np.meshgrid(range(len(values)), sizes, indexing="ij")
        rows = {"estimator": model, "trial": trial.ravel(), "n": n.ravel(), y: values.ravel()}
        parts.append(pd.DataFrame(rows).assign(experiment=model + protocol.get("data.set", "")))
    shared = {"kernel": "none", "seed": 0, "d": 3, "n_test": 100, "status": "ok"}
    shared |= {"ridge": np.nan, "ridge_decay": np.nan}
    return pd.concat(parts, ignore_index=True).assign(**shared | protocol | columns)


def with_parts(table, parts, y="test_mse"):
    """`parts` has a row of scores, each without one part of the test set, for each row."""
    return table.assign(
        **{f"{y}_jackknife": [json.dumps(list(map(float, each))) for each in parts]}
    )


def stacked(*tables):
    return pd.concat(tables, ignore_index=True)
