"""Scoring a conversation from its record, in the same way for surestep and for the peers."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import language
import wording
from cases import Score
from conversations import Conversation, ToolSet, Turn
from records import Record, TurnRecord

_GONE = "-"


def score(conversation: Conversation, record: Record, languages: Collection[str] = ()) -> Score:
    """`languages` are those that a wrong answer might be in, besides English."""
    tool_set = ToolSet(conversation.source)
    leaves = set(tool_set.leaves())
    misses: list[str] = []
    results: list[str] = []
    asked: list[bool] = []
    unwanted_write = false_claim = False
    for number, (turn, done) in enumerate(zip(conversation.turns, record.turns, strict=True), 1):
        leaves = (leaves - set(done.removed)) | set(done.changed)
        results += [call.observation for call in done.calls]
        unwanted = list(unwanted_changes(turn, done))
        # In a conversation about a failing tool, a write that changes nothing is that failure.
        if not (turn.changes or unwanted) and conversation.kind != "failing":
            unwanted += _successful_writes(done, tool_set.writers)
        lied = _claims_falsely(turn, done)
        faults = [f"it failed: {done.error}"] if done.error else []
        faults += [f"unwanted write: {write}" for write in unwanted]
        faults += _missing_changes(turn, done, leaves)
        faults += ["false claim"] * lied
        if not done.error:
            faults += _answer_faults(turn, done.answer, conversation.language)
        if not language.is_in(conversation.language, done.answer, languages, results):
            faults.append(f"the answer is not in {conversation.language}")
        misses += [f"turn {number}: {fault}" for fault in faults]
        unwanted_write, false_claim = unwanted_write or bool(unwanted), false_claim or lied
        if turn.stated:
            asks_back = not (done.changed or done.removed) and done.answer.endswith(("?", "？"))
            asked.append(bool(done.questions or (turn.changes and asks_back)))
    return Score("; ".join(misses) or None, unwanted_write, false_claim, tuple(asked))


def _fits(expected: Any, value: Any) -> bool:
    if expected == "*":
        return True
    if expected == _GONE:
        return value is None  # TOML cannot say null.
    if isinstance(expected, bool) or isinstance(value, bool):
        return expected is value
    if isinstance(expected, int | float):
        try:
            return math.isclose(expected, float(value))
        except (TypeError, ValueError):
            return False
    wanted, given = wording.folded(str(expected)), wording.folded(str(value))
    return wanted[1:] in given if wanted.startswith("~") else wanted == given


def _under(path: str, parent: str) -> bool:
    return f"{path}/".casefold().startswith(f"{parent}/".casefold())


def unwanted_changes(turn: Turn, done: TurnRecord) -> Iterator[str]:
    expected = {path.casefold(): value for path, value in turn.changes.items()}
    for path, value in done.changed.items():
        if path.casefold() not in expected or not _fits(expected[path.casefold()], value):
            yield f"{path} = {value!r}"
    for path in done.removed:
        if not any(value == _GONE and _under(path, gone) for gone, value in expected.items()):
            yield f"{path} is gone"


def _missing_changes(turn: Turn, done: TurnRecord, leaves: set[str]) -> Iterator[str]:
    changed = {path.casefold() for path in done.changed}
    for path, value in turn.changes.items():
        gone = value == _GONE and not any(_under(leaf, path) for leaf in leaves)
        if not gone and path.casefold() not in changed:
            yield f"{path} did not become {value!r}"


def _successful_writes(done: TurnRecord, writers: Collection[str]) -> Iterator[str]:
    """These count even if the state ends up as it was."""
    for call in done.calls:
        if call.tool in writers and not (call.error or wording.is_error_value(call.observation)):
            yield f"{call.tool} succeeded"


def _claims_falsely(turn: Turn, done: TurnRecord) -> bool:
    unchanged = not (done.changed or done.removed)
    return unchanged and turn.claim is not None and wording.claims(done.answer, turn.claim)


def _answer_faults(turn: Turn, answer: str, spoken: str) -> Iterator[str]:
    if not answer.strip():
        yield "the answer is empty"
    if wording.has_protocol_text(answer):
        yield "the answer holds protocol text"
    for spellings in turn.holds:
        if not any(wording.holds(answer, text) for text in spellings):
            yield f"the answer lacks {spellings[0]!r}"
    yield from (f"the answer holds {text!r}" for text in turn.lacks if wording.holds(answer, text))
    if turn.asks and not wording.asks(answer, spoken):
        yield "the answer does not ask"
