"""Tying each value in an answer to the tool result or the message that it came from."""

from collections.abc import Iterator, Sequence
from typing import Any

from surestep.protocols.steps import Exchange
from surestep.sources.matching import Source, source_of, sources_of
from surestep.sources.values import list_markers, values_in
from surestep.text.formatting import as_text, occurs
from surestep.text.secrets import blanked
from surestep.types import Call, Receipt, Request, ValueKind


def _receipt(value: str, kind: ValueKind, start: int, source: Source) -> Receipt:
    call = source.call
    return Receipt(
        value=value,
        kind=kind,
        start=start,
        source=source.origin,
        call=Request(tool=call.tool, args=call.args, id=call.id) if call else None,
        failed=source.failed,
        turns_ago=source.turns_ago,
    )


def check(
    answer: str,
    question: str,
    calls: Sequence[Call],
    history: Sequence[Exchange] = (),
    instructions: str = "",
) -> tuple[list[Receipt], list[str]]:
    """The receipts, and the values that have none."""
    answer = blanked(answer)  # Part of a key would not be recognised later.
    sources = sources_of(question, calls, history, instructions)
    markers = {at for marker in list_markers(answer) for at in marker}
    receipts, unsupported = [], []
    for value in values_in(answer):
        if value.start in markers:
            continue
        written = answer[value.start : value.end]
        if source := source_of(value, answer, sources):
            receipts.append(_receipt(written, value.kind, value.start, source))
        else:
            unsupported.append(written)
    return receipts, list(dict.fromkeys(unsupported))


def _fields(data: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _fields(item, (*path, str(key)))
    elif not (data is None or isinstance(data, bool)):
        yield ".".join(path), as_text(data)


def check_fields(
    data: Any, question: str, calls: Sequence[Call], history: Sequence[Exchange], instructions: str
) -> tuple[list[Receipt], list[str]]:
    """The same for each field of a typed answer. A name has a receipt too, if it is quoted."""
    sources = sources_of(question, calls, history, instructions)
    receipts, unsupported = [], []
    for field, text in _fields(data):
        found, missing = check(text, question, calls, history, instructions)
        quoting = (s for s in sources if occurs(text.lower(), s.text.lower()))
        if not (found or missing) and (source := next(quoting, None)):
            found = [_receipt(text, "text", 0, source)]
        receipts += [receipt.model_copy(update={"field": field}) for receipt in found]
        unsupported += missing
    return receipts, list(dict.fromkeys(unsupported))
