"""What a turn knows so far."""

import re
import time
from contextlib import suppress
from datetime import date
from typing import Any, cast

from llama_index.core.llms import ImageBlock
from pydantic import BaseModel, Field

from surestep import events
from surestep.checks.facts import Brief
from surestep.consent.replies import Consent
from surestep.events import Event
from surestep.language.detection import language_of
from surestep.language.relevance import words
from surestep.language.sentences import Language
from surestep.prompts import load, say
from surestep.protocols.steps import Acted, Calls, Exchange, Retry, Step, Waiting
from surestep.sources import citations, receipts, working
from surestep.sources.outcomes import account, has_written, stopped
from surestep.sources.values import Date, values_in
from surestep.types import (
    Call,
    Change,
    Completion,
    Held,
    Passage,
    Receipt,
    Reply,
    Request,
    Status,
    Usage,
    Working,
    changes_in,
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
    pictures: dict[str, list[ImageBlock]] = Field(default_factory=dict)
    """Those of each result by its call's id, and of the question under no id."""
    instructions: str = ""
    terms: dict[str, str] = Field(default_factory=dict)
    """The words that the agent has been taught for conditions on its tables."""
    today: date = Field(default_factory=date.today)
    history: tuple[Exchange, ...] = ()
    must_call: tuple[str, ...] = ()
    """The tools of which the next step has to call one, if a client of the proxy demands that."""
    only_answer: bool = False
    """That client allows no further call."""

    shown: list[str] | None = None
    """The tools that the model is shown, chosen once so that the prompt's start stays the same."""
    steps: list[Step] = Field(default_factory=list)

    # The pending step. Each dict is by the id of a call.
    pending: Calls | None = None
    """The calls that were decided on and have not run yet. `reply.pending` is only the held."""
    skipped: list[str] = Field(default_factory=list)
    denied: list[Call] = Field(default_factory=list)
    """The pending calls that have their outcome without running a tool."""
    writes: dict[str, bool] = Field(default_factory=dict)
    """The pending calls that write, by id, and whether that is only assumed."""
    held: dict[str, Held] = Field(default_factory=dict)
    """Those of them that wait for the user's yes."""
    consents: dict[str, Consent] = Field(default_factory=dict)
    """Those that have had the user's reply. A specialist's call passes it on."""
    briefs: dict[str, Brief] = Field(default_factory=dict)
    inner: dict[str, Exchange] = Field(default_factory=dict)
    """The turn of each specialist that is waiting, by the id of its call."""
    underway: dict[str, list[Change]] = Field(default_factory=dict)
    """What each call that has started may have changed, should it never finish."""
    paths: dict[str, str] = Field(default_factory=dict)
    """Where the journal keeps each."""
    share: float = 1
    """The steps that each specialist among them may hand to another process."""
    working: dict[str, tuple[Working, ...]] = Field(default_factory=dict)
    """That of each specialist's answer."""
    finished: dict[str, Call] = Field(default_factory=dict)

    waiting: Waiting | None = None
    said: str = ""
    """The yes or no with which the turn is carried on, if it is."""
    is_stale: bool = False
    """Another turn has acted on that question's reply, so this one is not remembered."""
    dropped: str | None = None
    """Set if a no ends the turn: to the parameter to ask for, if the doubt was about one."""
    sent_back: str = ""
    """The answer that `strict` refused, which is still better than none."""
    ordered: bool | None = None
    """Whether the question was taken to ask for a change."""
    needs_a_value: bool = False
    """The answer asks for a value, without which a check would not let a call run."""
    judged: dict[str, float] = Field(default_factory=dict)
    failed_judges: set[str] = Field(default_factory=set)
    fallback: str | None = None
    reply: Reply | None = None
    completions: list[Completion] = Field(default_factory=list)
    spent_by_tools: Usage = Field(default_factory=Usage)
    streamed: str = ""
    forgotten: int = 0
    started: float = Field(default_factory=time.time)

    @property
    def _given_day(self) -> date | None:
        """Today, if the instructions say which day that is."""
        values = (v for lead in _TODAY_IS.findall(self.instructions) for v in values_in(lead))
        for reading in (value.readings[0] for value in values if value.kind == "date"):
            with suppress(ValueError):
                year, month, day = cast("Date", reading)
                return date(year or self.today.year, month, day or 1)
        return None

    @property
    def day(self) -> date:
        return self._given_day or self.today

    @property
    def date_line(self) -> str:
        """Empty if the instructions give the date themselves."""
        weekday = load("phrases")["weekdays"][self.today.weekday()]
        return "" if self._given_day else say("today", weekday=weekday, date=self.today)

    @property
    def briefing(self) -> str:
        """The instructions, and the meaning of each taught term that the question uses."""
        used = (term for term in self.terms.items() if words(term[0]) <= words(self.question))
        meanings = [say("term", word=word, condition=condition) for word, condition in used]
        return "\n".join(filter(None, [self.instructions, *meanings]))

    @property
    def language(self) -> Language:
        return language_of(self.question, *(past.question for past in self.history[:-4:-1]))

    @property
    def names_a_tool(self) -> bool:
        """Whether a call to one particular tool is demanded."""
        return len(self.must_call) == 1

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
            question=self.said or self.question,
            answer=answer,
            steps=tuple(self.acted if self.waiting else steps),
            ordered=self.ordered,
            shown=tuple(self.shown or ()),
            waiting=self.waiting,
            resumes=bool(self.said),
        )

    def broken(self) -> Exchange | None:
        """The turn as it is remembered if it ends here, which it is only if it has written."""
        own = self.model_copy(update={"steps": [*self.steps], "waiting": None})
        calls = [
            self.finished.get(r.id) or stopped(r, self.underway[r.id])
            for r in self.to_run
            if r.id in self.finished or self.underway.get(r.id)
        ]
        own.steps += [Acted(calls=tuple(calls))] if calls else []
        if not has_written(own.calls):
            return None
        return own.remembered(account(self.language, own.calls)).model_copy(update={"broken": True})

    def carry_on(self, said: str) -> Waiting:
        """Take up the last turn where it was held, as if it had never stopped."""
        *earlier, past = self.history
        assert past.waiting is not None  # noqa: S101
        self.framed = past.question.join(self.framed.rsplit(said, 1))
        self.said, self.question, self.history = said, past.question, tuple(earlier)
        self.steps, self.ordered = [*past.steps], past.ordered
        self.shown = list(past.shown) or None
        return past.waiting

    @property
    def steps_taken(self) -> int:
        """A correction that we ask for does not use up the model's steps."""
        ours = (isinstance(s, Retry) and bool(s.fault or s.unsupported) for s in self.steps)
        return len(self.steps) - sum(ours)

    @property
    def requested(self) -> list[Request]:
        """The pending calls that are no repeats, and have not been refused."""
        requests = self.pending.requests if self.pending else ()
        left_out = {*self.skipped, *(call.id for call in self.denied)}
        return [request for request in requests if request.id not in left_out]

    @property
    def to_run(self) -> list[Request]:
        return [request for request in self.requested if request.id not in self.held]

    def deny(self, request: Request, reason: str, *changes: Change) -> None:
        told = say("tool_failed", error=reason)
        call = Call(**dict(request), error=reason, observation=told, refused=True, changes=changes)
        self.denied.append(call)
        self.held.pop(request.id, None)

    def starting(self) -> list[Event]:
        requests = self.pending.requests if self.pending else ()
        left_out = {*self.skipped, *self.held}
        return [
            events.ToolStarted(request=r, change=next(iter(self.underway.get(r.id, ())), None))
            for r in requests
            if r.id not in left_out
        ]

    def refusals(self) -> list[Event]:
        return [events.ToolFinished(call=call) for call in self.denied]

    def show(self, answer: str, *, settled: bool = False) -> list[Event]:
        """The events that bring what was streamed up to `answer`."""
        shown, self.streamed = self.streamed, answer
        goes_on = answer.startswith(shown)
        new = answer[len(shown) :] if goes_on else answer
        more = [events.AnswerDelta(text=new, settled=settled)] if new else []
        return [*more] if goes_on else [events.AnswerWithdrawn(), *more]

    def finish(
        self, text: str, status: Status, *, from_nowhere: bool = False, with_working: bool = False
    ) -> Reply:
        found, unsupported = self.receipts("" if self.waiting else text, from_nowhere=from_nowhere)
        passages = citations.behind(text, self.question, [] if self.waiting else self._passages)
        shown = [] if self.waiting else working.behind(self.calls, found, cites=bool(passages))
        self.reply = Reply(
            text=working.added(text, shown) if with_working else text,
            working=shown,
            status=status,
            calls=self.calls,
            pending=list(self.waiting.held if self.waiting else ()),
            changes=changes_in(self.calls),
            usage=self.usage,
            receipts=found,
            unsupported=unsupported,
            fallback=self.fallback,
            sources=passages,
        )
        return self.reply

    def with_field_receipts(self, reply: Reply, data: Any) -> Reply:
        said = (self.framed or self.question, self.calls, self.history, self._quotable)
        found, unsupported = receipts.check_fields(data, *said)
        unsupported = [*dict.fromkeys([*reply.unsupported, *(unsupported if self.calls else ())])]
        return reply.model_copy(
            update={"receipts": [*reply.receipts, *found], "unsupported": unsupported}
        )

    @property
    def _quotable(self) -> str:
        return f"{self.briefing}\n{self.date_line}"

    def receipts(
        self, answer: str, *, from_nowhere: bool = False
    ) -> tuple[list[Receipt], list[str]]:
        """If no tool ran, a value is taken for general knowledge unless it is `from_nowhere`."""
        found, unsupported = receipts.check(
            answer, self.framed or self.question, self.calls, self.history, self._quotable
        )
        return found, unsupported if self.calls or from_nowhere else []

    def what_waits(self) -> Waiting | None:
        """The part of the pending step that is held, here or by a specialist."""
        if not (self.pending and (self.held or self.inner)):
            return None
        later = [r for r in self.pending.requests if r.id in (*self.held, *self.inner)]
        nested = (h for turn in self.inner.values() if turn.waiting for h in turn.waiting.held)
        held = (*self.held.values(), *nested)
        return Waiting(held=held, step=self.pending.part(later), inner=self.inner)

    def close_step(self) -> None:
        """Add the pending step to `steps`. What it holds for the user becomes `waiting`."""
        if (pending := self.pending) is None:
            return
        by_id = self.finished | {call.id: call for call in self.denied}
        for key in (key for key, reply in self.consents.items() if reply.changes and key in by_id):
            told = say("edited", result=by_id[key].observation)
            by_id[key] = by_id[key].model_copy(update={"edited": True, "observation": told})
        calls = [
            by_id.get(r.id) or Call(**dict(r), observation=say("repeat"))
            for r in pending.requests
            if r.id not in self.held
        ]
        step = Acted(calls=tuple(calls), thought=pending.thought, skipped=tuple(self.skipped))
        self.steps += [step.model_copy(update={"original": pending.part(calls).original})] * bool(
            calls
        )
        self.waiting = self.what_waits()
        self.pending, self.skipped, self.denied = None, [], []
        self.writes, self.held, self.consents, self.inner = {}, {}, {}, {}
        self.underway, self.paths, self.finished = {}, {}, {}
