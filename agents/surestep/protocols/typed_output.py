"""A last step that turns the answer into an instance of the caller's class."""

from collections.abc import Generator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from surestep.errors import ModelError
from surestep.protocols import budget
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.protocols.literals import Scanner, UnreadableError
from surestep.protocols.prompts import say
from surestep.protocols.steps import StepInput
from surestep.protocols.tool_schema import for_grammar, simplify
from surestep.text.formatting import call_text, one_line, to_json
from surestep.types import Completion, Prompt

M = TypeVar("M", bound=BaseModel)
_TRIES = 3


def typed_output(view: StepInput, answer: str, kind: type[M]) -> Generator[Ask, Completion, M]:
    schema = simplify(kind.model_json_schema())
    results = "".join(f"{call_text(c.tool, c.args)} -> {c.observation}\n" for c in view.calls)
    results = budget.cut_to(results, budget.result_allowance(view.model))
    messages = [
        system(view.instructions, say("typed", schema=to_json(schema))),
        user(say("typed_from", question=view.question, results=results, answer=answer)),
    ]
    grammar = for_grammar(schema) if view.model.schemas else None
    for _ in range(_TRIES):
        text = (yield Ask(Prompt(messages=tuple(messages), json_schema=grammar))).text
        try:
            written = unwrap(text)[1]
            return kind.model_validate(Scanner(written, max(written.find("{"), 0)).value())
        except UnreadableError as error:
            problem = f"it is not JSON ({error})"
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            problem = one_line("; ".join(faults), 400)
        messages += [assistant(text or "…"), user(say("typed_wrong", problem=problem))]
    raise ModelError(
        f"{view.model.name} gave no valid {kind.__name__} in {_TRIES} tries: {problem}.\n"
        "Describe its fields, make them optional, or use a stronger model. "
        f'Its answer was: "{one_line(answer)}"'
    )
