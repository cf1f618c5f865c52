"""Columns that give the target away: an exact linear relation, or a row number under sorting."""

import numpy as np

from krbench._base.rows import Array, Indices

_ROWS_PER_COLUMN = 5  # with far more rows than columns, no relation is exact by chance
_MOST_COLUMNS = 400
_SAMPLE_ROWS = 2500
_MOST_UNEXPLAINED = 0.004  # of the variance. Rounding that leaves more has hidden the target
_LEAST_SORTED_ROWS = 12
_MOST_DESCENTS = 0.02  # for each ascent, in a table that is sorted piece by piece


def equal(x: Array, y: Array) -> list[int]:
    """The columns of x that equal the vector y."""
    if len(y) < 3 or not np.ptp(y):
        return []
    return [j for j in np.flatnonzero(x[0] == y[0]).tolist() if (x[:, j] == y).all()]


def row_numbers(x: Array) -> list[int]:
    """Distinct whole numbers that rise or fall down the table, or that have been shuffled since."""
    head = np.sort(x[:_LEAST_SORTED_ROWS], axis=0)
    found = []
    for column in np.flatnonzero((np.diff(head, axis=0) >= 1).all(axis=0)).tolist():
        values, steps = x[:, column], np.diff(x[:, column])
        shuffled = np.ptp(values) == len(x) - 1 and len(np.unique(values)) == len(x)
        if (values == np.round(values)).all() and (
            shuffled or abs(np.sign(steps).sum()) == len(steps)
        ):
            found.append(column)
    return found if len(x) >= _LEAST_SORTED_ROWS else []


def sorts(numbers: Array, y: Array) -> bool:
    steps = np.diff(y[np.argsort(numbers)])
    fewer, more = sorted([np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)])
    return bool(more and fewer <= _MOST_DESCENTS * more)


def linear(x: Array, y: Array, columns: Indices) -> list[int]:
    """Those of the columns whose weighted sum is y, up to the rounding of their digits."""
    sample = np.linspace(0, len(x) - 1, min(len(x), _SAMPLE_ROWS)).astype(int)
    x, y = x[np.ix_(sample, columns)], y[sample]
    known = np.isfinite(x)
    with np.errstate(all="ignore"):
        centred = np.where(known, x - x.sum(axis=0, where=known) / known.sum(axis=0), 0)
        likeness = np.abs(y @ centred) / np.sqrt(np.square(centred).sum(axis=0) * known.sum(axis=0))
        order = [j for j in np.argsort(-likeness).tolist() if np.isfinite(likeness[j])]
        # A column with gaps costs rows, so those without any are also tried alone.
        for candidates in dict.fromkeys([(*(j for j in order if known[:, j].all()),), (*order,)]):
            chosen: list[int] = []
            rows = np.ones(len(y), bool)
            for column in candidates:
                room = (rows & known[:, column]).sum() // _ROWS_PER_COLUMN - 1
                if len(chosen) < min(room, _MOST_COLUMNS):
                    chosen.append(column)
                    rows &= known[:, column]
            if chosen and (terms := _exact_terms(x[rows][:, chosen], y[rows])):
                return sorted(int(columns[chosen[term]]) for term in terms)
    return []


def _exact_terms(x: Array, y: Array) -> list[int]:
    if not 0 < y.std() < np.inf:
        return []
    weights, errors, _ = _regression(x, y)
    terms = np.flatnonzero(np.abs(weights) > 8 * errors)
    x = x[:, terms]
    if not terms.size or len(np.unique(x, axis=0)) < _ROWS_PER_COLUMN * len(terms):
        return []
    weights, _, residuals = _regression(x, y)
    left = np.sqrt(residuals @ residuals / (len(y) - len(terms) - 1))
    steps = np.column_stack([_last_digit(y), *map(_last_digit, x.T)]) * np.abs([1, *weights])
    own, every = np.sqrt(np.cumsum(np.square(steps).mean(axis=0) / 12)[[0, -1]])
    # Whole numbers may be exact, so the features' rounding counts only if the residuals fit it.
    by_features = 0.7 * every < left < 1.25 * every
    by_features &= (np.abs(residuals) <= (steps.sum(axis=1) + every) / 2).all()
    by_target = left < 1.25 * own + 2e-7 * np.abs(y).max()  # or by float32
    exact = (by_target or by_features) and left**2 < _MOST_UNEXPLAINED * y.var()
    return terms.tolist() if exact else []


def _regression(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """The weights, their standard errors, and the residuals."""
    x, y = x - x.mean(axis=0), y - y.mean()
    spread = np.where(np.ptp(x, axis=0) > 0, np.abs(x).max(axis=0), np.inf)
    inverse = np.linalg.pinv(x / spread, rtol=1e-10) / spread[:, None]
    weights = inverse @ y
    residuals = y - x @ weights
    noise = max(residuals.std(), 1e-7 * y.std())
    return weights, noise * np.linalg.norm(inverse, axis=1), residuals


def _last_digit(values: Array) -> Array:
    """The unit of each value's last digit, whether decimals or significant digits were fixed."""

    def unit(largest: Array) -> Array:
        for digits in range(10):
            units = values / largest * 10**digits
            if (np.abs(units - np.round(units)) < 1e-4).all():
                return largest / 10**digits
        return 0 * largest

    leading = 10 ** np.floor(np.log10(np.where(values == 0, 1e-300, np.abs(values))))
    return np.maximum(unit(np.ones_like(values)), unit(leading))
