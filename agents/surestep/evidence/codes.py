"""Codes that a parameter's description explains, as in "1 for cleaning, 2 for ironing"."""

import re

from surestep.protocols.relevance import words

_BETWEEN_ENTRIES = re.compile(
    r"[,;()\n，；、。（）]|\.(?: |$)|(?<!\d)[:：]| (?:and|or) (?=\D{0,12}\d)"
)
_NUMBER = re.compile(r"(?<![A-Za-z\d.-])\d+(?![A-Za-z\d]|\.\d)")
_LIMIT = re.compile(r"(?i)\b(default|min|max)|默认|最[大小多少]")


def meanings(description: str) -> dict[str, frozenset[str]]:
    """The words beside each code, without those that all entries have. Empty if it is no table."""
    entries = [(_NUMBER.findall(entry), entry) for entry in _BETWEEN_ENTRIES.split(description)]
    found = {codes[0]: words(entry) for codes, entry in entries if len(codes) == 1}
    if len(found) < 2 or sum(bool(_LIMIT.search(entry)) for _, entry in entries) >= len(found):
        return {}
    common = frozenset.intersection(*found.values())
    return {code: own - common for code, own in found.items()}


def named(description: str, said: frozenset[str]) -> str | None:
    """The one code whose meaning is nearest to these words."""
    fit = {
        code: (len(own & said), -len(own - said))
        for code, own in meanings(description).items()
        if own & said
    }
    best = [code for code in fit if fit[code] == max(fit.values())]
    return best[0] if len(best) == 1 else None
