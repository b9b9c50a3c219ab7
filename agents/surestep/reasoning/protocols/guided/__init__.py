"""ReAct for weak models: worked examples, a reply that is started for them, and checked drafts."""

from collections.abc import Generator
from dataclasses import dataclass, field

from surestep.core.prompt import Completion, Prompt
from surestep.core.reply import Status
from surestep.core.text import is_chinese
from surestep.reasoning import prompts
from surestep.reasoning.labels import LINE_LABEL, unwrap
from surestep.reasoning.protocols.base import Ask, Dialogue, Protocol, noting_truncation
from surestep.reasoning.protocols.guided import need, prompt, steering
from surestep.reasoning.protocols.guided.prompt import THOUGHT, answer_lead, phrase
from surestep.reasoning.protocols.guided.review import Draft, Review, Techniques
from surestep.reasoning.protocols.guided.steering import Redo
from surestep.reasoning.protocols.react import React
from surestep.reasoning.reading import answer_so_far, read_written
from surestep.reasoning.steps import Answer, Calls, Retry, View

_DRAFTS = 4
_DRAFT_TOKENS = 256
_STOP = ("\nObservation:", "\nThought:", "\nQuestion:")


@dataclass(frozen=True)
class Guided(Protocol):
    use: Techniques = field(default_factory=Techniques)
    name = "guided"

    def render(self, view: View) -> Prompt:
        return self._prompt(view, Redo(THOUGHT)) if view.tools else React().render(view)

    def step(self, view: View) -> Dialogue:
        if not view.tools:
            return (yield from React().step(view))
        if view.closing or (view.acted and not view.acted[-1].ran):
            return (yield from self._answer(view, answer_lead(view), "looped"))
        if view.steps and isinstance(last := view.steps[-1], Retry) and last.unsupported:
            return (yield from self._answer(view, prompt.recital_lead(view), "answered"))
        if self.use.need and need.is_pleasantry(view.question):
            return (yield from self._answer(view, answer_lead(view, phrase("greet")), "answered"))

        start = (steering.opening(view) if self.use.steering else None) or Redo(THOUGHT)
        tried: list[Redo] = []
        answer: tuple[Answer, str, Completion] | None = None
        while start not in tried and len(tried) < _DRAFTS:
            tried.append(start)
            text, completion = yield from self._write(view, start)
            found = read_written(text, view.tools)
            thought = text.partition("\n")[0].removeprefix(THOUGHT).strip()
            if isinstance(found, Answer) and not answer:
                answer = (found, text, completion)
            draft = Draft(found, thought, completion.odds, own=start.lead == THOUGHT)
            verdict = Review(view, self.use).judge(draft)
            if isinstance(verdict, Calls):
                return verdict
            if not isinstance(verdict, Redo):
                break
            start = verdict

        if answer and not (answer[2].truncated and view.model.continues):
            return noting_truncation(answer[0], answer[2])
        missing = next((redo.missing for redo in (*tried, start) if redo.missing), "")
        if missing and not (answer or view.calls):
            key = "missing_zh" if is_chinese(view.question) else "missing"
            return Answer(text=phrase(key, parameter=missing.replace("_", " ")))
        # An answer that was longer than a draft may be is continued from where it stopped.
        lead = answer[1] if answer else answer_lead(view, thought)
        return (yield from self._answer(view, lead, "answered"))

    def _prompt(self, view: View, start: Redo) -> Prompt:
        messages = prompt.messages(view, start.lead)
        if not view.model.continues:
            return Prompt(messages=messages, stop=_STOP[:1])
        if "\nAnswer:" in start.lead:
            return Prompt(messages=messages, stop=(*_STOP, "\nAction:"))
        # Left to itself, the model would answer a Chinese question in English.
        pause = ("\nAnswer:",) if is_chinese(view.question) else ()
        decides_after = THOUGHT if view.calls else "Action:"
        return Prompt(
            messages=messages,
            stop=_STOP + pause,
            max_tokens=_DRAFT_TOKENS,
            json_schema=start.schema,
            odds_after=decides_after if start.lead == THOUGHT else None,
        )

    def _write(self, view: View, start: Redo) -> Generator[Ask, Completion, tuple[str, Completion]]:
        """Have the model go on from `start`, and give the whole step."""

        def whole(text: str) -> str:
            restarted = LINE_LABEL.match(unwrap(text)[1]) and not text.startswith("\n")
            return text if restarted or not view.model.continues else start.lead + text

        def preview(text: str) -> str:
            return answer_so_far(whole(text), wait_for_label=True)

        completion = yield Ask(self._prompt(view, start), preview)
        return whole(completion.text), completion

    def _answer(self, view: View, lead: str, status: Status) -> Dialogue:
        text, completion = yield from self._write(view, Redo(lead))
        found = read_written(text, view.tools)
        if not isinstance(found, Answer):
            return Retry(advice=prompts.say("no_step"))
        return noting_truncation(Answer(text=found.text, status=status), completion)
