"""Streaming an answer to a client that cannot be told to take text back."""

from surestep import events
from surestep.events import Event
from surestep.text.secrets import before_any_key, hide_keys

# What a model says before a tool call is nearly always shorter, and so is dropped unseen.
_SURE = 120


class HeldAnswer:
    def __init__(self, *, held: bool) -> None:
        """With `held`, nothing is sent until the answer is final."""
        self._held = held
        self._text = self._sent = ""

    def add(self, event: Event) -> str:
        """The text to send now."""
        match event:
            case events.AnswerDelta(text=text):
                self._text += text
                if not self._held and len(self._text) > _SURE:
                    return self._up_to(before_any_key(self._text))
            case events.AnswerWithdrawn():
                self._text = ""
            case events.TurnFinished(reply=reply):
                return self._up_to(hide_keys(reply.text))
        return ""

    def _up_to(self, text: str) -> str:
        sent, self._sent = self._sent, text
        return text[len(sent) :] if text.startswith(sent) else f"\n\n{text}"
