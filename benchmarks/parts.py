"""The parts of the accuracy benchmark, each as a list of cases."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import conversations
import peers
import proxies
import scoring
import suite
from bfcl import live, multi_turn
from cases import Case, Score, World
from records import Record
from surestep.evals import scoring as task_scoring
from surestep.evals.tasks import Task
from surestep.tools.loading import load_tools
from surestep.types import Call


def conversation_cases(folder: Path) -> list[Case]:
    loaded = conversations.load(folder)
    languages = {conversation.language for conversation in loaded}
    return [
        Case(
            id=conversation.id,
            kind=conversation.kind,
            category=conversation.source.stem,
            tool_set=conversation.source.stem,
            messages=tuple(turn.say for turn in conversation.turns),
            start=partial(_fresh_world, conversation.source),
            score=partial(scoring.score, conversation, languages=languages),
        )
        for conversation in loaded
    ]


def _fresh_world(source: Path) -> World:
    tool_set = conversations.ToolSet(source)
    return World(tool_set.tools, tool_set.leaves)


def simple_cases(sets: tuple[str, ...]) -> list[Case]:
    return [
        Case(
            id=task.id,
            kind=task.kind,
            category=name,
            tool_set=name,
            messages=(*task.earlier, task.question),
            start=partial(_simple_world, name),
            score=partial(_score_task, task),
        )
        for name in sets
        for task in suite.tasks([name])
    ]


def _simple_world(name: str) -> World:
    return World(load_tools([str(suite.FOLDER / f"{name}.py")]))


def _score_task(task: Task, record: Record) -> Score:
    last = record.turns[-1]
    calls = tuple(Call(**dict(call)) for call in last.calls)
    attempt = task_scoring.Attempt(answer=last.answer, error=last.error, calls=calls)
    return Score(task_scoring.score(task, attempt).miss)


# Each part's peer, and the proxy that it goes through.
PEERS: dict[str, tuple[str, str | None]] = {f"peer-{name}": (name, None) for name in peers.NAMES}
PEERS |= {f"{name}-by-{by}": (name, by) for name in peers.CLIENTS for by in proxies.NAMES}
PARTS: dict[str, Callable[[], list[Case]]] = {
    "unread": partial(conversation_cases, conversations.UNREAD),
    "no-checks": partial(conversation_cases, conversations.UNREAD),
    "tuning": partial(conversation_cases, conversations.TUNING),
    "simple": partial(simple_cases, suite.HELD_OUT),
    "simple-tuning": partial(simple_cases, suite.TUNING),
    "simple-built-in": partial(simple_cases, suite.BUILT_IN),
    "bfcl-live": live.cases,
    "bfcl-multi-turn": multi_turn.cases,
    **dict.fromkeys(PEERS, partial(conversation_cases, conversations.UNREAD)),
}
# Nothing but counts is ever shown of these.
UNREAD = ("unread", "no-checks", *PEERS)
