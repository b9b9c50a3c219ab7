"""One turn's decisions: ask the model for steps until it calls tools or answers."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import BaseModel

from surestep import events
from surestep.agent.acting import Actor
from surestep.agent.dialogue import Speaker, talk
from surestep.errors import ModelError, SurestepError
from surestep.evidence.checks import checked_step
from surestep.evidence.inquiry import Checking, Inquiry, is_question
from surestep.evidence.judging import Judge
from surestep.evidence.options import Choice, chosen
from surestep.evidence.typed_output import typed_output
from surestep.models.base import Model
from surestep.protocols import budget, ending, guard
from surestep.protocols.choosing import choose_protocol
from surestep.protocols.prompts import say
from surestep.protocols.steps import Acted, Answer, Decision, Example, Retry, StepInput
from surestep.text.formatting import one_line
from surestep.tools.shortlist import shortlist, showing
from surestep.types import Reply, Request, Status

T = TypeVar("T")
_TOO_LATE = "the deadline passed before there was {}. Raise `deadline`."
_STUCK = ("looped", "unreadable")


@dataclass
class Turn:
    actor: Actor
    speaker: Speaker
    fallback: Model | None
    checks: Choice
    strict: bool
    max_tools: int | None
    examples: tuple[Example, ...] = ()
    must_call: tuple[str, ...] = ()
    """The tools of which the next step has to call one, if its caller demands that."""
    only_answer: bool = False
    """Its caller allows no further call."""

    def __post_init__(self) -> None:
        self.state, self.scope, self.relay = self.actor.state, self.actor.scope, self.actor.relay
        path = self.scope.path
        if (calls := path.journal.unchecked_calls(path.path)) is None:
            return
        # A run that began without checks ends without them, so that its saved steps still fit.
        self.checks, self.fallback = False, None
        if self.speaker.protocol.name == "guided":
            # Its saved replies were to other prompts, so only what the tools did is kept.
            self.speaker = replace(self.speaker, label="guided model")
            for call in calls:
                path.child(f"tool {call.tool}", Request(tool=call.tool, args=call.args))
                self.state.steps.append(Acted(calls=(call,)))

    @property
    def names_a_tool(self) -> bool:
        """Whether its caller demands a call to one particular tool."""
        return len(self.must_call) == 1

    async def advance(self) -> None:
        """Take steps until there are approved calls to run, or a reply."""
        while not (self.state.reply or self.state.pending):
            await self.decide()
            if self.state.pending:
                await self.actor.prepare()

    async def decide(self) -> None:
        """Take steps until there are calls that have passed the checks, or a reply."""
        state = self.state
        while not (state.reply or state.pending):
            forced = self._reason_to_end()
            # The step is taken from the budget first, since specialists draw on it side by side.
            self.scope.spend(1)
            try:
                await self._decide_once(forced)
            except TimeoutError:
                if self.must_call:
                    raise SurestepError(_TOO_LATE.format("a call")) from None
                self.accept(self._salvage(state.streamed), "out_of_time")
            if state.reply:
                self.scope.spend(-1)

    def _reason_to_end(self) -> Status | None:
        steps = self.state.steps
        if self.only_answer:
            return "answered"
        reason = ending.reason_to_end(steps, math.inf if self.must_call else self.scope.steps_left)
        if reason and self.must_call:
            raise ModelError(
                f"{self.speaker.facts.name} wrote no call that could be used.\n"
                "Simplify the tool's parameters, or use a stronger model."
            )
        return reason

    async def output(self, kind: type[BaseModel], answer: str) -> BaseModel:
        """The answer as an instance of `kind`."""
        if self.state.waits_for_user:  # Any object would tell of a job that has not been done.
            raise ModelError(
                f"there is no {kind.__name__}, as a change is waiting for the user: "
                f'"{one_line(answer)}"\nAsk again with the answer to that.'
            )
        view = self._view(self.speaker)
        try:
            return await self._talk(self.speaker, typed_output(view, answer, kind))
        except TimeoutError:
            raise SurestepError(_TOO_LATE.format(f"a {kind.__name__}")) from None

    async def typed(self, reply: Reply, kind: type[BaseModel]) -> Reply:
        """The reply with its answer as an instance of `kind`, and a receipt for each field."""
        output = await self.output(kind, reply.text)
        reply = self.state.with_field_receipts(reply, output.model_dump(mode="json"))
        return reply.model_copy(update={"output": output, "usage": self.state.usage})

    def _salvage(self, text: str = "") -> Answer:
        state = self.state
        return Answer(
            text=state.sent_back or text or ending.last_resort(state.question, state.calls)
        )

    async def choose_tools(self) -> None:
        if self.state.shown is None:
            choosing = shortlist(self._view(self.speaker), self.max_tools, self.speaker.protocol)
            self.state.shown = await self._talk(self.speaker, choosing)

    async def _decide_once(self, forced: Status | None) -> None:
        state = self.state
        await self.choose_tools()
        decision: Decision | None = None
        ending_as = forced
        models = [self.speaker.model, *([self.fallback] if self.fallback else [])]
        # A model that is going round in circles is not asked again if another can be.
        for model in reversed(models) if forced in _STUCK else models:
            second = model is not self.speaker.model
            if decision and not (second and _is_stuck(decision)):
                break
            if second:
                self.relay.emit(events.Notice(text=say("handing_over", model=model.name)))
            closing = self.scope.steps_left < 0 if second else forced is not None
            try:
                decision, seen = await self._step(model, closing=closing)
            except SurestepError as error:
                if not (second or (forced and state.calls) or state.sent_back):
                    raise
                self.relay.emit(events.Notice(text=str(error)))
                decision = decision if second else self._salvage()
                continue
            state.ordered, state.goal = seen.ordered, seen.goal
            if second:
                state.fallback, ending_as = model.name, forced if closing else None
                break

        if decision is None or (ending_as and not isinstance(decision, Answer)):
            decision = self._salvage()
        elif isinstance(decision, Answer) and self.strict and not (ending_as or state.sent_back):
            decision = self._sourced(decision)
        if isinstance(decision, Retry) and (decision.fault or decision.unsupported):
            self.scope.spend(-1)
        self.accept(decision, ending_as)

    async def _talk(self, speaker: Speaker, dialogue: Checking[T]) -> T:
        return await talk(dialogue, speaker, self.state, self.scope, self.relay)

    async def _step(self, model: Model, *, closing: bool) -> tuple[Decision, StepInput]:
        speaker = self.speaker
        if model is not speaker.model:
            facts = await model.facts()
            speaker = Speaker(model, facts, choose_protocol("auto", facts))
        return await self._talk(speaker, checked_step(await self.inquiry(speaker, closing=closing)))

    async def inquiry(self, speaker: Speaker, *, closing: bool = False) -> Inquiry:
        """The next step, as that model and the checks see it."""
        state = self.state
        shown = [*self.must_call] if self.names_a_tool else state.shown or []
        view = showing(self._view(speaker, closing=closing), shown)
        view = budget.fit(view, speaker.protocol.render)
        if (forgotten := len(state.history) - len(view.history)) > state.forgotten:
            state.forgotten = forgotten
            self.relay.emit(events.Notice(text=ending.forgetting(forgotten)))
        enabled, thorough = chosen(self.checks, speaker.facts)
        if not speaker.facts.scripted:  # A fallback gets past no check that the first model met.
            firsts = chosen(self.checks, self.speaker.facts)
            enabled, thorough = enabled | firsts[0], thorough | firsts[1]
        if self.names_a_tool:  # The call was asked for, so only a made-up value may stop it.
            enabled, thorough = enabled & {"values", "claims"}, thorough & {"claims"}
        elif self.must_call:
            enabled, thorough = enabled - {"sources"}, thorough - {"sources"}
        judge = Judge(speaker.facts, await speaker.model.judgements(), state.judged)
        return Inquiry(view, speaker.protocol, judge, enabled, thorough)

    def _sourced(self, answer: Answer) -> Decision:
        unsupported = self.state.receipts(answer.text, from_nowhere=answer.from_nowhere)[1]
        if not unsupported:
            return answer
        self.state.sent_back = answer.text
        advice = say("unsupported", values=", ".join(unsupported[:10]))
        return Retry(advice=advice, said=answer.text, unsupported=True)

    def _view(self, speaker: Speaker, *, closing: bool = False) -> StepInput:
        state = self.state
        return StepInput(
            question=state.question,
            tools={name: tool.schema for name, tool in self.actor.tools.items()},
            model=speaker.facts,
            instructions=state.instructions,
            history=state.history,
            steps=tuple(state.steps),
            closing=closing,
            goal=state.goal if speaker is self.speaker else None,
            framed=state.framed,
            date_line=state.date_line,
            examples=self.examples,
            must_call=self.must_call,
        )

    def accept(self, decision: Decision, forced: Status | None = None) -> None:
        state = self.state
        after: list[events.Event] = []
        if isinstance(decision, Answer):
            status = decision.status if forced is None or self.only_answer else forced
            stopped = any(isinstance(step, Retry) and step.parameter for step in state.steps)
            state.waits_for_user = (stopped or decision.stuck) and is_question(decision.text)
            state.finish(decision.text, status, from_nowhere=decision.from_nowhere)
        elif isinstance(decision, Retry):
            state.steps.append(decision)
            after += [] if decision.fault else [events.Corrected(advice=decision.advice)]
        else:
            requests = [request.with_id() for request in decision.requests]
            # A caller that names a tool wants it called, whatever it gave before.
            before = [] if self.names_a_tool else state.acted
            repeated = guard.repeats(requests, before, self._view(self.speaker).tools)
            state.pending = decision.model_copy(update={"requests": tuple(requests)})
            state.skipped = [r.id for r, repeat in zip(requests, repeated, strict=True) if repeat]
            if not state.to_run:
                state.record([])
                after.append(events.Corrected(advice=say("repeat")))
            elif decision.thought:
                after.append(events.Thought(text=decision.thought))
        for event in (*state.show(state.reply.text if state.reply else ""), *after):
            self.relay.emit(event)


def _is_stuck(decision: Decision) -> bool:
    return isinstance(decision, Answer) and (decision.stuck or decision.status in _STUCK)
