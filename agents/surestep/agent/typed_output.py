"""A last step that turns the answer into an instance of the caller's class."""

import re
from collections.abc import Generator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from surestep.agent import budget
from surestep.agent.endings import too_late
from surestep.agent.model_calls import converse
from surestep.agent.turn import Turn
from surestep.errors import ModelError
from surestep.language.clauses import is_question
from surestep.prompts import say
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.protocols.literals import Scanner, UnreadableError
from surestep.protocols.steps import StepInput
from surestep.schemas.simple_schema import simplify
from surestep.schemas.tool_schema import for_grammar
from surestep.sources import receipts
from surestep.sources.outcomes import found_nothing
from surestep.text.formatting import call_text, one_line, plain, to_json
from surestep.text.tokens import cut_to
from surestep.types import Completion, Prompt, Reply

M = TypeVar("M", bound=BaseModel)
_TRIES = 3


async def with_output(turn: Turn, reply: Reply, kind: type[BaseModel]) -> Reply:
    """The reply with its answer as an instance of `kind`, and a receipt for each field."""
    output = await output_of(turn, kind, reply.text)
    reply = turn.state.with_field_receipts(reply, output.model_dump(mode="json"))
    return reply.model_copy(update={"output": output, "usage": turn.state.usage})


async def output_of(turn: Turn, kind: type[M], answer: str) -> M:
    if turn.state.needs_a_value:  # Any object would tell of a job that has not been done.
        raise ModelError(
            f"there is no {kind.__name__}, as a change is waiting for the user: "
            f'"{one_line(answer)}"\nAsk again with the answer to that.'
        )
    try:
        return await converse(turn, _written(turn.view(), answer, kind))
    except TimeoutError:
        raise too_late(f"a {kind.__name__}") from None


def _written(view: StepInput, answer: str, kind: type[M]) -> Generator[Ask, Completion, M]:
    schema = simplify(kind.model_json_schema())
    results = "".join(f"{call_text(c.tool, c.args)} -> {c.observation}\n" for c in view.calls)
    results = cut_to(results, budget.result_allowance(view.model))
    messages = [
        system(view.instructions, say("typed", schema=to_json(schema)), view.date_line),
        user(say("typed_from", question=view.question, results=results, answer=answer)),
    ]
    grammar = for_grammar(schema) if view.model.schemas else None
    # After a question back, or searches that found nothing, no value can have been worked out.
    empty_handed = is_question(answer) or (bool(view.calls) and all(map(found_nothing, view.calls)))
    for tries in range(_TRIES):
        text = (yield Ask(Prompt(messages=tuple(messages), json_schema=grammar))).text
        try:
            written = unwrap(text)[1]
            start = re.search(r"[{\[]" if schema.get("type") == "array" else r"\{", written)
            data = plain(Scanner(written, start.start() if start else 0).value())
            output = kind.model_validate_json(to_json(data))  # A strict class takes dates only so.
            said = (f"{view.message}\n{answer}", view.calls, view.history, view.briefing)
            invented = receipts.check_fields(data, *said)[1]
            doubted = empty_handed or (bool(view.calls) and not tries)
            if not (invented and doubted) or view.model.scripted:
                return output
            problem = say("typed_invented", values=", ".join(invented[:5]))
        except UnreadableError as error:
            problem = f"it is not JSON ({error})"
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            problem = one_line("; ".join(faults), 400)
        except ValueError as error:
            problem = one_line(str(error), 400)
        messages += [assistant(text or "…"), user(say("typed_wrong", problem=problem))]
    raise ModelError(
        f"{view.model.name} gave no valid {kind.__name__} in {_TRIES} tries: {problem}.\n"
        "Describe its fields, make them optional, or use a stronger model. "
        f'Its answer was: "{one_line(answer)}"'
    )
