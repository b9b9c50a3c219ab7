"""The records that everything shares: calls, replies, prompts and completions."""

import re
import uuid
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, SerializationInfo

from surestep.text.formatting import as_text, call_text, one_line, plain, to_json
from surestep.text.notebook import html_of
from surestep.text.secrets import redacted_json
from surestep_tools.common.results import TableResult

if TYPE_CHECKING:
    from pandas import DataFrame

_LARGEST_SENT = 2**16

Data = Annotated[Any, PlainSerializer(plain, when_used="json")]

ValueKind = Literal["number", "date", "time", "identifier", "url", "text"]
Origin = Literal["tool", "user", "instructions"]
Status = Literal[
    "answered", "waiting", "looped", "out_of_steps", "out_of_time", "unreadable", "truncated"
]
Outcome = Literal["done", "failed", "unknown"]

STATUS_NOTES: dict[Status, str] = {
    "looped": "The model kept repeating a call, so it was made to answer from what it had.",
    "out_of_steps": "The model ran out of steps, so it was made to answer from what it had.",
    "out_of_time": "The deadline passed, so this is only what had been found by then.",
    "unreadable": "The model's steps could not be used, so it was made to answer from what it had.",
    "truncated": "The answer reached the output limit and was cut short.",
}


class Record(BaseModel):
    """Data that does not change, and that goes to JSON and back."""

    model_config = ConfigDict(frozen=True, defer_build=True)


def _result(value: Any, info: SerializationInfo) -> Any:
    data = None if info.context == "stored" else plain(value)
    return None if info.context == "sent" and len(to_json(data)) > _LARGEST_SENT else data


def stored(record: Record) -> str:
    """As JSON to keep: with keys hidden, and results only as the model saw them."""
    return redacted_json(record.model_dump(mode="json", context="stored"))


def sent(record: Record) -> str:
    """As JSON for another process: with keys hidden, and without results that are huge."""
    return redacted_json(record.model_dump(mode="json", context="sent"))


class Request(Record):
    """A tool call that the model asked for."""

    tool: str
    args: dict[str, Data]
    id: str = ""

    def with_id(self) -> Self:
        """With an id of ours, unless its provider gave it one."""
        return self if self.id else self.model_copy(update={"id": f"call_x{uuid.uuid4().hex[:11]}"})

    @property
    def has_our_id(self) -> bool:
        """Whether `with_id` made it, as Gemini's own are `call_` and digits."""
        return bool(re.fullmatch(r"call_(?!\d+$)[x\da-f][\da-f]{11}", self.id))

    @property
    def text(self) -> str:
        """The call as `tool(name=value)`."""
        return call_text(self.tool, self.args)

    def __str__(self) -> str:
        return self.text


class Change(Request):
    """A write that was started. It is `unknown` if it timed out or was cut off."""

    outcome: Outcome
    assumed: bool = False
    """Nobody has said or judged whether its tool writes, so it is taken to."""


class Rival(Record):
    """Another record that the user may have meant, and the arguments that would take it."""

    args: dict[str, Data]
    text: str


class Held(Request):
    """A write that waits for the user's yes. `str()` is its preview."""

    reason: str
    preview: str
    rivals: tuple[Rival, ...] = ()
    guessed: str = ""
    """The parameter whose value is most in doubt, if the doubt is about one."""
    parameters: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The tool's JSON Schema, by which an edit is checked."""

    def __str__(self) -> str:
        return self.preview


class Question(Request):
    """What a running tool, such as an MCP server's, asks of the user. It goes to `approve`."""

    message: str
    form: dict[str, Any]
    """The JSON Schema of the values that it wants, which `approve` gives as a dict."""

    def __str__(self) -> str:
        return f"{self.tool} asks: {self.message}"


class Passage(Record):
    """A piece of a document that a search found."""

    file: str
    page: int | None = None
    text: str
    later: str = ""
    """The file of a later document that says much the same, if one was found."""

    def __str__(self) -> str:
        return f"{self.file}, page {self.page}" if self.page else self.file


class Working(Record):
    """What a query of a table counted, and under which filters, in the user's language."""

    text: str
    sql: str = ""

    def __str__(self) -> str:
        return self.text


class Call(Request):
    """A tool call that ran. `error` is None unless it raised or timed out."""

    result: Annotated[Any, PlainSerializer(_result, when_used="json")] = None
    error: str | None = None
    observation: str = ""
    """The result or error as the model was shown it."""
    seconds: float = 0
    refused: bool = False
    """It needed a yes and did not get it, so it did not run."""
    edited: bool = False
    """The user changed its values when asked, so their message is out of date."""
    changes: tuple[Change, ...] = ()
    """The call itself, if it is a write, or else those of the specialist that it asked."""
    passages: tuple[Passage, ...] = ()
    working: tuple[Working, ...] = ()
    """That of its query, or else those of the specialist that it asked."""

    def __str__(self) -> str:
        outcome = self.error or self.observation or as_text(self.result)
        return f"{call_text(self.tool, self.args)} -> {one_line(outcome)}"

    __repr__ = __str__


def changes_in(calls: Iterable[Call]) -> list[Change]:
    """A specialist that carries its turn on tells of its earlier writes again."""
    found = [change for call in calls for change in call.changes]
    return list({(change.id, change.text): change for change in found}.values())


