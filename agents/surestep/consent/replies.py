"""The user's reply to a held write."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache

from pydantic import Field

from surestep.errors import UsageError
from surestep.language.sentences import by_language
from surestep.protocols.arguments import WrongCallError, check_call
from surestep.protocols.literals import Arguments, WrittenCall
from surestep.protocols.steps import Waiting
from surestep.schemas.tool_schema import ToolSchema
from surestep.text.formatting import suggest
from surestep.types import Data, Record, Request

_LONGEST = 60


class Consent(Record):
    """Only code makes one: from `confirm` or `decline`, or from a person's plain yes or no."""

    agreed: bool
    changes: dict[str, Data] = Field(default_factory=dict)
    reason: str = ""
    always: bool = False
    """These tools are not asked about again in this conversation."""

    @property
    def word(self) -> str:
        """What stands for it in a conversation's messages."""
        return "yes" if self.agreed else "no"


@cache
def _form(kind: str) -> re.Pattern[str]:
    languages = by_language().values()
    own, polite = ("|".join(filter(None, (t.get(k) for t in languages))) for k in (kind, "polite"))
    return re.compile(rf"(?:(?:{polite}) ?)?(?:{own})(?: ?(?:{own}|{polite})){{0,3}}")


def plain_reply(message: str) -> Consent | None:
    """A yes or a no and nothing else. "Yes, but 30" and "yes?" are neither."""
    text = unicodedata.normalize("NFKC", message[:_LONGEST]).lower().replace("’", "'")
    text = " ".join(re.sub("[,.!。、¡]", " ", text).split())
    kind = next((kind for kind in ("yes", "no") if _form(kind).fullmatch(text)), None)
    return Consent(agreed=kind == "yes") if kind and len(message) <= _LONGEST else None


def nothing_held() -> UsageError:
    return UsageError(
        "no write is waiting for a yes, or it has had its reply already.\n"
        "Call confirm or decline once, after a reply whose `pending` is not empty."
    )


def edited(waiting: Waiting, consent: Consent, tools: Mapping[str, ToolSchema]) -> Request | None:
    """The held call with the user's changes, if there are any. It raises if they do not fit."""
    if not consent.changes:
        return None
    if len(waiting.held) > 1:
        raise UsageError(
            f"{len(waiting.held)} writes are held, and only a single one can be edited.\n"
            "Confirm or decline them all, or say in a message what to change."
        )
    [held] = waiting.held
    own = None if waiting.inner else tools.get(held.tool)
    tool = own or ToolSchema(held.tool, "", held.parameters, dict)
    for name in consent.changes.keys() - tool.properties.keys():
        raise UsageError(f'{held.tool} has no parameter "{name}". {suggest(name, tool.properties)}')
    written = WrittenCall(held.tool, Arguments(named=held.args | consent.changes), held.id)
    try:
        return check_call(written, {held.tool: tool})
    except WrongCallError as error:
        raise UsageError(f"that edit does not fit, so the write is still held. {error}") from None
