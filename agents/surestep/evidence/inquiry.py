"""What all checks share: the model's judgements of the tools and the message, and their results."""

import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, TypeVar

from surestep.events import Checked, Event
from surestep.evidence.effects import effect_of, known_effect
from surestep.evidence.judging import Judge, Judging, Verdict
from surestep.evidence.outcomes import write_failed
from surestep.evidence.values import values_in
from surestep.protocols import prompts, relevance
from surestep.protocols.base import Ask, StepProtocol
from surestep.protocols.language import affirmed, users_language
from surestep.protocols.steps import Answer, Exchange, Retry, StepInput
from surestep.protocols.tool_schema import ToolSchema
from surestep.text.formatting import as_text, call_text, is_chinese, one_line
from surestep.types import Call, Request

T = TypeVar("T")
Checking = Generator[Ask | Event, Any, T]
Objection = Retry | Answer

# How far a judgement has to lean to be acted on with no second opinion.
CLEAR_FROM = 0.35
_TRANSLATION_TOKENS = 48
_LONGEST_QUOTED = 400
_CALL = re.compile(r"(?<![A-Za-z0-9_.-])([A-Za-z0-9_.-]+)\(")
_CHANGING_SQL = re.compile(
    r"(?i)(?:^|[;()]|\*/)\s{0,40}(?:(?:drop|alter|create|truncate)\s+(?:table|database|view|index|schema)"
    r"|delete\s+from|(?:insert|replace|merge)\s+into|update\s+\S+\s+set)\b"
)
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=])|？")


def is_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


