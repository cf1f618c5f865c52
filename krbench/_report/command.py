"""The command line that repeats a stored experiment."""

from krbench._base.spelling import typed
from krbench._results.record import Record


def command(record: Record, trials: int) -> str | None:
    """For a POSIX shell; None where the experiment held Python objects.

    Every setting is spelt out, so the command does not depend on the defaults.
    """
    if record.verb is None:
        return None
    settings = record.settings | {"trials": trials}
    if settings["kernel"] in ("none", "precomputed"):  # set by the estimator or the data
        del settings["kernel"]
    settings.pop("estimator.fingerprint", None)  # of the library's version
    overrides = [typed(key, value) for key, value in settings.items() if value is not None]
    return " ".join(["python -m krbench", *record.verb.split(), *overrides])
