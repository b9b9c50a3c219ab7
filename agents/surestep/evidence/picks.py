"""Whether the record that was picked from a result is the one that the user means."""

from collections.abc import Sequence
from typing import Any

from surestep.evidence.gaps import Fault, Gap
from surestep.evidence.outcomes import never_found
from surestep.evidence.records import Listing, lists_in, records_in
from surestep.evidence.sources import Source
from surestep.protocols.language import is_negated
from surestep.protocols.relevance import vocabulary, words
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text, occurs, one_line
from surestep.types import Request


def wrong_pick(
    parameter: str, value: Any, request: Request, view: StepInput, sources: Sequence[Source]
) -> Gap | None:
    """For an id that was picked from a list, whether the user's words point at its record."""
    said = [view.question, *(t for past in view.history[-1:] for t in (past.question, past.answer))]
    if occurs(as_text(value).lower(), view.question.lower()):
        return None
    lists = (rows for s in sources if s.origin == "tool" for rows in lists_in(s.text))
    found_in = next((listed for listed in lists if as_text(value) in listed.places), None)
    if found_in is None:
        return None
    rows, held, picked = found_in.rows, found_in.words, found_in.places[as_text(value)]
    if any(occurs(as_text(value).lower(), text.lower()) for text in said):
        return _other_one_named(parameter, found_in, picked, request, view)
    lacking = never_found(view.calls, view.question)
    for text in said:
        asked = words(text)
        shared = [own & asked for own in held]
        if any(found > shared[picked] for found in shared):
            better = one_line(as_text(rows[shared.index(max(shared, key=len))]), 160)
            return Gap(parameter, "other_record", True, better)
        if shared[picked] and shared.count(shared[picked]) == 1 and not lacking:
            return None
    fault: Fault = "only_one" if len(rows) == 1 else "unnamed"
    return Gap(parameter, fault, True, one_line(as_text(rows[picked]), 160))


def _other_one_named(
    parameter: str, listed: Listing, picked: int, request: Request, view: StepInput
) -> Gap | None:
    """The last turn spoke of this record, so "it" will do. But the message may name another."""
    others = [as_text(value) for name, value in request.args.items() if name != parameter]
    taken = [listed.words[listed.places[value]] for value in others if value in listed.places]
    tool = view.all_tools[request.tool]
    asked = words(view.question).difference(words(" ".join(others)), vocabulary(tool), *taken)
    shared = [own & asked for own in listed.words]
    named = [at for at, found in enumerate(shared) if found > shared[picked]]
    if len(named) != 1 or is_negated(view.question):
        return None
    # The shared word may be chance, so the model is not sent to that record.
    return Gap(parameter, "unnamed", True, one_line(as_text(listed.rows[picked]), 160))


def has_it_already(name: str, value: Any, request: Request, view: StepInput) -> bool:
    """Whether one record has all the call's values, and this is neither its own id nor said."""
    if (
        len(request.args) < 2
        or request.args.get(name) is not value
        or occurs(as_text(value), view.question)
    ):
        return False
    rows = (row for call in view.calls for row in records_in(call.observation))
    return any(request.args.items() <= row.items() and next(iter(row)) != name for row in rows)
