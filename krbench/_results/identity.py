"""What an experiment is: one hash of its settings and its data, and one revision number."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import xxhash

from krbench._results.columns import COMPONENTS, PREPROCESSING

# Raise it in any release that changes a number. Trials of another revision are never reused.
REVISION = 3


def identity(settings: Mapping[str, Any], digest: str, without: Collection[str] = ()) -> str:
    """A hash of all that changes a number, but for the revision.

    Real data counts by its digest and by what is done to it, not by where or how it was read.
    """

    def counts(key: str) -> bool:
        if digest and key.startswith("data."):
            return key in PREPROCESSING
        return key not in ("data.label", *without)

    kept = {key: value for key, value in settings.items() if counts(key)}
    return xxhash.xxh3_128_hexdigest(json.dumps([digest, kept], sort_keys=True).encode())


def experiment_id(settings: Mapping[str, Any], digest: str, verb: str) -> str:
    """Such as yearmsd-rbf-krr-3fa91c07d2e45b68. It is safe as a folder's name."""
    words = [re.sub(r"[^a-z0-9]+", "_", str(settings[part]).lower())[:32] for part in COMPONENTS]
    hashed = xxhash.xxh3_64_hexdigest(f"{REVISION} {identity(settings, digest)}".encode())
    return "-".join([*words, *verb.split(), hashed])
