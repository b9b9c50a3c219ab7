"""A held write in words that a person can judge at a glance. No model has a hand in them."""

import re
from collections.abc import Iterator, Sequence

from surestep.checks.facts import Proposal
from surestep.checks.verdicts import Hold
from surestep.language.sentences import Language
from surestep.sources.origins import Origin
from surestep.sources.outcomes import account
from surestep.sources.records import Row
from surestep.sources.said import terms
from surestep.text.formatting import as_text, one_line, printable, to_json
from surestep.types import Call, Held, Rival

_MOST_RIVALS = 9
_LONGEST_INLINE = 80
_AROUND = 80


def held(call: Proposal, holds: Sequence[Hold], request: str, language: Language) -> Held:
    """`request` is what the user wrote, by which the likeliest rivals come first."""
    whys = dict.fromkeys(hold.why for hold in holds)
    reason = "; ".join(language.say(f"why_{why}") for why in whys)
    what = re.split(r"(?<=[.。])\s|\n\n", call.tool.description)[0].rstrip(".。")
    lines = [f"{one_line(what, 120)} ({call.tool.name})" if what else call.tool.name]
    doubted = {hold.parameter for hold in holds if hold.why == "derived"}
    for name, value in call.request.args.items():
        own = [origin for origin in call.origins if origin.parameter == name]
        is_worked_out = name in doubted or any(o.kind in ("derived", "unknown") for o in own)
        mark = f" ({language.say('worked_out')})" * is_worked_out
        lines += _argument(name, value, mark)
        lines += [line for line in _records(own, language) if line not in lines]
    lines.append(f"  {language.say('why')}: {reason}")
    rivals, unlisted = _rivals(call, request)
    lines += [f"  {language.say('rivals')}:"] * bool(rivals)
    lines += [f"    {number}) {rival.text}" for number, rival in enumerate(rivals, 1)]
    lines += [f"    … +{unlisted}"] * (unlisted > 0)
    guesses = (o.parameter for o in call.origins if o.kind in ("derived", "unknown"))
    guessed = next(guesses, None) or next((hold.parameter for hold in holds if hold.parameter), "")
    return Held(
        **dict(call.request),
        reason=reason,
        preview=printable("\n".join(lines)),
        rivals=rivals,
        guessed="" if "condition" in whys else guessed,
        parameters=call.tool.parameters,
    )


def _argument(name: str, value: object, mark: str) -> list[str]:
    """In full. Each line of a long text is set off, so that none can pose as one of ours."""
    text = value if isinstance(value, str) and value.strip() else to_json(value)
    if len(text) <= _LONGEST_INLINE and len(text.splitlines()) == 1:
        return [f"  {name}: {text.splitlines()[0]}{mark}"]
    return [f"  {name}:{mark}", *(f"    │ {line}" for line in text.splitlines())]


def _records(origins: Sequence[Origin], language: Language) -> Iterator[str]:
    for origin in origins[:_MOST_RIVALS]:
        if (place := origin.place) and place.prose:
            at = max(place.prose.lower().find(as_text(origin.value).lower()) - _AROUND, 0)
            quoted = "…" * bool(at) + one_line(place.prose[at:], 3 * _AROUND)
            yield f"    {one_line(place.call.text, 80)}: “{quoted}”"
        elif place and _fields(place.row) != as_text(origin.value):
            yield f"    {language.say('record')}: {_fields(place.row)}"


def _fields(row: Row) -> str:
    given = {
        key: one_line(as_text(value), 60) for key, value in row.items() if value not in (None, "")
    }
    if len(row) == 1:
        return one_line(as_text(*row.values()), 240)
    return one_line(" · ".join(f"{key} {text}" for key, text in given.items()), 240)


def _rivals(call: Proposal, request: str) -> tuple[tuple[Rival, ...], int]:
    """The other records, each with the values that it would give, and how many more there are."""
    args = call.request.args
    picked = [o for o in call.origins if o.kind == "picked" and args[o.parameter] == o.value]
    if not (place := next((o.place for o in picked if o.place and o.place.rivals), None)):
        return (), 0
    linked = [o for o in call.origins if o.place and o.place.row == place.row]
    rows = sorted(place.rivals, key=lambda row: -len(terms(row) & terms(request)))
    rivals = [Rival(args=_taken(row, linked), text=_fields(row)) for row in rows[:_MOST_RIVALS]]
    rivals = [rival for rival in rivals if rival.args]
    return tuple(rivals), len(rows) - len(rivals)


def _taken(row: Row, linked: Sequence[Origin]) -> dict[str, object]:
    found: dict[str, object] = {}
    for origin in linked:
        if origin.place and origin.place.key:
            found[origin.parameter] = row.get(origin.place.key)
        else:  # In a line of text, it is the value of the same form.
            form = re.sub(r"\d+", r"\\d+", re.escape(as_text(origin.value)))
            alike = re.search(rf"(?<!\w){form}(?!\w)", _fields(row))
            found[origin.parameter] = alike and alike[0]
    return {} if None in found.values() else found


def question(waiting: Sequence[Held], calls: Sequence[Call], language: Language) -> str:
    """One question for all that is held, after what the turn has changed already."""
    parts = [account(language, calls), *map(str, waiting), language.say("confirm")]
    return "\n".join(filter(None, parts))
