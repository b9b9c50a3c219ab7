"""The parts of the accuracy benchmark, each as a list of cases."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import conversations
import offices
import own_data
import peers
import proxies
import scoring
import scripted_user
import suite
from bfcl import live, multi_turn
from cases import Case, World
from surestep.tools.loading import load_tools
from task_scores import score_task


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
            wants=partial(scripted_user.wants, conversation),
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
            score=partial(score_task, task),
        )
        for name in sets
        for task in suite.tasks([name])
    ]


def _simple_world(name: str) -> World:
    return World(load_tools([str(suite.FOLDER / f"{name}.py")]))


# Each part's peer, and the proxy that it goes through.
PEERS: dict[str, tuple[str, str | None]] = {f"peer-{name}": (name, None) for name in peers.NAMES}
PEERS |= {f"{name}-by-{by}": (name, by) for name in peers.CLIENTS for by in proxies.NAMES}
PARTS: dict[str, Callable[[], list[Case]]] = {
    "unread": partial(conversation_cases, conversations.UNREAD),
    "beside-peers": partial(conversation_cases, conversations.UNREAD),
    "no-checks": partial(conversation_cases, conversations.UNREAD),
    "tuning": partial(conversation_cases, conversations.TUNING),
    "simple": partial(simple_cases, suite.HELD_OUT),
    "simple-tuning": partial(simple_cases, suite.TUNING),
    "simple-built-in": partial(simple_cases, suite.BUILT_IN),
    "tables": partial(own_data.table_cases, own_data.UNREAD),
    "tables-typed": partial(own_data.table_cases, own_data.UNREAD, typed=True),
    "tables-tuning": partial(own_data.table_cases, own_data.TUNING),
    "offices": partial(offices.cases, offices.UNREAD),
    "offices-tuning": partial(offices.cases, offices.TUNING),
    "untaught": partial(own_data.teaching_cases, taught=False),
    "taught": partial(own_data.teaching_cases, taught=True),
    "bfcl-live": live.cases,
    "bfcl-live-tuning": partial(live.cases, tuning=True),
    "bfcl-multi-turn": multi_turn.cases,
    **dict.fromkeys(PEERS, partial(conversation_cases, conversations.UNREAD)),
}
# Nothing but counts is ever shown of these.
UNREAD = ("unread", "beside-peers", "no-checks", "tables", "tables-typed", "bfcl-live", *PEERS)
UNREAD += ("offices",)
