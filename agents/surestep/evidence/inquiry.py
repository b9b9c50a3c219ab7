"""What all checks share: the model's judgements of the tools and the message, and their results."""

import re
from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from surestep.core.events import Checked, Event
from surestep.core.reply import Call
from surestep.core.text import call_text, one_line
from surestep.evidence.judging import Judge, Judging, Verdict
from surestep.evidence.outcomes import failed
from surestep.reasoning import prompts
from surestep.reasoning.language import users_language
from surestep.reasoning.protocols.base import Ask, Protocol
from surestep.reasoning.schema import ToolSchema
from surestep.reasoning.steps import Answer, Retry, View

T = TypeVar("T")
Checking = Generator[Ask | Event, Any, T]

# How far a question mark, and a reply to "how much?", lean the judgement of what the user wants.
_QUESTION_WEIGHT = 0.1
_REPLY_WEIGHT = 1.0
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=])|？")


def is_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def effect_question(tool: ToolSchema) -> str:
    """A tool as it is shown to the model that judges whether it writes."""
    text = f"{tool.name}({', '.join(tool.properties)}): {one_line(tool.description, 300)}"
    return text.removesuffix(": ")


def effect_of(tool: ToolSchema, judge: Judge, *, ask: bool = True) -> Judging[Verdict | None]:
    """Whether the tool writes. A declaration wins, and None means that nobody can tell."""
    if tool.read_only is not None:
        return "no" if tool.read_only else "yes"
    if tool.delegates:
        return None
    if not ask:
        return judge.known("writes", effect_question(tool))
    return (yield from judge.verdict("writes", effect_question(tool), keep=True))


@dataclass(frozen=True)
class Inquiry:
    """The checks' view of one step."""

    view: View
    protocol: Protocol
    judge: Judge
    enabled: frozenset[str]
    thorough: frozenset[str]

    def effect(self, name: str, *, suspect: bool = False) -> Judging[Verdict | None]:
        if (tool := self.view.all_tools.get(name)) is None:
            return None
        ask = suspect or bool(self.thorough - {"wording"})
        return (yield from effect_of(tool, self.judge, ask=ask))

    def writes(self, name: str, *, suspect: bool = False) -> Judging[bool]:
        return (yield from self.effect(name, suspect=suspect)) in ("yes", "unsure")

    def tools_that(self, *, write: bool) -> Judging[list[str]]:
        """Of those that the model is shown."""
        found = []
        for name in self.view.tools:
            if (yield from self.writes(name)) == write:
                found.append(name)
        return found

    def attempted_writes(self) -> Judging[list[Call]]:
        found = []
        for call in self.view.calls:
            if (yield from self.writes(call.tool)):
                found.append(call)
        return found

    @property
    def request(self) -> str:
        """The message, after the earlier ones if it is the reply to a question about them."""
        said = [self.view.question]
        for past in reversed(self.view.history[-2:]):
            if not is_question(past.answer):
                break
            said.insert(0, past.question)
        return "\n".join(said)

    @property
    def to_confirm(self) -> str | None:
        """The last answer's closing words, if they asked whether to go ahead with a call."""
        answer = self.view.history[-1].answer if self.view.history else ""
        starts = [answer.rfind(f"{name}(") for name in self.view.all_tools]
        asks = max(starts, default=-1) >= 0 and answer.endswith(("?", "？"))
        return answer[max(starts) :] if asks else None

    def order(self) -> Judging[Verdict]:
        """Whether the user wants something changed."""
        view = replace(self.view, steps=(), closing=False)
        if self.to_confirm is not None:
            agrees = yield from self.judge.verdict("agrees", view.question)
            if agrees == "yes":
                return "yes"
        prior = -_QUESTION_WEIGHT if is_question(view.question) else _QUESTION_WEIGHT
        last = view.history[-1] if view.history and self.to_confirm is None else None
        if last and last.ordered and is_question(last.answer) and prior > 0:
            prior = _REPLY_WEIGHT
        if prompt := self.protocol.intent_prompt(view):
            probe = partial(self.protocol.intent_probe, view.model)
            verdict = yield from self.judge.verdict_on("orders", prompt, probe, prior=prior)
        else:
            verdict = yield from self.judge.verdict("orders", self.request, prior=prior)
        return verdict or ("unsure" if is_question(view.question) else "yes")

    def sent_back(self, fault: str) -> int:
        """How often this turn's steps have been sent back for it."""
        return sum(isinstance(step, Retry) and step.fault == fault for step in self.view.steps)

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
        words = {k: v.format(**values) for k, v in prompts.load("checks")[fault].items()}
        yield Checked(check=check, passed=False, reason=words["reason"])
        return Retry(
            advice=words["advice"],
            said=said,
            fault=fault,
            thought=words["thought"],
            choices=None if choices is None else tuple(choices),
            start=users_language(self.view).start(start),
        )

    def end(self, check: str, reason: str, sentence: str, **values: object) -> Checking[Answer]:
        """End the turn with a fixed sentence, after naming whatever it has changed."""
        yield Checked(check=check, passed=False, reason=reason)
        language = users_language(self.view)
        done = [call for call in (yield from self.attempted_writes()) if not failed(call)]
        said = [language.say("done", call=call_text(call.tool, call.args)) for call in done]
        return Answer(text=" ".join([*said, language.say(sentence, **values)]), stuck=True)
