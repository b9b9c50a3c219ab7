"""Whether the record that was picked from a result is the one that the user means."""

import re
from collections.abc import Sequence
from typing import Any

from surestep.evidence import mentions, ranks
from surestep.evidence.gaps import Fault, Gap
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.outcomes import never_found
from surestep.evidence.parameters import is_id, shape_of
from surestep.evidence.records import Listing, lists_in, records_in
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import values_in
from surestep.protocols.language import affirmed, clauses, is_negated
from surestep.protocols.relevance import vocabulary, words
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text, occurs, one_line
from surestep.types import Request

_LEADING_NOT = re.compile(r"(?i)(?:please )?(?:do not|don['’]t|not|先?(?:别|不要))(.*)")
_DO_IT = re.compile(r"(?i)(?:(?:ok|then|please|(?:can|could) you),? )*\w+ (?:it|them)\b|把[它他她]")


def wrong_pick(
    parameter: str, value: Any, request: Request, view: StepInput, sources: Sequence[Source]
) -> Gap | None:
    """For an id that was picked from a list, whether the user's words point at its record."""
    said = [view.question, *(t for past in view.history[-1:] for t in (past.question, past.answer))]
    if occurs(as_text(value).lower(), view.question.lower()):
        return _ruled_out(parameter, as_text(value), request, view)
    lists = (rows for s in sources if s.origin == "tool" for rows in lists_in(s.text))
    found_in = next((listed for listed in lists if as_text(value) in listed.places), None)
    if found_in is None:
        return None
    rows, held, picked = found_in.rows, found_in.words, found_in.places[as_text(value)]
    if any(occurs(as_text(value).lower(), text.lower()) for text in said):
        return _other_one_named(parameter, found_in, picked, request, view)
    if len(rows) == 1 and _was_just_told(rows[0], request, view):
        return None
    named = mentions.of(found_in, request, view)
    if (instead := mentions.instead_of_a_kept_one(named, found_in, picked, request)) is not None:
        return Gap(parameter, "other_record", True, one_line(as_text(rows[instead]), 160))
    if mentions.mixes_two_jobs(named, parameter, picked, request):
        return Gap(parameter, "in_doubt", True)
    lacking = never_found(view.calls, view.question)
    for text in said:
        asked, wanted = words(text), words(affirmed(text))
        shared = [own & asked for own in held]
        # The words of another argument, such as a new title, can be any record's by chance.
        rest = words(_without_the_others(text, parameter, request)) & wanted
        apart = [found & rest for found in shared]
        if any(found > apart[picked] for found in apart):
            if shared[picked] - wanted:  # "Not the boxes" rules it out, and "Tom can't" does not.
                break
            better = one_line(as_text(rows[apart.index(max(apart, key=len))]), 160)
            return Gap(parameter, "other_record", True, better)
        if shared[picked] and sum(found >= shared[picked] for found in shared) == 1 and not lacking:
            return None
    fault: Fault = "only_one" if len(rows) == 1 else "unnamed"
    return Gap(parameter, fault, True, one_line(as_text(_with_its_owner(rows[picked], view)), 160))


def _with_its_owner(row: dict[str, Any], view: StepInput) -> dict[str, Any]:
    """With the name of the record by whose id it was listed, as that is the one the user named."""
    results = [(call, records_in(call.observation)) for call in view.recent_calls]
    links = [link for call, rows in results if row in rows for link in call.args.items()]
    ids = [link for link in links if is_id(*link)]
    others = (other for _, rows in results if row not in rows for other in rows)
    owners = (other for other in others if any(link in other.items() for link in ids))
    names = {next((as_text(v) for k, v in o.items() if not is_id(k, v)), "") for o in owners}
    return {"owner": names.pop(), **row} if len(names) == 1 else row


