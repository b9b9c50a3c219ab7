"""Tools that give recorded results, and run nothing."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from llama_index.core.tools import ToolMetadata, ToolOutput

from surestep.history.records import ToolRecord
from surestep.prompts import say
from surestep.text.formatting import plain
from surestep.tools.options import ToolOptions
from surestep.tools.wrapping import CheckedTool
from surestep.types import Call
from surestep_tools.common.schemas import model_from_schema


class StandIns:
    def __init__(self, calls: Sequence[Call] = ()) -> None:
        self._unused: list[Call] = []
        self._seen: list[Call] = []
        self.expect(calls)

    def expect(self, calls: Sequence[Call]) -> None:
        """Give these results, in order, before any from an earlier turn."""
        self._unused, self._seen = list(calls), [*reversed(calls), *self._seen]

    def tool(self, record: ToolRecord) -> CheckedTool:
        arguments = model_from_schema(record.parameters, nulls=True)
        metadata = ToolMetadata(record.description, record.name, arguments, record.return_direct)
        declared = record.read_only if record.read_only or record.writes else None
        options = ToolOptions(repeatable=record.repeatable, read_only=declared)
        return CheckedTool(partial(self._result, record), metadata, options, None)

    async def _result(self, record: ToolRecord, args: dict[str, Any]) -> ToolOutput:
        fields = record.parameters.get("properties", {}).items()
        defaults = {name: field["default"] for name, field in fields if "default" in field}

        def key(given: dict[str, Any]) -> str:
            return json.dumps(plain(defaults | given), sort_keys=True)

        own = [call for call in (*self._unused, *self._seen) if call.tool == record.name]
        exact = (call for call in own if key(call.args) == key(args))
        alike = (call for call in own if key(call.args).lower() == key(args).lower())
        if (call := next(exact, None) or next(alike, None)) is None:
            return ToolOutput(record.name, say("not_recorded"), raw_input=args, is_error=True)
        self._unused = [other for other in self._unused if other is not call]
        text = call.error or call.observation
        return ToolOutput(
            record.name, text, raw_input=args, raw_output=text, is_error=bool(call.error)
        )
