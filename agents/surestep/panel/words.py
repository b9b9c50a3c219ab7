"""A panel's phrases, in the language of the question."""

from surestep.protocols import prompts
from surestep.text.formatting import is_chinese


def phrase(question: str, key: str, /, **values: object) -> str:
    return str(prompts.load("panel")["zh" if is_chinese(question) else "en"][key]).format(**values)


def worked_example(question: str) -> list[tuple[str, str]]:
    """An earlier turn for a summariser to copy the form of."""
    parts = {part: phrase(question, f"example_{part}") for part in ("question", "answers")}
    task = phrase(question, "summarise", **parts)
    return [("user", task), ("assistant", phrase(question, "example_summary"))]
