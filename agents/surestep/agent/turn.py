"""One turn's decisions: ask the model for steps until it calls tools or answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

from pydantic import BaseModel

from surestep import events
from surestep.agent import own_tools, settling
from surestep.agent.acting import Actor
from surestep.agent.dialogue import Speaker, talk
from surestep.agent.typed_output import typed_output
from surestep.checks.facts import Facts
from surestep.checks.judge import Judge
from surestep.checks.options import Choice, ProfileChoice, chosen, profile_for
from surestep.checks.review import Checking, Reviewed
from surestep.checks.step import checked_step
from surestep.consent import preview
from surestep.consent.replies import Consent, nothing_held
from surestep.errors import ModelError, SurestepError
from surestep.models.base import Model
from surestep.protocols import budget, ending, guard
from surestep.protocols.choosing import choose_protocol
from surestep.protocols.prompts import say
from surestep.protocols.steps import Answer, Calls, Decision, Example, Retry, StepInput, Waiting
from surestep.sources import working
from surestep.text.formatting import one_line
from surestep.tools.options import Confirming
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
    profile: ProfileChoice
    confirm_writes: Confirming
    strict: bool
    max_tools: int | None
    examples: tuple[Example, ...] = ()
    must_call: tuple[str, ...] = ()
    """The tools of which the next step has to call one, if its caller demands that."""
    only_answer: bool = False
    """Its caller allows no further call."""

    def __post_init__(self) -> None:
        self.state, self.scope, self.relay = self.actor.state, self.actor.scope, self.actor.relay

    @property
    def names_a_tool(self) -> bool:
        """Whether its caller demands a call to one particular tool."""
        return len(self.must_call) == 1

    def settle(self, waiting: Waiting, consent: Consent) -> None:
        """Act on the user's reply to what the turn has held."""
        state = self.state
        if not settling.take_up(state, waiting, consent, self._view(self.speaker).tools):
            if self.scope.parent and self.scope.parent.consent:
                raise nothing_held()
            state.steps, state.said, state.is_stale = [], "", True
            self.accept(Answer(text=state.language.say("settled")))
            return
        if consent.always:
            self.actor.lasting.trusted |= {r.tool for r in state.to_run if r.id in state.writes}
        reason = f"the user said {consent.word} to {', '.join(h.tool for h in waiting.held)}"
        self.relay.emit(events.Checked(check="asked", passed=True, reason=reason))
        if profile_for(self.profile, self.speaker.facts).wary:
            settling.keep_on_track(state, waiting, consent)

    async def advance(self) -> None:
        """Take steps until there are calls that may run, or a reply."""
        while not self.state.reply:
            await self.decide()
            if self.state.pending:
                await self.actor.prepare()
            if self.state.pending:
                return

    async def decide(self) -> None:
        """Take steps until there are calls that have passed the checks, or a reply."""
        state = self.state
        while not (state.reply or state.pending):
            if self.end_by_asking():
                return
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

    def end_by_asking(self) -> bool:
        """End the turn if it has to wait for the user, and tell whether it had to."""
        if answer := settling.fixed_ending(self.state):
            self.state.asks = bool(self.state.dropped)
            self.accept(answer)
        return answer is not None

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
        if self.state.asks:  # Any object would tell of a job that has not been done.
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
        reviewed: Reviewed | None = None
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
                reviewed, ordered = await self._step(model, closing=closing)
                decision = reviewed.decision
            except SurestepError as error:
                if not (second or (forced and state.calls) or state.sent_back):
                    raise
                self.relay.emit(events.Notice(text=str(error)))
                decision = decision if second else self._salvage()
                continue
            state.ordered = ordered
            if second:
                state.fallback, ending_as = model.name, forced if closing else None
                break

        if decision is None or (ending_as and not isinstance(decision, Answer)):
            decision = self._salvage()
        elif isinstance(decision, Answer) and self.strict and not (ending_as or state.sent_back):
            decision = self._sourced(decision)
        if isinstance(decision, Retry) and (decision.fault or decision.unsupported):
            self.scope.spend(-1)
        reviewed = reviewed if reviewed and reviewed.decision is decision else None
        state.asks = bool(reviewed and reviewed.asks)
        self.accept(decision, ending_as, reviewed)

    async def _talk(self, speaker: Speaker, dialogue: Checking[T]) -> T:
        return await talk(dialogue, speaker, self.state, self.scope, self.relay)

    async def _step(self, model: Model, *, closing: bool) -> tuple[Reviewed, bool | None]:
        speaker = self.speaker
        if model is not speaker.model:
            facts = await model.facts()
            speaker = Speaker(model, facts, choose_protocol("auto", facts))
        return await self._talk(speaker, checked_step(await self.facts(speaker, closing=closing)))

    async def facts(self, speaker: Speaker, *, closing: bool = False) -> Facts:
        """The next step, as that model and the checks see it."""
        state, profile = self.state, profile_for(self.profile, speaker.facts)
        names = [*self.must_call] if self.names_a_tool else state.shown or []
        view = showing(self._view(speaker, closing=closing), names)
        view = own_tools.offering(view, self._view(speaker))
        shown = budget.fit(view, speaker.protocol.render)
        if (forgotten := len(state.history) - len(shown.history)) > state.forgotten:
            state.forgotten = forgotten
            self.relay.emit(events.Notice(text=ending.forgetting(forgotten)))
        checks = chosen(self.checks, speaker.facts, profile)
        confirming = {name: self._confirming(name) for name in view.all_tools}
        if self.names_a_tool:  # The call was asked for, so only a made-up value may stop it.
            checks = {name: checks[name] for name in checks.keys() & {"values", "claims"}}
            confirming = {n: "never" if c == "doubtful" else c for n, c in confirming.items()}
        elif self.must_call:
            checks.pop("sources", None)
        judge = await self.judge(speaker)
        return Facts(
            view,
            shown,
            state.day,
            speaker.protocol,
            judge,
            profile,
            checks,
            confirming,
            self.scope.brief,
        )

    async def judge(self, speaker: Speaker) -> Judge:
        calibrated = profile_for(self.profile, speaker.facts).calibrated
        return Judge(speaker.facts, calibrated, await speaker.model.judgements(), self.state.judged)

    def _confirming(self, name: str) -> Confirming:
        if name in self.actor.lasting.trusted or name not in self.actor.tools:
            return "never"
        own = "always" if self.scope.brief.always else self.confirm_writes
        return self.actor.tools[name].options.confirm_writes or own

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
            instructions=state.briefing,
            history=tuple(map(working.removed, state.history)),
            steps=tuple(state.steps),
            closing=closing,
            ordered=state.ordered if speaker is self.speaker else None,
            framed=state.framed,
            date_line=state.date_line,
            examples=self.examples,
            must_call=self.must_call,
        )

    def accept(
        self, decision: Decision, forced: Status | None = None, reviewed: Reviewed | None = None
    ) -> None:
        state = self.state
        after: list[events.Event] = []
        if isinstance(decision, Answer):
            status = decision.status if forced is None or self.only_answer else forced
            # An agent that has called this one shows the working itself.
            is_shown = not (self.speaker.facts.scripted or self.scope.is_called)
            state.finish(
                decision.text, status, from_nowhere=decision.from_nowhere, with_working=is_shown
            )
        elif isinstance(decision, Retry):
            state.steps.append(decision)
            after += [] if decision.fault else [events.Corrected(advice=decision.advice)]
        else:
            self._plan(decision, reviewed or Reviewed(decision))
            if not state.asked:
                state.record()
                after.append(events.Corrected(advice=say("repeat")))
            elif decision.thought:
                after.append(events.Thought(text=decision.thought))
        for event in (*state.show(state.reply.text if state.reply else ""), *after):
            self.relay.emit(event)

    def _plan(self, calls: Calls, reviewed: Reviewed) -> None:
        """Make them the pending step, with what the checks have found of each."""
        state, requests = self.state, _with_ids(calls.requests)
        state.pending = calls.model_copy(update={"requests": tuple(requests)})
        state.writes = {requests[at].id: assumed for at, assumed in reviewed.writes.items()}
        state.briefs = {requests[at].id: brief for at, brief in reviewed.briefs.items()}
        for at, (call, holds) in reviewed.doubts.items():
            own = replace(call, request=requests[at])
            state.held[own.request.id] = preview.held(own, holds, state.question, state.language)
        # A caller that names a tool wants it called, whatever it gave before.
        before = [] if self.names_a_tool else state.acted
        repeats = guard.repeats(
            requests, before, {**own_tools.SCHEMAS, **self._view(self.speaker).tools}
        )
        repeated = (request.id for request in compress(requests, repeats))
        state.skipped = [key for key in repeated if key not in state.held]


def _is_stuck(decision: Decision) -> bool:
    return isinstance(decision, Answer) and (decision.stuck or decision.status in _STUCK)


def _with_ids(requests: Sequence[Request]) -> list[Request]:
    """A call is held, run and recorded by its id, so no two of a step may share one."""
    is_each_own = len({request.id for request in requests}) == len(requests)
    return [(r if is_each_own else Request(tool=r.tool, args=r.args)).with_id() for r in requests]
