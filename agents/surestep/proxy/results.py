"""A tool's result as other frameworks write it into a message."""

import ast
import json
import re
from contextlib import suppress

from llama_index.core.tools import ToolOutput

from surestep.tools.results import as_output

# OpenAI's API has no field for a failure, so each framework wraps one in words of its own.
_FAILURES = (
    r"(.*)\n\nFix the errors and try again\.",  # pydantic-ai
    r"(?:Error: )?(.*)\n Please fix (?:your mistakes|the error and try again)\.",  # LangGraph
    r"An error occurred while running the tool\. Please try again\. Error: (.*)",  # OpenAI Agents
    r"(The tool call was denied\.|User rejected the tool call.*)",  # Their approvals.
    r"Error: (.*)",
)
_LONGEST_PARSED = 100_000


def output_of(tool: str, content: str) -> ToolOutput:
    for form in _FAILURES:
        if failure := re.fullmatch(form, content, re.DOTALL):
            return ToolOutput(tool, failure[1], raw_input={}, is_error=True)
    return as_output(tool, _data(content))


def _data(content: str) -> object:
    """The checks read records as JSON, and LlamaIndex sends them as Python writes them."""
    is_data = content.startswith(("[", "{")) or content in ("None", "True", "False")
    if is_data and len(content) <= _LONGEST_PARSED:
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return read(content)
    return content
