"""A message that speaks of several records, and what each part of it says of which."""

import re

from surestep.evidence.records import Listing
from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import values_in
from surestep.protocols import prompts
from surestep.protocols.language import is_negated, jobs
from surestep.protocols.relevance import vocabulary, words
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text
from surestep.types import Request

_MOST_PARTS = 12
Mention = tuple[str, int]


def instead_of_a_kept_one(
    named: list[Mention], listed: Listing, picked: int, request: Request
) -> int | None:
    """The other record that is named, if the pick is named only as one that is to stay."""
    keeps = re.compile(prompts.load("language")["keeps"])
    if keeps.search(request.tool.replace("_", " ")):
        return None
    kept, others = set(), set()
    for part, at in named:
        says_no_more = len(words(keeps.sub(" ", part)) - listed.words[at]) < 2
        if keeps.search(part) and says_no_more:
            kept.add(at)
        elif not is_negated(part):
            others.add(at)
    return others.pop() if picked in (kept - others) and len(others) == 1 else None


def mixes_two_jobs(named: list[Mention], parameter: str, picked: int, request: Request) -> bool:
    """Whether the call's figure is from a part of the message that is about another record."""
    taken = [Source(as_text(v), "tool") for name, v in request.args.items() if name != parameter]
    with_it, without = set(), set()
    for part, at in named:
        if any(source_of(value, part, taken) for value in values_in(part)):
            with_it.add(at)
        elif not words(part) & words(request.tool):  # In "move A and B to 3 pm" there is one job.
            without.add(at)
    return bool(with_it) and picked in (without - with_it)


def of(listed: Listing, request: Request, view: StepInput) -> list[Mention]:
    """Each part that has more words of one record than of any other, with that record's place."""
    found, tools_own = [], vocabulary(view.all_tools[request.tool])
    for part in jobs(view.question)[:_MOST_PARTS]:
        said = words(part) - tools_own
        shared = [len(own & said) for own in listed.words]
        if max(shared) and shared.count(max(shared)) == 1:
            found.append((part, shared.index(max(shared))))
    return found