class Usage(Record):
    """What a turn cost. Token counts are the provider's, and 0 if it gives none."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    model_calls: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


class Receipt(Record):
    """Where a value in an answer came from. It does not show that the call was the right one."""

    value: str
    kind: ValueKind
    start: int
    """Its position in the answer."""
    source: Origin
    call: Request | None = None
    failed: bool = False
    """The value is in that call's error, and not in a result."""
    turns_ago: int = 0
    field: str = ""
    """The field of a typed answer that holds the value, such as "lines.0.price", if one does."""

    def __str__(self) -> str:
        origin = self.call or ("your message" if self.source == "user" else "the instructions")
        earlier = bool(self.turns_ago) and self.source != "instructions"
        notes = ", which failed" * self.failed + " (earlier)" * earlier
        value = f"{self.field} = {self.value}" if self.field else self.value
        return f"{value} ← {one_line(str(origin))}{notes}"

    __repr__ = __str__


class MemberAnswer(Record):
    """What one member of a panel said last. `text` is empty if it never answered."""

    name: str
    text: str = ""
    error: str | None = None
    status: Status = "answered"
    calls: list[Call] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    earlier: list[str] = Field(default_factory=list)
    """Its answers in the rounds before."""
    changed: bool = False
    """Whether it has left the position that it took first."""


class Reply(Record):
    """The answer to one question, and how it was reached."""

    text: str
    status: Status = "answered"
    calls: list[Call] = Field(default_factory=list)
    pending: list[Held] = Field(default_factory=list)
    """The writes that wait for `confirm`, `decline` or the next message."""
    changes: list[Change] = Field(default_factory=list)
    """The turn's writes, a specialist's included, and how each went."""
    usage: Usage = Field(default_factory=Usage)
    receipts: list[Receipt] = Field(default_factory=list)
    unsupported: list[str] = Field(default_factory=list)
    """The values that came from no result and no message, and are not general knowledge."""
    sources: list[Passage] = Field(default_factory=list)
    """The passages of documents that the answer rests on."""
    working: list[Working] = Field(default_factory=list)
    """That of each table query behind the answer. The text ends with them."""
    output: Data = None
    """The instance of the agent's `output_cls`, or what its `structured_output_fn` gave."""
    fallback: str | None = None
    """The name of the fallback model, if it took a step of this turn."""
    trace_url: str | None = None

    @property
    def tables(self) -> list["DataFrame"]:
        """The whole result of each table query that the turn made in this process."""
        return [call.result.whole() for call in self.calls if isinstance(call.result, TableResult)]

    @property
    def response(self) -> str:
        """The answer, under LlamaIndex's name for it."""
        return self.text

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        return html_of(self)


class Message(Record):
    """One message of a `Prompt`."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[Request, ...] = ()
    """The native calls that an assistant message makes, or the one that a tool message answers."""
    pictures: tuple[Any, ...] = Field(default=(), exclude=True, repr=False)
    """LlamaIndex `ImageBlock`s. They are neither saved nor traced."""
    original: Any = Field(default=None, exclude=True, repr=False)
    """The provider's own form of the message, which can hold signatures that it wants back."""


class Prompt(Record):
    """One request. If the last message is the assistant's, the model is to continue it."""

    messages: tuple[Message, ...]
    tools: tuple[dict[str, Any], ...] = ()
    """The name, description and parameters of each tool offered for native calls."""
    stop: tuple[str, ...] = ()
    max_tokens: int | None = None
    json_schema: dict[str, Any] | None = None
    """Constrains the reply where the provider can. The reply still has to be checked."""
    odds_after: str | None = None
    """Ask for the probabilities of the token after this text, or with "" of the first token."""


class Completion(Record):
    """A model's reply to one `Prompt`."""

    text: str = ""
    thinking: str = ""
    calls: tuple[tuple[str, str, Any], ...] = ()
    """Native calls as id, tool name and unchecked arguments."""
    truncated: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int | None = None
    """Those of the prompt that the server did not have to read again, if it says."""
    reading_seconds: float = 0
    """Until the first piece of the reply came."""
    odds: dict[str, float] = Field(default_factory=dict)
    malformed: str = ""
    """Why the server could not read a call that the model wrote, if it could not."""
    original: Any = Field(default=None, exclude=True, repr=False)


def usage_of(completions: Sequence[Completion], seconds: float) -> Usage:
    return Usage(
        prompt_tokens=sum(c.prompt_tokens for c in completions),
        completion_tokens=sum(c.completion_tokens for c in completions),
        model_calls=len(completions),
        seconds=seconds,
    )


class ModelFacts(Record):
    """What a model can do, as far as choosing and running a protocol needs to know."""

    name: str
    provider: str
    context_window: int
    max_output: int
    native_calls: bool = False
    pictures: bool = True
    """False if it is known to take none."""
    continues: bool = False
    """Whether it continues a last assistant message rather than starting a new one."""
    token_probs: bool = False
    """Whether its server gives the probabilities of tokens."""
    schemas: bool = False
    """Whether its server can hold the rest of a started reply to a JSON schema."""
    self_hosted: bool = False
    """Whether it runs on a server for open models, where a short extra call costs no money."""
    one_cache: bool = False
    """Whether its server forgets a prompt as soon as it reads another."""
    scripted: bool = False
    """Whether its replies are fixed beforehand, so that none can be spared for a check."""
    small: bool = False
    queue: str = ""
    """Names the server, if requests to it may have to wait their turn."""
    tuned: str = ""
    """The protocol that was measured to suit it best, if any was."""
