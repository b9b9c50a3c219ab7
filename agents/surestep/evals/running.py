"""Running tasks on an agent, in a way that survives an interruption."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from surestep.agent.react_agent import ReActAgent
from surestep.errors import ModelError, TooLongError, writing
from surestep.evals.scoring import Attempt, expects
from surestep.evals.tasks import Task
from surestep.system.console import progress_bar
from surestep.text.formatting import to_json
from surestep.text.secrets import redacted_json
from surestep.types import Record, Usage

_MOST_QUESTIONS = 20


class _Entry(Record):
    key: str
    attempt: Attempt


class Journal:
    """The attempts so far, one line each. A line that a crash cut short is run again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.attempts: dict[str, Attempt] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):
                entry = _Entry.model_validate_json(line)
                self.attempts[entry.key] = entry.attempt

    def add(self, key: str, attempt: Attempt) -> None:
        self.attempts[key] = attempt
        entry = _Entry(key=key, attempt=attempt)
        line = redacted_json(entry.model_dump(mode="json", exclude_defaults=True))
        with writing(self.path), self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + line.encode() + b"\n")


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:16]


def attempt(agent: ReActAgent, task: Task) -> Attempt:
    """A failing server or a wrong key is not the model's fault, so it is raised, not scored."""
    conversation = agent.conversation()
    try:
        for question in (*task.earlier, task.question):
            started = time.monotonic()
            reply = conversation.chat(question)
        usage, questions = reply.usage, 0
        while reply.pending and questions < _MOST_QUESTIONS:
            is_wanted = expects(task, reply.pending, reply.calls)
            reply = conversation.confirm() if is_wanted else conversation.decline()
            usage, questions = usage + reply.usage, questions + 1
    except (ModelError, TooLongError) as error:
        usage = Usage(seconds=time.monotonic() - started)
        return Attempt(error=str(error), calls=error.calls, usage=usage)
    # What the model saw is enough to score, and a raw result can be huge.
    calls = tuple(call.model_copy(update={"result": None}) for call in reply.calls)
    return Attempt(
        answer=reply.text, calls=calls, status=reply.status, usage=usage, questions=questions
    )


def run_tasks(
    agent: ReActAgent, tasks: Sequence[Task], journal: Journal, label: str
) -> list[Attempt]:
    """An attempt for each task. Those that the journal has under this label are not run again."""
    keys = [fingerprint(label, index, task) for index, task in enumerate(tasks)]
    with progress_bar(label) as update:
        for done, (key, task) in enumerate(zip(keys, tasks, strict=True)):
            update(total=len(tasks), completed=done)
            if key not in journal.attempts:
                journal.add(key, attempt(agent, task))
    return [journal.attempts[key] for key in keys]
