"""The probes' scores of known models, so that those need not be asked them all.

A model is known by how it answers one probe, since a name or a size can belong to other weights.
`benchmarks/calibrate.py` writes the file.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from statistics import fmean
from typing import Any

# In log probability, over its likeliest tokens.
_ALIKE_WITHIN = 0.3


def digest(question: str) -> str:
    return hashlib.sha256(question.encode(errors="replace")).hexdigest()[:12]


@cache
def known() -> dict[str, Any]:
    return dict(json.loads(files(__package__).joinpath("calibrations.json").read_bytes()))


def scores_of(question: str, odds: Mapping[str, float]) -> dict[str, float]:
    """By digest, those of the model that gives this question these odds, if one does."""
    for model in known().values():
        own = model["odds"].get(digest(question), {})
        if own and all(map(odds.get, own)):
            apart = fmean(abs(math.log(odds[token] / chance)) for token, chance in own.items())
            if apart < _ALIKE_WITHIN:
                return dict(model["scores"])
    return {}
