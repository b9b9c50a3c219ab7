"""What the checks see of a turn: whole results, the date and the instructions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pydantic import Field

from surestep.checks.effects import known_effect
from surestep.checks.judge import Judge
from surestep.checks.options import Profile
from surestep.language import relevance
from surestep.language.clauses import is_question
from surestep.language.sentences import Language
from surestep.protocols.base import StepProtocol
from surestep.protocols.guided import Guided
from surestep.protocols.steps import Exchange, Retry, StepInput
from surestep.schemas.tool_schema import ToolSchema
from surestep.sources.origins import Known, Origin
from surestep.sources.values import with_clock_times
from surestep.text.formatting import as_text
from surestep.types import Change, Record, Request, changes_in

_QUESTIONS_BACK = 2


class Brief(Record):
    """What a calling agent knows of its task."""

    doubts: dict[str, str] = Field(default_factory=dict)
    """Each value that the user did not give, and why it is in doubt."""
    made: tuple[str, ...] = ()
    """A digest of each write so far in the caller's turn."""
    condition: bool = False
    always: bool = False


@dataclass(frozen=True)
class Proposal:
    """One call of a step."""

    request: Request
    tool: ToolSchema
    writes: bool
    origins: Sequence[Origin]
    beside: Sequence[Request]
    """The step's other calls."""


@dataclass(frozen=True)
class Facts:
    view: StepInput
    shown: StepInput
    """The same as the model is shown it, cut to fit."""
    today: date
    protocol: StepProtocol
    judge: Judge
    profile: Profile
    checks: Mapping[str, bool]
    """Those that are on, and whether each runs in full."""
    confirming: Mapping[str, str]
    """`confirm_writes`, by tool."""
    brief: Brief

    @cached_property
    def language(self) -> Language:
        return self.view.language

    @property
    def guided(self) -> Guided | None:
        """The protocol, if a question can be put within its prompt, which a server has read."""
        return self.protocol if isinstance(self.protocol, Guided) else None

    def tools_that(self, *, write: bool) -> list[str]:
        """Of those that are shown. One that is not known to read counts as a write."""
        tools = self.view.tools.items()
        return [name for name, t in tools if (known_effect(t, self.judge) != "no") == write]

    @property
    def changes(self) -> list[Change]:
        return changes_in(self.view.calls)

    @cached_property
    def _open(self) -> list[Exchange]:
        """The earlier turns that ended in a question which this message may be answering."""
        found: list[Exchange] = []
        for past in reversed(self.view.history[-_QUESTIONS_BACK:]):
            wrote = any(change.outcome != "failed" for change in changes_in(past.calls))
            if past.waiting or wrote or not is_question(past.answer):
                break
            found.insert(0, past)
        return found

    @property
    def follows_an_order(self) -> bool:
        last = self.view.history[-1] if self.view.history else None
        return bool(last and last.ordered and (self._open or last.waiting))

    @cached_property
    def known(self) -> Known:
        view, before = self.view, len(self.view.history) - len(self._open)
        return Known(
            request=with_clock_times("\n".join([*(p.question for p in self._open), view.question])),
            calls=[*(call for past in self._open for call in past.calls), *view.calls],
            earlier=view.history[:before],
            # A workflow's state and a memory's blocks are the program's own words too.
            instructions=f"{view.instructions}\n{view.framed.partition(view.question)[0]}",
            today=self.today,
            wary=self.profile.wary,
        )

    @property
    def request(self) -> str:
        """The message, after the earlier ones if it is the reply to a question about them."""
        return self.known.request

    def unspent(self, calls: Sequence[Request]) -> frozenset[str]:
        """The words of the request that these calls are not about."""
        found = relevance.words(self.request)
        for call in calls:
            if tool := self.view.all_tools.get(call.tool):
                found -= relevance.vocabulary(tool)
            found -= relevance.words(as_text(call.args))
        return found

    def untried(self) -> list[str]:
        """The tools that read and have not been called."""
        tried = {call.tool for call in self.view.calls}
        return [name for name in self.tools_that(write=False) if name not in tried]

    @property
    def faults(self) -> list[str]:
        """What this turn's steps have been sent back for."""
        return [step.fault for step in self.view.steps if isinstance(step, Retry) and step.fault]