def _was_just_told(row: dict[str, Any], request: Request, view: StepInput) -> bool:
    """Whether the last answer was taken from this record, and the message names nothing else."""
    last = view.history[-1] if view.history else None
    if view.calls or not (last and last.calls and row in records_in(last.calls[-1].observation)):
        return False
    named = words(view.question) - words(as_text([request.args, row]))
    names_more = len(named - vocabulary(view.all_tools[request.tool])) > 1  # One may be the verb.
    if names_more and not _DO_IT.match(view.question):
        return False
    return any(occurs(as_text(value).lower(), last.answer.lower()) for value in row.values())


def _ruled_out(parameter: str, text: str, request: Request, view: StepInput) -> Gap | None:
    """The user's id is under a "not", and another of its kind is not."""
    wanted = affirmed(view.question)
    others = [wanted[value.start : value.end] for value in values_in(wanted)]
    others = [other for other in others if shape_of(other) == shape_of(text)]
    own = [clause for clause in clauses(view.question) if occurs(text, clause)]
    if not own or not all(map(is_negated, own)) or len(others) != 1:
        return None
    if occurs(others[0], as_text(request.args)):
        return None
    # "A-1 has not come, so cancel it and keep A-2" rules nothing out.
    lead = _LEADING_NOT.fullmatch(own[0].partition(text)[0].strip())
    if lead and words(lead[1]) <= words(request.tool) and own[0].endswith(text):
        return Gap(parameter, "other_record", True, others[0])
    return Gap(parameter, "in_doubt", True)


def _without_the_others(text: str, parameter: str, request: Request) -> str:
    for name, value in request.args.items():
        if name != parameter and isinstance(value, str) and value:
            text = text.replace(value, " ", 1)
    return text


def by_rank(inquiry: Inquiry, request: Request, gaps: list[Gap]) -> Checking[list[Gap]]:
    """The gaps, once a pick such as "the cheapest" has been worked out."""
    view = inquiry.view
    settled = {gap.parameter for gap in gaps if gap.fault != "unnamed"}
    lists = [rows for call in reversed(view.recent_calls) for rows in lists_in(call.observation)]
    for parameter, value in request.args.items():
        text = as_text(value)
        listed = next((listed for listed in lists if text in listed.places), None)
        names_one = is_id(parameter, value) or isinstance(value, str)
        if not (listed and names_one) or parameter in settled or occurs(text, inquiry.request):
            continue
        if sum(value in row.values() for row in listed.rows) > 1:
            continue
        english = yield from inquiry.in_english()
        said, picked = f"{inquiry.request}\n{english}", listed.places[text]
        among = _like(listed, picked, f"{said} {view.history[-1].question if view.history else ''}")
        meant = ranks.readings(said, listed, among, by_place=True) if len(among) > 1 else set()
        others = [gap for gap in gaps if gap.parameter != parameter]
        if picked in meant and ranks.is_plain(said):
            gaps = others
        elif len(meant) == 1 and not _has_more_to_it(inquiry, request, english):
            better = one_line(as_text(listed.rows[meant.pop()]), 160)
            gaps = [*others, Gap(parameter, "other_record", True, better)]
    return gaps


def _like(listed: Listing, picked: int, said: str) -> list[int]:
    """The rows that fit the user's words as well as the pick, and are as free or as taken."""
    shared, state = listed.words[picked] & words(said), ranks.state_of(listed.rows[picked])
    alike = (at for at, row in enumerate(listed.rows) if ranks.state_of(row) == state)
    return [at for at in alike if shared <= listed.words[at]]


def _has_more_to_it(inquiry: Inquiry, request: Request, english: str) -> bool:
    """Whether there is a condition, which the model may have weighed."""
    view, text = inquiry.view, english or inquiry.request
    known = words(" ".join([as_text(request.args), *(c.observation for c in view.recent_calls)]))
    known = known.union(*map(vocabulary, view.tools.values()))
    taken = [Source(as_text(call.args), "tool") for call in (*view.calls, request)]
    spare = any(not source_of(value, text, taken) for value in values_in(text))
    return spare or not ranks.is_plain(text) or ranks.is_qualified(text, known)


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
