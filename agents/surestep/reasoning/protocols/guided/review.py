"""Judging a weak model's draft of a step."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from surestep.core.reply import Request
from surestep.reasoning import grounding, guard
from surestep.reasoning.arguments import WrongCallError, check_call, find_tool, same_name
from surestep.reasoning.protocols.guided import effects, need, steering, sums
from surestep.reasoning.protocols.guided.prompt import THOUGHT, phrase
from surestep.reasoning.protocols.guided.steering import Redo
from surestep.reasoning.reading import Written
from surestep.reasoning.schema import ToolSchema
from surestep.reasoning.steps import Answer, Calls, Retry, View
from surestep.reasoning.values import WrittenCall


@dataclass(frozen=True)
class Techniques:
    """Each has a switch, so that the benchmark can measure what it is worth."""

    need: bool = True
    """Drop a call that the question does not need."""
    grounding: bool = True
    """Refuse numbers and codes that come from neither the user nor a tool."""
    steering: bool = True
    """Point the model to a tool, an argument or a step that its draft passes over."""


@dataclass(frozen=True)
class Draft:
    found: Written | Answer | Retry
    thought: str
    odds: need.Odds
    own: bool
    """Whether the model wrote it unprompted, and not from a `Redo`."""


@dataclass(frozen=True)
class Enough:
    """No further call should be made."""


@dataclass(frozen=True)
class Review:
    view: View
    use: Techniques

    def judge(self, draft: Draft) -> Calls | Redo | Enough:
        written = draft.found.calls if isinstance(draft.found, Written) else []
        verdicts = [self._seeing(call)._call(call, draft) for call in _innermost(written)]
        if requests := tuple(v for v in verdicts if isinstance(v, Request)):
            return Calls(requests=requests, thought=draft.thought)
        redo = next((v for v in verdicts if isinstance(v, Redo)), None)
        return redo or self._too_soon(draft) or Enough()

    def _seeing(self, call: WrittenCall) -> "Review":
        """A call to a tool that was left out of the prompt is judged like any other."""
        if not (tool := find_tool(call.name, self.view.hidden)):
            return self
        return replace(self, view=replace(self.view, tools={**self.view.tools, tool.name: tool}))

    def _too_soon(self, draft: Draft) -> Redo | None:
        view, thought = self.view, draft.thought
        if not (self.use.steering and view.model.continues):
            return None
        if view.calls:
            answer = draft.found.text if isinstance(draft.found, Answer) else ""
            return None if view.calls[-1].error else steering.go_on(view, thought, answer)
        tool = None if isinstance(draft.found, Written) else steering.named_tool(view, thought)
        if tool and draft.odds and need.wants_a_tool(view, tool, thought, draft.odds):
            return steering.calling(thought, tool)
        return None

    def _call(self, call: WrittenCall, draft: Draft) -> Request | Redo | Enough:
        view, thought = self.view, draft.thought
        chosen = find_tool(call.name, view.tools)
        tool = chosen or steering.meant_tool(view, call, thought)
        if tool is None:
            return Enough()
        if draft.own and not view.calls:
            if self.use.steering:
                tool = steering.better_tool(view, tool, thought, draft.odds) or tool
            if self.use.need and not need.wants_a_tool(view, tool, thought, draft.odds):
                return Enough()
        if tool is not chosen:
            return steering.calling(thought, tool)
        try:
            request = check_call(call, view.tools)
        except WrongCallError:
            return self._wrong_arguments(call, tool, thought)

        if self.use.steering and draft.own and (redo := steering.code_as_word(view, request)):
            return redo
        if self.use.grounding:
            grounded = self._grounded(request, tool)
            if isinstance(grounded, Redo):
                return grounded
            request = grounded
        if view.calls and self.use.need and not self._adds_something(request, draft):
            return Enough()
        if self.use.steering and not view.calls:
            return steering.forgotten_option(view, request, thought) or request
        return request

    def _adds_something(self, request: Request, draft: Draft) -> bool:
        view = self.view
        if view.calls[-1].error or view.tools[request.tool].repeatable:
            return True
        if draft.own and not draft.odds:
            return True  # With no probabilities to weigh, the model is taken at its word.
        again = any((call.tool, call.args) == (request.tool, request.args) for call in view.calls)
        if again and not guard.repeats([request], view.acted, view.tools)[0]:
            # It may be reading again what a later call has changed.
            return need.going_on(draft.odds) >= need.SURE
        return not again and (
            bool(sums.next_operation(view)) or need.wants_more(view, request, draft.odds)
        )

    def _wrong_arguments(self, call: WrittenCall, tool: ToolSchema, thought: str) -> Redo | Enough:
        written = call.arguments.named
        made = (done.args for done in self.view.calls if done.tool == tool.name)
        if any(args and args.items() <= written.items() for args in made):
            return Enough()  # An earlier call again, with an argument that the tool does not have.
        lacking = [name for name in tool.required if written and not same_name(name, written)]
        if self.use.steering and (redo := steering.supplier(self.view, lacking, tool.name)):
            return redo
        return steering.by_schema(thought, tool)

    def _grounded(self, request: Request, tool: ToolSchema) -> Request | Redo:
        """The call without options that were made up, if all that it must have has a source."""
        view = self.view
        invented = grounding.invented(request, tool, view)
        # Falling back on a default could do harm when the user did give some number.
        given = grounding.numbers(view.question) or grounding.spelt_numbers(view.question)
        careful = given and not effects.is_harmless(tool)
        needed = [name for name in invented if careful or name in tool.required]
        doubtful = needed + grounding.words_for_codes(request, tool, view)
        if self.use.steering and (redo := steering.supplier(view, doubtful, tool.name)):
            return redo
        if needed:
            start = phrase("still_need" if view.calls else "need")
            return Redo(f"{THOUGHT} {start}", missing=needed[0])
        args = {name: value for name, value in request.args.items() if name not in invented}
        return request.model_copy(update={"args": args})


def _innermost(calls: Iterable[WrittenCall]) -> list[WrittenCall]:
    """In `f(1, g(2))` only `g` can run yet."""
    found = []
    for call in calls:
        values = [*call.arguments.positional, *call.arguments.named.values()]
        found += _innermost(v for v in values if isinstance(v, WrittenCall)) or [call]
    return found
