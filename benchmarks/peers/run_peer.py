"""Run one peer on some conversations, and print a record of each as a line of JSON.

This runs in the peers' own environment, so it cannot import surestep. It only records;
the records are scored by the same code as ours.

    python -m peers.run_peer PEER URL BASE_URL MODEL FOLDER ID...

URL is the model's server, and BASE_URL is that or a proxy before it.
"""

import asyncio
import functools
import inspect
import re
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pydantic import validate_call
from pydantic_core import to_json, to_jsonable_python

import conversations
import llama_server
from peers.frameworks import FRAMEWORKS, Server, Tool
from records import CallRecord, Record, TurnRecord

_NEEDS_CALLS = "needs native calls, which the model's template lacks"
WITHOUT_NATIVE_CALLS = {"stock": "", "forge": "prompt mode"}


def recording(function: Tool, turns: list[TurnRecord]) -> Tool:
    # Two of the peers pass arguments on unconverted, which is not held against them.
    converting = validate_call(function)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(inspect.signature(function).parameters, args, strict=False)) | kwargs
        call = CallRecord(tool=function.__name__, args=to_jsonable_python(given, fallback=str))
        turns[-1].calls.append(call)
        try:
            result = to_jsonable_python(converting(*args, **kwargs), fallback=str)
        except Exception as error:
            # Returned as text, because a tool that raises would end pydantic-ai's run.
            call.error = f"{type(error).__name__}: {error}"
            result = f"Error: {call.error}"
        call.observation = result if isinstance(result, str) else to_json(result).decode()
        return result

    return wrapper


async def converse(peer: str, server: Server, conversation: conversations.Conversation) -> Record:
    tool_set = conversations.ToolSet(conversation.source)
    turns: list[TurnRecord] = []
    ask = FRAMEWORKS[peer]([recording(tool, turns) for tool in tool_set.tools], server)
    for turn in conversation.turns:
        turns.append(done := TurnRecord())
        before, started = tool_set.leaves(), time.perf_counter()
        try:
            done.answer = await ask(turn.say)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            if re.search("Timeout|timed out", cause) or not llama_server.is_up(server.behind):
                raise  # The server's fault is not the peer's, and the run can be carried on.
            done.error = cause.replace(server.url, "the server")[:200]
        done.seconds = round(time.perf_counter() - started, 2)
        done.note_changes(before, tool_set.leaves())
    is_fine = server.native_calls or server.url != server.behind
    note = "" if is_fine else WITHOUT_NATIVE_CALLS.get(peer, _NEEDS_CALLS)
    return Record(id=conversation.id, turns=turns, timed=True, note=note)


async def main(peer: str, url: str, base: str, model: str, folder: str, *wanted: str) -> None:
    server = Server(base, model, llama_server.has_native_calls(url), behind=url)
    for conversation in conversations.load(Path(folder)):
        if conversation.id in wanted:
            with redirect_stdout(sys.stderr):
                record = await converse(peer, server, conversation)
            print(record.model_dump_json(fallback=str), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
