"""What can be told of a tool from its words. Only a harmless one may be picked for the model."""

from surestep.reasoning import prompts, relevance
from surestep.reasoning.schema import ToolSchema


def _first_word(text: str) -> str:
    return next(iter(relevance.spellings(text)), "").lower()


def is_arithmetic(tool: ToolSchema) -> bool:
    two_numbers = len(tool.required) == 2 and set(tool.required_types) <= {"number", "integer"}
    spoken = relevance.words(f"{tool.name} {tool.description}")
    return two_numbers and bool(spoken & relevance.words(prompts.load("language")["arithmetic"]))


def is_harmless(tool: ToolSchema) -> bool:
    verbs = prompts.load("language")["looking_up"].split()
    looks_up = any(
        _first_word(text).removesuffix("s") in verbs for text in (tool.name, tool.description)
    )
    return tool.read_only or looks_up or is_arithmetic(tool)


def may_pick(tool: ToolSchema, question: str) -> bool:
    """Whether it only looks something up, or the user's first word orders what it does."""
    ordered = _first_word(question.lower().removeprefix("please")) == _first_word(tool.name) != ""
    return ordered or is_harmless(tool)
