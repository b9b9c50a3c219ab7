"""A panel's phrases, in the language of the question."""

from surestep.core.text import is_chinese
from surestep.reasoning import prompts


def phrase(question: str, key: str, /, **values: object) -> str:
    return str(prompts.load("panel")["zh" if is_chinese(question) else "en"][key]).format(**values)
