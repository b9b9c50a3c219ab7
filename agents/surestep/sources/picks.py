"""Whether the user's own words show that a record is the one to take from a list."""

import re
from datetime import date

from surestep.language.clauses import affirmed, has_words_for
from surestep.sources.parameters import IS_PROSE
from surestep.sources.records import Place, Row
from surestep.sources.said import Terms, terms

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?|\d\d:\d\d(?::\d\d)?")


def fitting(rows: list[Row], asked: Terms) -> list[Row]:
    """The records that have every one of the user's words which any of them has."""
    # What a memo happens to say does not name its record.
    own = ([v for key, v in row.items() if not IS_PROSE.search(str(key))] for row in rows)
    shared = [terms(values) & asked for values in own]
    wanted = frozenset().union(*shared)
    return [row for row, own in zip(rows, shared, strict=True) if own == wanted]


def is_meant(place: Place, request: str, spent: Terms, today: date) -> bool:
    """`spent` are the words that speak of the action, or of the call's other values."""
    best = fitting([place.row, *place.rivals], terms(affirmed(request)) - spent)
    if place.row not in best or has_words_for("bounds", request):
        return False
    times = [key for key in place.row if all(_MOMENT.fullmatch(str(r.get(key))) for r in best)]
    # Whether the user counts what is past, as in "the last" or "all", is not for code to say.
    past = [row for row in best if times and row[times[0]][:10] < str(today)]
    if not has_words_for("ranks", request):
        is_all = has_words_for("all", request) and len(best) == len(place.rows) and not past
        return len(best) == 1 or is_all
    ends = [end for end in ("first", "next", "last") if has_words_for(end, request)]
    if len(times) != 1 or len(ends) != 1:
        return False
    if ends == ["next"]:  # Today's may be over, too.
        best = [row for row in best if row not in past]
        if any(row[times[0]][:10] == str(today) for row in best):
            return False
    elif 0 < len(past) < len(best):
        return False
    return [place.row] == sorted(best, key=lambda r: r[times[0]], reverse=ends == ["last"])[:1]
