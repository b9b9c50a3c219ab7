"""What the proxy worked out in earlier requests, and the messages do not hold.

With a note, a prompt starts exactly as the last one did, so the model's server reads only its end.
Without one, the step is taken from the messages alone.
"""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass, field

from surestep.protocols.steps import Calls, Step, Waiting

_KEPT = 4096


@dataclass(frozen=True)
class Note:
    ordered: bool | None = None
    judged: dict[str, float] = field(default_factory=dict)
    shown: dict[tuple[str, ...], list[str] | None] = field(default_factory=dict)
    """The shortlist, by the tools that it was made from."""
    sent_back: tuple[Step, ...] = ()
    """The steps of that request which the client never saw."""
    calls: Calls | None = None
    """As the model wrote them, with its thought and its provider's ids."""
    waiting: Waiting | None = None
    """The rest of their step, which is held."""


class Notes:
    def __init__(self) -> None:
        self._notes: OrderedDict[bytes, Note] = OrderedDict()

    def find(self, question: str, outcome: str) -> Note:
        """`outcome` is the id of the step's first call, or else its answer.

        Many clients get one answer, so that goes with all of the conversation as its `question`.
        """
        if (key := _key(question, outcome)) not in self._notes:
            return Note()
        self._notes.move_to_end(key)
        return self._notes[key]

    def keep(self, question: str, outcome: str, note: Note) -> None:
        self._notes[_key(question, outcome)] = note
        if len(self._notes) > _KEPT:
            self._notes.popitem(last=False)


def _key(question: str, outcome: str) -> bytes:
    return hashlib.sha256(ascii((question, outcome.strip())).encode()).digest()
