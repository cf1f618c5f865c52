"""When two stored trials belong to one experiment. An id is too short to decide that."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import xxhash

from krbench._results.columns import PREPROCESSING

_LONGER_BY = 12


def essence(settings: Mapping[str, Any], digest: str, without: Collection[str] = ()) -> str:
    """A long hash of all that changes a number.

    Real data counts by its digest and by what is done to it, not by where or how it was read.
    """

    def counts(key: str) -> bool:
        if digest and key.startswith("data."):
            return key in PREPROCESSING
        return key not in ("data.label", *without)

    kept = {key: value for key, value in settings.items() if counts(key)}
    return xxhash.xxh3_128_hexdigest(json.dumps([digest, kept], sort_keys=True).encode())


def both_ids(experiment: str, its_essence: str) -> tuple[str, str]:
    """From either one: the short id, and the one to use where another experiment has that."""
    tail = its_essence[:_LONGER_BY]
    short = experiment.removesuffix(tail)
    return short, short + tail
