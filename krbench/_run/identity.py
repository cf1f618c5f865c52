"""An experiment's id: readable, and a hash of all that changes a number."""

import json
import re
from typing import Any

import xxhash

from krbench._results.columns import COMPONENTS
from krbench.data._base import Data

# Part of every id, so it never changes. A correction gets a revision in corrections.py instead.
NUMERICS_REVISION = 1


def experiment_id(settings: dict[str, Any], data: Data, digest: str, verb: str) -> str:
    """What is hashed, and in which order, is fixed: stored runs resume by it."""
    hashed = {key: value for key, value in settings.items() if not key.startswith("data.")}
    identity = [NUMERICS_REVISION, verb != "forecast", digest, hashed, data._identity()]
    text = json.dumps(identity, sort_keys=True)
    words = [re.sub(r"[^a-z0-9]+", "_", str(settings[part]).lower())[:32] for part in COMPONENTS]
    return "-".join([*words, *verb.split(), xxhash.xxh3_64_hexdigest(text.encode())[:8]])
