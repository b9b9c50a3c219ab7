"""How near a turn comes to reading its question and results once, and writing its own words once.

    make speed ARGS="--model granite"

It uses the timed records that `make accuracy` has left, and a llama-server for the rest.
"""

import argparse
import os
import statistics
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import httpx

import conversations
import folders
import llama_server
from parts import PARTS
from records import Log, TurnRecord
from running import Runner
from surestep import build_agent, events
from surestep.text.formatting import call_text
from surestep.types import Usage
from surestep_tools.demo import add, get_weather, multiply

_TURNS = 10
_FIVE_TOOLS = conversations.TUNING / "kennels.py"
_ORDER = "Cancel Pepper's stay."


def tokens(url: str, text: str) -> list[int]:
    answer = httpx.post(f"{url}/tokenize", json={"content": text}, trust_env=False)
    return answer.json()["tokens"]


def seconds_a_token(url: str) -> tuple[float, float]:
    """To read and to write, by the server's own clock, on a prompt that it has never seen."""
    prompt = " ".join(uuid.uuid4().hex for _ in range(8))
    body = {"prompt": prompt, "n_predict": 48, "ignore_eos": True, "cache_prompt": False}
    done = httpx.post(f"{url}/completion", json=body, timeout=600, trust_env=False).json()
    return tuple(done["timings"][f"{kind}_per_token_ms"] / 1000 for kind in ("prompt", "predicted"))


def warm_turns(results: Path) -> Iterator[tuple[str, TurnRecord]]:
    """All but the first turn on each tool set, which has to read the tools."""
    records, seen = Log(results / "unread.jsonl").records, set()
    cases = {case.id: case for case in PARTS["unread"]()}
    for record in records.values():
        for message, turn in zip(cases[record.id].messages, record.turns, strict=True):
            if record.timed and cases[record.id].tool_set in seen:
                yield message, turn
            seen.add(cases[record.id].tool_set)


def over_the_limit(url: str, results: Path) -> None:
    reading, writing = seconds_a_token(url)
    print(f"the server reads {1 / reading:.0f} tokens a second, and writes {1 / writing:.1f}")
    rows = []
    for message, turn in warm_turns(results):
        given = len(tokens(url, message + "".join(call.observation for call in turn.calls)))
        made = len(
            tokens(url, "".join(call_text(c.tool, c.args) for c in turn.calls) + turn.answer)
        )
        spent = [turn.usage[key] for key in ("read_tokens", "completion_tokens", "model_calls")]
        rows.append((turn.seconds / (given * reading + made * writing), given, made, *spent))
    if rows:
        ratio, given, made, read, written, calls = map(statistics.median, zip(*rows, strict=True))
        print(
            f"medians of {len(rows)} warm turns: {ratio:.2f} times the limit, {calls} model calls"
        )
        print(f"  {read} tokens read for {given}, and {written} written for {made}")


def long_conversation(url: str, model: str) -> None:
    agent = build_agent([multiply, add, get_weather], Runner(model, url, cache=False).llm)
    done = []
    for number in range(_TURNS):
        seen = done[-1].prompt_tokens if done else 0
        log = list(agent.stream(f"What is {20 + number}+({3 + number}*4)?"))
        done = [event.completion for event in log if isinstance(event, events.ModelReplied)]
        if number == 0:
            first = next(e for e in log if isinstance(e, events.ModelCalled))
            size = sum(len(message.content) for message in first.prompt.messages)
            print(f"first prompt with the demo tools: {size:,} characters")
    sent = [seen, *(each.prompt_tokens for each in done)]
    again = sum(max(size - each.cached_tokens, 0) for size, each in zip(sent, done, strict=False))
    print(f"turn {_TURNS}: {again} tokens read again, {again / sent[-1]:.1%} of its {sent[-1]:,}")


def first_turn(url: str, model: str) -> None:
    """A look-up and a write on a fresh home, and then on a warm one. Only counts are taken."""
    llm, counts = Runner(model, url, cache=False).llm, []
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, SURESTEP_HOME=home):
        for _ in range(2):
            agent = build_agent(conversations.ToolSet(_FIVE_TOOLS).tools[:5], llm)
            reply = agent.chat(_ORDER)
            usage = reply.usage + (agent.confirm().usage if reply.pending else Usage())
            counts.append(f"{usage.model_calls} calls and {usage.prompt_tokens:,} prompt tokens")
    print(f"a look-up and a write: fresh {counts[0]}, warm {counts[1]}: {reply.calls}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", choices=llama_server.MODELS, required=True)
    parser.add_argument("--url", help="a llama-server that already runs the model")
    parser.add_argument("--results", type=Path, default=folders.RESULTS)
    args = parser.parse_args()
    with ExitStack() as stack:
        url = args.url or stack.enter_context(llama_server.serving(args.model, 1))
        over_the_limit(url, args.results / args.model)
        long_conversation(url, args.model)
        first_turn(url, args.model)


if __name__ == "__main__":
    main()
