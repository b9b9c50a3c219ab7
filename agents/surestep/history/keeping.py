"""Turning a turn into a task for `surestep eval` and a recording for pytest."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from surestep import events
from surestep.errors import UsageError, writing
from surestep.evals.scoring import holds
from surestep.history.records import UNFINISHED, Details, SavedTurn, exchanges
from surestep.history.replay import VERSION, Recording
from surestep.protocols.steps import folded
from surestep.system.files import read_text
from surestep.system.home import write_atomically
from surestep.text.secrets import redacted_json
from surestep.tools.loading import rebased
from surestep.types import Reply, stored

FOLDER = Path("kept")
_TEST = '''"""Replays each kept turn with no model. real_tools=False gives the recorded results."""

from pathlib import Path

import pytest

from surestep import replay

RECORDINGS = sorted(Path(__file__).parent.glob("*.json"))


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_a_kept_turn_goes_as_it_did(recording):
    replay(recording)
'''


@dataclass(frozen=True)
class Kept:
    tasks: Path
    task: dict[str, Any]
    recording: Path | None


def _task(turn: SavedTurn, reply: Reply | None, expected: Sequence[str]) -> dict[str, Any]:
    if expected:  # The turn was wrong, so its calls are no guide.
        return {"answer_has": list(expected)}
    receipts = [r for r in (reply.receipts if reply else ()) if r.source == "tool"]
    values = [*dict.fromkeys(r.value for r in receipts if not holds(turn.question, r.value))]
    if not turn.calls:
        return {"answer_has": values, "needs_tools": False}
    given = [value for value in values if any(holds(c.observation, value) for c in turn.calls)]
    return {"answer_has": given, "calls": [{"tool": c.tool, "args": c.args} for c in turn.calls]}


def _steers(event: events.Event) -> bool:
    match event:
        case events.ModelCalled(judges=judges):
            return bool(judges)
        case events.TurnFinished(reply=reply):
            return bool(reply.fallback)
    return isinstance(event, events.Checked)


def _free_name(name: str, folder: Path, tasks: str) -> str:
    base = "-".join(re.findall(r"\w+", name.lower()))[:40].strip("-") or "turn"
    names = (base if count == 1 else f"{base}-{count}" for count in range(1, 2**31))
    return next(
        n for n in names if not (folder / f"{n}.json").exists() and f'"id": "{n}"' not in tasks
    )


def keep(
    turn: SavedTurn,
    details: Details,
    earlier: Sequence[SavedTurn],
    *,
    name: str = "",
    expected: Sequence[str] = (),
    folder: Path = FOLDER,
) -> Kept:
    """With `expected` values the turn is taken to be wrong, and so no recording is made of it."""
    if (setup := details.setup) is None:
        raise UsageError("only a turn that reached an agent's model can be kept. Choose another.")
    if turn.status in (*UNFINISHED, "out_of_time") and not expected:
        raise UsageError("that turn has no answer to expect. Give the right value with it.")
    path, history = folder / "tasks.jsonl", exchanges(earlier)
    tasks = read_text(path, 2**26) if path.exists() else ""
    # The question is redacted first, since a name is lower-cased and cut.
    name = _free_name(name or json.loads(redacted_json(turn.question)), folder, tasks)
    task: dict[str, Any] = {"id": name, "question": turn.question}
    task |= {"earlier": [past.question for past in history]} if history else {}
    task |= {"agent": setup.declared[1]} if setup.declared else {}
    task |= _task(turn, details.reply, expected)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, f"{tasks.rstrip()}\n{redacted_json(task)}\n".lstrip())
    if expected:
        return Kept(path, task, None)

    sources = [rebased(spec, lambda file: os.path.relpath(file, folder)) for spec in setup.sources]
    recording = Recording(
        version=VERSION,
        question=turn.question,
        answer=turn.answer,
        steps=turn.steps,
        completions=[e.completion for e in details.events if isinstance(e, events.ModelReplied)],
        history=folded(history),
        today=date.fromtimestamp(turn.at),
        steered=any(map(_steers, details.events)),
        setup=setup.model_copy(
            update={"sources": [] if setup.declared else sources, "declared": None}
        ),
    )
    text = json.dumps(json.loads(stored(recording)), ensure_ascii=False, indent=2)
    write_atomically(folder / f"{name}.json", text + "\n")
    if not (test := folder / "test_kept.py").exists():
        write_atomically(test, _TEST)
    return Kept(path, task, folder / f"{name}.json")
