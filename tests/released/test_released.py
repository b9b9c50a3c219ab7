"""What each release offered and stored still works. The folders here are made by pin.py."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest

from helpers import scripted
from released import pin, surface
from surestep import Runs, Worker

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/exports.jsonl"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def pinned(release, part):
    return [json.loads(line) for line in (release / f"{part}.jsonl").read_bytes().splitlines()]


def unpacked(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    Path(target).write_bytes(gzip.decompress(source.read_bytes()))


def takes_the_same_calls(old, new):
    """Parameters may be added, if they have a default and move no other."""
    added = [p for p in new if p not in old]
    optional = all(default is not True or "VAR" in kind for _, kind, default in added)
    by_place = [p for p in old if p[1].startswith("POSITIONAL")]
    return all(p in new for p in old) and optional and new[: len(by_place)] == by_place


def test_every_exported_name_takes_the_calls_that_it_took(release):
    now = surface.exports()
    broken = [
        name
        for name, old in pinned(release, "exports")
        if name not in now or (old and not takes_the_same_calls(old, now[name] or []))
    ]
    assert broken == []


@pytest.mark.parametrize("part", ["flags", "routes", "event_fields"])
def test_nothing_has_gone(release, part):
    assert set(pinned(release, part)) - set(getattr(surface, part)()) == set()


def test_events_come_in_the_same_order(release):
    assert surface.event_order() == pinned(release, "event_order")


def test_a_document_index_is_used_as_it_is(release):
    key = repr((1, str(Path("notes").resolve()), "Letters unknown")).encode()
    unpacked(release / "index.db.gz", f"home/documents/{hashlib.sha256(key).hexdigest()[:20]}.db")
    search, embedded = pin.index_notes()
    assert (search("lunch"), embedded) == ("[食堂.txt] Lunch is at noon.", [])


def test_a_queued_run_and_one_that_waits_for_approval_finish(release):
    unpacked(release / "runs.db.gz", "runs.db")
    agent = scripted([scripted([pin.add], name="maths"), pin.pay], "Hello.", "Paid 28.")
    with Runs("runs.db") as runs, Worker(agent, "runs.db"):
        assert runs.wait("queued", 60).answer == "Hello."
        assert str(runs.get("waiting")) == "waiting for pay(amount=28)"
        reply = runs.wait(runs.approve("waiting"), 60).reply
    assert (reply.text, [call.result for call in reply.calls]) == (
        "Paid 28.",
        ["It is 28.", "paid"],
    )
