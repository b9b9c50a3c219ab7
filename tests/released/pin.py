"""Keep what a release offers and stores, for test_released.py. Run it with that release imported:

PYTHONPATH=RELEASE/agents:RELEASE/tools:tests python -m released.pin tests/released/COMMIT
"""

import gzip
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from llama_index.core.embeddings import BaseEmbedding

from helpers import action, scripted
from released import surface
from surestep import History, Runs, Worker, tool
from surestep.history.keeping import keep
from surestep_tools import document_tools
from surestep_tools.demo import add

NOTES = {"parking.md": "Parking costs 4 euros.", "食堂.txt": "Lunch is at noon."}


class Letters(BaseEmbedding):
    """Counts letters, and keeps the passages that it was given."""

    seen: list[str]

    def _get_text_embedding(self, text):
        self.seen.append(text)
        return self._get_query_embedding(text)

    def _get_query_embedding(self, query):
        return [float(query.lower().count(letter)) for letter in "abcdefghijklmnopqrstuvwxyz"]

    async def _aget_query_embedding(self, query):
        return self._get_query_embedding(query)


def index_notes():
    """Index a folder here, and give the search and what had to be embedded for it."""
    Path("notes").mkdir(exist_ok=True)
    for name, text in NOTES.items():
        Path("notes", name).write_text(text, encoding="utf-8")
    model = Letters(seen=[])
    return document_tools("notes", model=model, results=1)[0].fn, model.seen


@tool(needs_approval=True)
def pay(amount: int) -> str:
    return "paid"


def store_runs():
    maths = scripted([add], action("add", a=20, b=8), "It is 28.", name="maths")
    agent = scripted([maths, pay], action("maths", task="20+8"), action("pay", amount=28))
    with Runs("runs.db") as runs:
        with Worker(agent, "runs.db"):
            assert runs.wait(runs.submit("Pay 20+8.", id="waiting")).status == "waiting"
        runs.submit("你好", id="queued")


def store_chats():
    """A taught example, a saved conversation and a recording of its turn."""
    agent = scripted([add], action("add", a=20, b=8), "It is 28.")
    agent.teach("两个数的和", ["add(a=1, b=2)"])
    chat = History("chats.db").named(agent, "user-17")
    chat.chat("What is 20+8?")
    return keep(chat.turns[-1], chat.details, [], name="sum", expected=[]).recording


def keep_database(source, target):
    with closing(sqlite3.connect(source)) as database:
        database.execute("VACUUM INTO 'whole.db'")
    target.write_bytes(gzip.compress(Path("whole.db").read_bytes(), mtime=0))
    Path("whole.db").unlink()


def main(folder):
    os.chdir(scratch := tempfile.mkdtemp())
    os.environ["SURESTEP_HOME"] = "home"
    parts = ("exports", "flags", "routes", "event_fields", "event_order")
    for part in parts:
        found = getattr(surface, part)()
        pairs = found.items() if isinstance(found, dict) else found
        lines = (json.dumps(line, ensure_ascii=False) + "\n" for line in pairs)
        (folder / f"{part}.jsonl").write_text("".join(lines), encoding="utf-8")
    index_notes()
    keep_database(next(Path("home/documents").glob("*.db")), folder / "index.db.gz")
    store_runs()
    keep_database("runs.db", folder / "runs.db.gz")
    shutil.copy(store_chats(), folder / "recording.json")
    shutil.copytree("home/examples", folder / "examples", ignore=shutil.ignore_patterns("*.lock"))
    keep_database("chats.db", folder / "history.db.gz")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
