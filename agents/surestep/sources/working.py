"""The lines under an answer that say what its table queries counted. Code writes them."""

from collections.abc import Sequence

from surestep.protocols.steps import Exchange
from surestep.sources.outcomes import found_nothing
from surestep.types import Call, Receipt, Working
from surestep_tools.common.results import NO_ROW

_MARK = "\n↳ "
_MOST = 4


def _is_empty(call: Call) -> bool:
    return found_nothing(call) if call.working else (call.error or "").startswith(NO_ROW)


def behind(calls: Sequence[Call], receipts: Sequence[Receipt], *, cites: bool) -> list[Working]:
    """That of each query which the answer quotes, or else of the last, unless it `cites` a page."""
    quoted = {receipt.call.id for receipt in receipts if receipt.call}
    queries = [call for call in calls if call.working]
    fruitful = [call for call in queries if not found_nothing(call)]
    is_used = bool(quoted - {call.id for call in calls if call.passages}) or not cites
    if queries and any(
        map(_is_empty, later := calls[[c.id for c in calls].index(queries[-1].id) :])
    ):
        fruitful = [call for call in fruitful if call.id in quoted]  # It was only a first look.
        queries = [call for call in later if call.working and found_nothing(call)]
    chosen = [call for call in fruitful if call.id in quoted] or (fruitful or queries)[
        -1:
    ] * is_used
    return list(dict.fromkeys(each for call in chosen for each in call.working))[-_MOST:]


def added(answer: str, working: Sequence[Working]) -> str:
    return answer + "\n" * bool(working) + "".join(_MARK + each.text for each in working)


def without(answer: str) -> str:
    return answer.partition(f"\n{_MARK}")[0]


def removed(past: Exchange) -> Exchange:
    """A model that saw them would write such lines itself."""
    answer = without(past.answer)
    return past if answer == past.answer else past.model_copy(update={"answer": answer})