@dataclass(frozen=True)
class Inquiry:
    """The checks' view of one step."""

    view: StepInput
    protocol: StepProtocol
    judge: Judge
    enabled: frozenset[str]
    thorough: frozenset[str]

    def effect(self, name: str, *, suspect: bool = False) -> Judging[Verdict | None]:
        # One that was called and is no longer offered has only its name to go by.
        tool = self.view.all_tools.get(name) or ToolSchema(name, "", {}, dict)
        if suspect or self.thorough - {"wording"}:
            return (yield from effect_of(tool, self.judge))
        return known_effect(tool, self.judge)

    def writes(self, name: str, *, suspect: bool = False) -> Judging[bool]:
        return (yield from self.effect(name, suspect=suspect)) in ("yes", "unsure")

    def call_writes(self, request: Request, *, suspect: bool = False) -> Judging[bool]:
        """A tool that takes SQL reads or writes according to what it is given."""
        tool = self.view.all_tools.get(request.tool)
        texts = (value for value in request.args.values() if isinstance(value, str))
        if tool and not tool.read_only and any(map(_CHANGING_SQL.search, texts)):
            return True
        return (yield from self.writes(request.tool, suspect=suspect))

    def tools_that(self, *, write: bool) -> Judging[list[str]]:
        """Of those that the model is shown."""
        found = []
        for name in self.view.tools:
            if (yield from self.writes(name)) == write:
                found.append(name)
        return found

    def unspent(self, calls: Sequence[Request], also: str = "") -> frozenset[str]:
        """The words of the message that these calls are not about."""
        found = relevance.words(self.request) | relevance.words(also)
        for call in calls:
            if tool := self.view.all_tools.get(call.tool):
                found -= relevance.vocabulary(tool)
            found -= relevance.words(as_text(call.args))
        return found

    def untried(self) -> Judging[list[str]]:
        """The tools that read and have not been called. After a call, those that the rest names."""
        calls = self.view.calls
        readers = yield from self.tools_that(write=False)
        found = [name for name in readers if all(call.tool != name for call in calls)]
        unspent = self.unspent(calls)
        named = [name for name in found if relevance.words(name) & unspent]
        return named if calls and named else found

    def attempted_writes(self) -> Judging[list[Call]]:
        found = []
        for call in self.view.calls:
            if (yield from self.call_writes(call)):
                found.append(call)
        return found

    def wrote(self, past: Exchange) -> bool:
        """Whether an earlier turn is known to have changed something."""
        tools = self.view.all_tools
        done = (tools[c.tool] for c in past.calls if c.tool in tools and not write_failed(c))
        return any(known_effect(tool, self.judge) in ("yes", "unsure") for tool in done)

    def _left_open(self, past: Exchange) -> bool:
        """Whether it ended by asking something other than "anything else?"."""
        return is_question(past.answer) and not self.wrote(past)

    @property
    def request(self) -> str:
        """The message, after the earlier ones if it is the reply to a question about them."""
        said = [self.view.question]
        for past in reversed(self.view.history[-2:]):
            if not self._left_open(past):
                break
            said.insert(0, past.question)
        return "\n".join(said)

    @property
    def to_confirm(self) -> str | None:
        """The last answer's closing words, if they asked whether to go ahead with a call."""
        answer = self.view.history[-1].answer if self.view.history else ""
        calls = [call for call in _CALL.finditer(answer) if call[1] in self.view.all_tools]
        return answer[calls[-1].start() :] if calls and answer.endswith(("?", "？")) else None

    def asked_about(self, request: Request) -> bool:
        return (self.to_confirm or "").startswith(str(request))

    def agrees(self) -> Judging[Verdict | None]:
        """Whether the message says yes to the call that it was asked about, if there is one."""
        if self.to_confirm is None:
            return None
        return (yield from self.judge.verdict("agrees", self.view.question))

    @property
    def unfinished(self) -> Exchange | None:
        """The last turn, if it was an order that ended in a question of ours."""
        last = next(reversed(self.view.history), None)
        return last if last and last.ordered and self._left_open(last) else None

    @property
    def follows_a_look_up(self) -> bool:
        """Then an order can be "drop the second one", which has no word of a tool's."""
        return any(past.calls and not self.wrote(past) for past in self.view.history[-1:])

    def clearly(self, kind: str, text: str) -> Judging[bool]:
        lean = yield from self.judge.lean(kind, text)
        return lean is not None and lean >= CLEAR_FROM

    def translated(self, text: str) -> Judging[str]:
        return self.judge.written("translates", one_line(text, 300), tokens=_TRANSLATION_TOKENS)

    def needs_no_tool(self) -> Judging[bool]:
        """Whether it is a greeting or general knowledge, with no value and no word of a tool's."""
        view = self.view
        if "sources" not in self.thorough or self.to_confirm or any(values_in(view.question)):
            return False
        if any(relevance.scores(view.question, view.tools).values()):
            return False
        # A needless look-up costs a few seconds, and one that is stopped costs the answer.
        return (yield from self.clearly("general", view.question))

    def in_english(self) -> Checking[str]:
        """The request in a weak model's own translation, to match with tools that are in English.

        Empty if it is in English already, or if the model can judge what it means.
        """
        english = not any(is_chinese(tool.description) for tool in self.view.tools.values())
        if not english or users_language(self.view).code == "en" or not self.view.model.small:
            return ""
        if (yield from self.judge.can("means")):
            return ""
        return (yield from self.translated(self.request))

    def wanted(self) -> Checking[str]:
        """The request and its translation, without their negated clauses."""
        return affirmed(f"{self.request}\n{(yield from self.in_english())}")

    def scores(self, tools: Mapping[str, ToolSchema]) -> Checking[dict[str, float]]:
        """How well the words of each tool match those of the request that are not negated."""
        return relevance.scores((yield from self.wanted()), tools)

    def means(self, name: str, prior: float = 0) -> Judging[Verdict | None]:
        """Whether the user asks for what this tool does."""
        action = f"{name}: {one_line(self.view.all_tools[name].description, 200)}"
        text = f"{self.request}\nAction: {action}"
        return (yield from self.judge.verdict("means", text, prior=prior))

    def sent_back(self, fault: str) -> int:
        """How often this turn's steps have been sent back for it."""
        return sum(isinstance(step, Retry) and step.fault == fault for step in self.view.steps)

    def just_sent_back(self, fault: str) -> bool:
        """Whether a step has been sent back for it since the last call."""
        latest = takewhile(lambda step: isinstance(step, Retry), reversed(self.view.steps))
        return any(isinstance(step, Retry) and step.fault == fault for step in latest)

    def send_back(
        self,
        check: str,
        fault: str,
        said: str,
        *,
        choices: list[str] | None = None,
        start: str = "",
        **values: object,
    ) -> Checking[Retry]:
        table = prompts.load("checks")[fault]
        words = {key: table[key].format(**values) for key in ("reason", "advice", "thought")}
        yield Checked(check=check, passed=False, reason=words["reason"])
        return Retry(
            advice=words["advice"],
            said=said,
            fault=fault,
            thought=words["thought"],
            choices=None if choices is None else tuple(choices),
            insists=table.get("insists", False),
            start=users_language(self.view).start(start),
        )

    def confirm(self, request: Request, check: str) -> Checking[Answer]:
        reason = f"it is unsure whether the user wants {one_line(str(request))}, so they are asked"
        return (yield from self.end(check, reason, "confirm", call=request))

    @property
    def delegated(self) -> bool:
        """Whether a call was made whose effect nobody here can tell."""
        tools = self.view.all_tools
        return any(call.tool in tools and tools[call.tool].delegates for call in self.view.calls)

    def last_result(self) -> str:
        """A fixed sentence that gives it, if there is one and it is short."""
        last = self.view.calls[-1] if self.view.calls else None
        if not last or len(last.observation) > _LONGEST_QUOTED:
            return ""
        call = call_text(last.tool, last.args)
        return users_language(self.view).say("gave", call=call, result=last.observation)

    def end(self, check: str, reason: str, sentence: str, **values: object) -> Checking[Answer]:
        """End the turn with a fixed sentence, after naming whatever it has changed."""
        yield Checked(check=check, passed=False, reason=reason)
        last = users_language(self.view).say(sentence, **values)
        return Answer(text=" ".join([*(yield from self.deeds()), last]), stuck=True)

    def deeds(self) -> Judging[list[str]]:
        """A fixed sentence for each write that has worked."""
        language = users_language(self.view)
        done = [call for call in (yield from self.attempted_writes()) if not write_failed(call)]
        return [language.say("done", call=call_text(call.tool, call.args)) for call in done]
