"""One question's way through a panel, as a LlamaIndex workflow."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from llama_index.core import workflow
from llama_index.core.workflow import Context, StartEvent, StopEvent, step

from surestep import events
from surestep.agent.base import Agent, Chat
from surestep.agent.endings import last_resort
from surestep.agent.event_stream import EventStream
from surestep.agent.journal import StepPath
from surestep.agent.scope import Scope
from surestep.consent.replies import Consent
from surestep.errors import SurestepError, cause_of
from surestep.events import Event
from surestep.language.detection import language_of
from surestep.panel import agreement
from surestep.panel.anonymous import Masks
from surestep.panel.clocks import Clocks
from surestep.panel.members import MOST_MEMBERS, SUMMARISER, Member
from surestep.panel.result import PanelResult
from surestep.protocols.steps import Waiting
from surestep.text.tokens import estimate_tokens
from surestep.types import Call, MemberAnswer, Reply, Usage, changes_in, usage_of

_USUAL_ROOM = 6000
_BRIEF = 120


@dataclass(frozen=True)
class Rules:
    members: Sequence[Member]
    rounds: int
    timeout: float
    summarisers: Callable[[Sequence[str]], Iterable[Agent]]


class Again(workflow.Event):
    pass


class AskMember(workflow.Event):
    member: str


class RoundOver(workflow.Event):
    pass


class PanelWorkflow(workflow.Workflow):
    def __init__(
        self,
        panel: Rules,
        question: str,
        chats: Mapping[str, Chat],
        missed: Mapping[str, str],
        scope: Scope,
        stream: EventStream,
        settling: tuple[Waiting, Consent] | None = None,
    ) -> None:
        """`settling` is what the members have held for this question, and the user's reply."""
        super().__init__(timeout=None)
        self._panel, self._question, self._chats = panel, question, chats
        self._missed, self._scope, self._stream, self._emit = missed, scope, stream, stream.emit
        self._agents = {member.name: member.agent for member in panel.members if member.agent}
        self._answers = {m.name: MemberAnswer(name=m.name, error=m.error) for m in panel.members}
        self._consents: dict[str, Consent] = {}
        for name, turn in settling[0].inner.items() if settling else ():
            self._answers[name] = MemberAnswer(name=name, text=turn.answer, calls=turn.calls)
            self._consents |= {name: settling[1]} if settling and turn.waiting else {}
        self._masks = Masks([], question)
        self._waiting: set[str] = set()
        self._summary: MemberAnswer | None = None
        self._summarising = Usage()
        self._round = 0
        self._clocks = Clocks()
        self._started = time.monotonic()

    @property
    def _said(self) -> dict[str, str]:
        return {name: answer.text for name, answer in self._answers.items() if answer.text}

    def result(self) -> PanelResult:
        """What has arrived so far."""
        answers = [
            a if a.text or a.error else a.model_copy(update={"error": "stopped before it answered"})
            for a in self._answers.values()
        ]
        usage = sum((answer.usage for answer in answers), self._summarising)
        usage = usage.model_copy(update={"seconds": time.monotonic() - self._started})
        return PanelResult.of(self._question, answers, self._summary, max(self._round, 1), usage)

    @step
    async def supervise(self, ctx: Context, ev: StartEvent | Again) -> AskMember | None:
        self._round, self._summary = self._round + 1, None
        # Each member reads the answers as they stood when the round began.
        self._masks = Masks(list(self._answers.values()), self._question)
        names = [name for name, answer in self._answers.items() if not answer.error]
        names = [name for name in names if name in self._consents] or names
        self._waiting = set(names)
        self._emit(events.RoundStarted(round=self._round, members=tuple(names)))
        for answer in self._answers.values():
            if answer.error and self._round == 1:
                self._emit(events.MemberFinished(answer=answer))
        for name in names:
            ctx.send_event(AskMember(member=name))
        return None

    @step(num_workers=MOST_MEMBERS)
    async def answer(self, ev: AskMember) -> RoundOver | None:
        name, task, cap = ev.member, self._question, None
        if name in self._consents:
            task = self._consents[name].word
        elif self._round > 1:
            room, small = await self._capacity(self._agents[name])
            key, cap = ("reconsider_plainly", _BRIEF) if small else ("reconsider", None)
            task = language_of(task).say(
                f"panel.{key}", question=task, answers=self._masks.quoted(room, without=name)
            )
        elif name in self._missed:
            task = language_of(task).say("panel.missed", question=task, earlier=self._missed[name])
        now = await self._ask(name, self._chats[name], task, cap)
        self._answers[name] = now if self._round == 1 else self._revised(now)
        self._emit(events.MemberFinished(answer=self._answers[name]))
        self._waiting.discard(name)
        return None if self._waiting else RoundOver()

    @step
    async def summarise(self, ev: RoundOver) -> Again | StopEvent:
        said = list(self._said.values())
        if len(said) < 2 or any(a.status == "waiting" for a in self._answers.values()):
            return StopEvent()
        able = sum(not answer.error for answer in self._answers.values())
        more = self._round < self._panel.rounds and able > 0 and not self._scope.expired
        if more and agreement.verdict(said, self._question) is False:
            return Again()
        self._summary = await self._summarise()
        return Again() if more and not self.result().agreed else StopEvent()

    async def _summarise(self) -> MemberAnswer:
        working = [name for name, answer in self._answers.items() if not answer.error]
        question, masks = self._question, Masks(list(self._answers.values()), self._question)
        summary = MemberAnswer(name=SUMMARISER, error="no model is at hand. Name a summarizer.")
        for agent in self._panel.summarisers(working):
            room, small = await self._capacity(agent)
            task = language_of(question).say(
                "panel.summarise", question=question, answers=masks.quoted(room)
            )
            chat = agent.conversation(_worked_example(question) if small else ())
            cap = _BRIEF // 2 * len(self._said) if small else None
            summary = await self._ask(SUMMARISER, chat, task, cap)
            self._summarising += summary.usage
            self._emit(events.MemberFinished(answer=summary, summariser=True))
            if not summary.error:
                break
        return summary

    async def _capacity(self, agent: Agent) -> tuple[int, bool]:
        """How many tokens of others' answers an agent can be shown, and whether it is small."""
        try:
            facts = await agent.own_model.facts() if agent.own_model else None
        except SurestepError:
            facts = None  # Asking it will fail in the same way, and be reported.
        room = (facts.context_window - facts.max_output) // 2 if facts else _USUAL_ROOM
        return room - estimate_tokens(self._question), bool(facts and facts.small)

    def _revised(self, now: MemberAnswer) -> MemberAnswer:
        before = self._answers[now.name]
        totals = {"usage": before.usage + now.usage, "calls": before.calls + now.calls}
        if now.error:
            return before.model_copy(update=totals | {"error": now.error})
        earlier, (text, says_so) = [*before.earlier, before.text], agreement.own_report(now.text)
        firsts = [[*a.earlier, a.text][0] for a in self._answers.values() if a.text]
        if says_so is None:
            changed = agreement.has_changed(earlier[0], text, firsts, self._question)
        else:
            same = agreement.compare(earlier[0], text, self._question, surely=True)
            changed = says_so or before.changed if same is None else not same
        history = {"text": text, "earlier": earlier, "changed": changed}
        return now.model_copy(update=totals | history)

    async def _ask(self, name: str, chat: Chat, task: str, cap: int | None) -> MemberAnswer:
        path = self._scope.path.child(f"member {name}", task)
        return await path.run_group(MemberAnswer, lambda: self._hear(name, chat, task, cap, path))

    async def _hear(
        self, name: str, chat: Chat, task: str, cap: int | None, path: StepPath
    ) -> MemberAnswer:
        """Never raises, except to cancel: one member's failure must not end the others' work."""
        started, limit = time.monotonic(), self._panel.timeout
        scope = Scope(
            parent=self._scope,
            longest_reply=cap,
            instructions=self._scope.instructions,
            path=path,
            consent=self._consents.pop(name, None),
            trace=self._stream.trace.nested(name, name),
        )
        log: list[Event] = []
        self._clocks.start(name)

        async def follow() -> Reply:
            async with aclosing(chat.astream(task, within=scope)) as happening:
                async for event in happening:
                    self._clocks.add(name, event)
                    self._emit(events.Nested(under=name, agent=name, event=event))
                    log.append(event)
                    if isinstance(event, events.TurnFinished):
                        reply = event.reply
            return reply

        turn = asyncio.ensure_future(follow())
        try:
            while not turn.done() and (left := limit - self._clocks.spent(name)) > 0:
                await asyncio.wait([turn], timeout=min(max(left, 0.05), 3600))
            if not turn.done():
                error = f"timed out after {limit:g} s. Raise the panel's timeout."
            elif (reply := turn.result()).status == "out_of_time":
                error = "its deadline passed before it answered."
            elif reply.text == last_resort(language_of(task), reply.calls):
                error = f"it reached no answer ({reply.status.replace('_', ' ')})."
            else:
                details = {"status": reply.status, "calls": reply.calls, "usage": reply.usage}
                return MemberAnswer.model_validate({"name": name, "text": reply.text} | details)
        except Exception as raised:
            error = cause_of(raised)
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
            self._clocks.leave(name)
        calls = [event.call for event in log if isinstance(event, events.ToolFinished)]
        changes = events.Changes()
        for event in log:
            changes.add(event)
        cut_off = [change for change in changes.so_far if change not in changes_in(calls)]
        calls += [
            Call(tool=c.tool, args=c.args, id=c.id, error=error, changes=(c,)) for c in cut_off
        ]
        completions = [event.completion for event in log if isinstance(event, events.ModelReplied)]
        usage = usage_of(completions, time.monotonic() - started)
        return MemberAnswer(name=name, error=error, calls=calls, usage=usage)


def _worked_example(question: str) -> list[tuple[str, str]]:
    """An earlier turn for a summariser to copy the form of."""
    say = language_of(question).say
    parts = {part: say(f"panel.example_{part}") for part in ("question", "answers")}
    return [("user", say("panel.summarise", **parts)), ("assistant", say("panel.example_summary"))]
