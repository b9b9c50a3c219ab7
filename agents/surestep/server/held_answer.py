"""An answer as a client gets it: within its limits, and streamed with nothing taken back."""

from llama_index.core.utils import get_tokenizer

from surestep import events
from surestep.events import Event
from surestep.server.chat_requests import ChatRequest
from surestep.text.formatting import to_json
from surestep.text.secrets import before_any_key, hide_keys
from surestep.types import Reply

# For a draft that is not settled. What a model says before a call is nearly always shorter.
_SURE = 120


def _within(text: str, cap: int | None) -> str:
    """Tokens are counted as OpenAI's models count them."""
    if cap is None or len(text.encode()) <= cap:
        return text
    count = get_tokenizer()
    if len(count(text)) <= cap:
        return text
    low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if len(count(text[:middle])) <= cap else (low, middle)
    # Half a word can take more tokens than all of it.
    return text[: max(n for n in range(low, low + 20) if len(count(text[:n])) <= cap)]


def content_of(reply: Reply, asked: ChatRequest) -> tuple[str, str]:
    """The text to send, and the finish reason."""
    text = hide_keys(reply.text if reply.output is None else to_json(reply.output))
    for stop in asked.stops:
        text = text.partition(stop)[0]
    kept = _within(text, asked.cap)
    return kept, "length" if kept != text or reply.status == "truncated" else "stop"


class HeldAnswer:
    def __init__(self, asked: ChatRequest, *, held: bool, long_drafts: bool = True) -> None:
        """With `held`, nothing is sent until the answer is final.

        `long_drafts` lets one flow that a check may yet send back. A person can read past it.
        """
        self._asked, self._held = asked, held or bool(asked.output_cls)
        self._long_drafts = long_drafts
        self._text = self._sent = ""

    def add(self, event: Event) -> str:
        """The text to send now."""
        match event:
            case events.AnswerDelta(text=text, settled=settled):
                self._text += text
                is_long = self._long_drafts and len(self._text) > _SURE
                if not self._held and (settled or is_long):
                    return self._up_to(self._certain(before_any_key(self._text)))
            case events.AnswerWithdrawn():
                self._text = ""
            case events.TurnFinished(reply=reply):
                return self._up_to(content_of(reply, self._asked)[0])
        return ""

    def _certain(self, text: str) -> str:
        """What no stop or cap can cut, whatever follows. A token is at least one byte."""
        for stop in self._asked.stops:
            text = text.partition(stop)[0] if stop in text else text[: len(text) - len(stop) + 1]
        if (cap := self._asked.cap) and len(text.encode()) > cap:
            text = _within(text, max(cap - 2, 0))
        return self._sent if self._sent.startswith(text) else text

    def _up_to(self, text: str) -> str:
        sent, self._sent = self._sent, text
        return text[len(sent) :] if text.startswith(sent) else f"\n\n{text}"
