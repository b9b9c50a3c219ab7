"""What a turn knows so far."""

import re
import time
from collections.abc import Sequence
from datetime import date
from typing import Any

from llama_index.core.llms import ImageBlock
from pydantic import BaseModel, Field

from surestep import events
from surestep.events import Event
from surestep.evidence import citations, receipts
from surestep.evidence.values import values_in
from surestep.protocols.prompts import load, say
from surestep.protocols.steps import Acted, Calls, Exchange, Retry, Step, described
from surestep.types import (
    Call,
    Completion,
    Passage,
    Receipt,
    Reply,
    Request,
    Status,
    Usage,
    usage_of,
)

_TODAY_IS = re.compile(
    r"(?i)(?:today|the date|current date|current time|\bnow\b|今天|当前)(.{0,40})"
)


class TurnState(BaseModel):
    """All that a turn knows, as data, so that a LlamaIndex context can hold it between steps."""

    question: str
    framed: str = ""
    """The question with what LlamaIndex has put round it, if anything."""
    pictures: list[ImageBlock] = Field(default_factory=list)
    """Those of the question, and then of the results."""
    instructions: str = ""
    today: date = Field(default_factory=date.today)
    history: tuple[Exchange, ...] = ()
    shown: list[str] | None = None
    """The tools that the model is shown, chosen once so that the prompt's start stays the same."""
    steps: list[Step] = Field(default_factory=list)
    pending: Calls | None = None
    """The calls that were decided on and have not run yet."""
    skipped: list[str] = Field(default_factory=list)
    denied: list[Call] = Field(default_factory=list)
    allowed: set[str] = Field(default_factory=set)
    """The tools that have been approved for the rest of the conversation."""
    sent_back: str = ""
    """The answer that `strict` refused, which is still better than none."""
    ordered: bool | None = None
    """Whether the question was taken to ask for a change."""
    goal: str | None = None
    """The tool that was picked to make that change."""
    waits_for_user: bool = False
    """The answer asks for a value or a yes, without which a check would not let a call run."""
    judged: dict[str, float | str] = Field(default_factory=dict)
    fallback: str | None = None
    reply: Reply | None = None
    completions: list[Completion] = Field(default_factory=list)
    spent_by_tools: Usage = Field(default_factory=Usage)
    streamed: str = ""
    forgotten: int = 0
    started: float = Field(default_factory=time.time)

    @property
    def date_line(self) -> str:
        """Empty if the instructions give the date themselves."""
        leads = _TODAY_IS.findall(self.instructions)
        if any(value.kind == "date" for lead in leads for value in values_in(lead)):
            return ""
        weekday = load("phrases")["weekdays"][self.today.weekday()]
        return say("today", weekday=weekday, date=self.today)

    @property
    def acted(self) -> list[Acted]:
        return [step for step in self.steps if isinstance(step, Acted)]

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.acted for call in step.ran]

    @property
    def _passages(self) -> list[Passage]:
        """A follow-up may be answered from what the turn before found."""
        calls = self.calls or [call for past in self.history[-1:] for call in past.calls]
        return [passage for call in calls for passage in call.passages]

    @property
    def usage(self) -> Usage:
        spent = usage_of(self.completions, 0) + self.spent_by_tools
        return spent.model_copy(update={"seconds": time.time() - self.started})

    def remembered(self, answer: str) -> Exchange:
        """The turn as later turns see it. Raw results are left behind, as they can be huge."""
        steps = [
            Acted(
                calls=tuple(call.model_copy(update={"result": None}) for call in step.ran),
                thought=step.thought,
            )
            for step in self.acted
            if step.ran
        ]
        return Exchange(
            question=self.question,
            answer=answer,
            steps=tuple(steps),
            ordered=self.ordered,
            goal=self.goal,
            shown=tuple(self.shown or ()),
        )

    @property
    def steps_taken(self) -> int:
        """A correction that we ask for does not use up the model's steps."""
        ours = (isinstance(s, Retry) and bool(s.fault or s.unsupported) for s in self.steps)
        return len(self.steps) - sum(ours)

    @property
    def to_run(self) -> list[Request]:
        requests = self.pending.requests if self.pending else ()
        left_out = {*self.skipped, *(call.id for call in self.denied)}
        return [request for request in requests if request.id not in left_out]

    def starting(self) -> list[Event]:
        requests = self.pending.requests if self.pending else ()
        return [events.ToolStarted(request=r) for r in requests if r.id not in self.skipped]

    def refusals(self) -> list[Event]:
        return [events.ToolFinished(call=call) for call in self.denied]

    def show(self, answer: str, *, settled: bool = False) -> list[Event]:
        """The events that bring what was streamed up to `answer`."""
        shown, self.streamed = self.streamed, answer
        goes_on = answer.startswith(shown)
        new = answer[len(shown) :] if goes_on else answer
        more = [events.AnswerDelta(text=new, settled=settled)] if new else []
        return [*more] if goes_on else [events.AnswerWithdrawn(), *more]

    def finish(self, text: str, status: Status, *, from_nowhere: bool = False) -> Reply:
        found, unsupported = self.receipts(text, from_nowhere=from_nowhere)
        self.reply = Reply(
            text=text,
            status=status,
            calls=self.calls,
            usage=self.usage,
            receipts=found,
            unsupported=unsupported,
            fallback=self.fallback,
            sources=citations.behind(text, self.question, self._passages),
        )
        return self.reply

    def with_field_receipts(self, reply: Reply, data: Any) -> Reply:
        said = (self.framed or self.question, self.calls, self.history, self._briefing)
        found, unsupported = receipts.check_fields(data, *said)
        unsupported = [*dict.fromkeys([*reply.unsupported, *(unsupported if self.calls else ())])]
        return reply.model_copy(
            update={"receipts": [*reply.receipts, *found], "unsupported": unsupported}
        )

    @property
    def _briefing(self) -> str:
        return f"{self.instructions}\n{self.date_line}\n{described(self.steps)}"

    def receipts(
        self, answer: str, *, from_nowhere: bool = False
    ) -> tuple[list[Receipt], list[str]]:
        """If no tool ran, a value is taken for general knowledge unless it is `from_nowhere`."""
        found, unsupported = receipts.check(
            answer, self.framed or self.question, self.calls, self.history, self._briefing
        )
        return found, unsupported if self.calls or from_nowhere else []

    def record(self, results: Sequence[Call]) -> None:
        """Close the pending step, with its calls in the order in which they were asked for."""
        by_id = {call.id: call for call in (*results, *self.denied)}
        if pending := self.pending:
            calls = [
                by_id.get(r.id) or Call(**dict(r), observation=say("repeat"))
                for r in pending.requests
            ]
            self.steps.append(
                Acted(
                    calls=tuple(calls),
                    thought=pending.thought,
                    skipped=tuple(self.skipped),
                    original=pending.original,
                )
            )
        self.pending, self.skipped, self.denied = None, [], []
