"""Finding a held turn again from its question, where a conversation is kept only as text."""

import hashlib
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

from surestep.consent.replies import plain_reply
from surestep.errors import SurestepError
from surestep.protocols.steps import Exchange
from surestep.system.home import home, home_path, write_atomically
from surestep.text.secrets import REDACTED, hide_keys
from surestep.types import stored

_FOLDER = "held"
_MOST_IN_MEMORY = 1024
_SECONDS_ON_DISK = 7 * 86400
_REF = re.compile(r"\[ref ([0-9a-f]{16})\]\s*$")

_turns: OrderedDict[str, Exchange] = OrderedDict()
_lock = threading.Lock()


def with_ref(turn: Exchange) -> Exchange:
    """With an answer that no other client's can equal or guess."""
    assert turn.waiting is not None  # noqa: S101
    return turn.model_copy(update={"answer": f"{turn.answer} [ref {turn.waiting.ref}]"})


def _key(owner: str, answer: str) -> str:
    ref = _REF.search(answer[-200:])
    text = ref[1] if ref else " ".join(hide_keys(answer).split())
    return hashlib.sha256(ascii((owner, text)).encode()).hexdigest()


def keep(owner: str, turn: Exchange, *, on_disk: bool) -> None:
    key = _key(owner, turn.answer)
    with _lock:
        _turns[key] = turn
        _turns.move_to_end(key)
        if len(_turns) > _MOST_IN_MEMORY:
            _turns.popitem(last=False)
    if on_disk:
        with suppress(SurestepError, OSError):  # After a restart, the user is then asked again.
            write_atomically(home(_FOLDER) / key, stored(turn))
            for path in home(_FOLDER).iterdir():
                if path.stat().st_mtime < time.time() - _SECONDS_ON_DISK:
                    path.unlink()


def find(owner: str, answer: str) -> Exchange | None:
    if turn := _turns.get(key := _key(owner, answer)):
        return turn
    with suppress(OSError, ValueError):
        turn = Exchange.model_validate_json((home_path() / _FOLDER / key).read_bytes())
    return turn if turn and is_whole(turn) else None


def is_whole(turn: Exchange) -> bool:
    """A call that was saved with a key hidden is no longer the one that the user was shown."""
    return not any(REDACTED in held.text for held in (turn.waiting.held if turn.waiting else ()))


def asks_for_consent(answer: str) -> bool:
    return bool(_REF.search(answer[-200:]))


def restored(owner: str, history: Sequence[Exchange]) -> list[Exchange]:
    """A client's turns, with what each that ended in a held write had to leave out."""
    turns = list(history)
    for at, past in enumerate(history):
        resumes = at and asks_for_consent(history[at - 1].answer) and plain_reply(past.question)
        found = find(owner, past.answer) if asks_for_consent(past.answer) else None
        said = {"question": past.question, "answer": past.answer, "resumes": bool(resumes)}
        turns[at] = (found or past).model_copy(update=said)
    return turns
