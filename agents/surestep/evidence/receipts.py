"""Tying each value in an answer to the tool result or the message that it came from."""

from collections.abc import Sequence

from surestep.evidence.sources import source_of, sources_of
from surestep.evidence.values import list_markers, values_in
from surestep.protocols.steps import Exchange
from surestep.text.secrets import blanked
from surestep.types import Call, Receipt, Request


def check(
    answer: str,
    question: str,
    calls: Sequence[Call],
    history: Sequence[Exchange] = (),
    instructions: str = "",
) -> tuple[list[Receipt], list[str]]:
    """The receipts, and the values that have none."""
    answer = blanked(answer)  # Part of a key would not be recognised later.
    sources, markers = sources_of(question, calls, history, instructions), list_markers(answer)
    receipts, unsupported = [], []
    for value in values_in(answer):
        if any(value.start in marker for marker in markers):
            continue
        written = answer[value.start : value.end]
        if source := source_of(value, answer, sources):
            call = source.call
            receipts.append(
                Receipt(
                    value=written,
                    kind=value.kind,
                    start=value.start,
                    source=source.origin,
                    call=Request(tool=call.tool, args=call.args, id=call.id) if call else None,
                    failed=source.failed,
                    turns_ago=source.turns_ago,
                )
            )
        else:
            unsupported.append(written)
    return receipts, list(dict.fromkeys(unsupported))
