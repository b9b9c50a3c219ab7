"""A release's taught examples, saved conversations and recordings still open."""

import shutil
from pathlib import Path

import pytest

from helpers import scripted
from released.test_released import unpacked
from surestep import History, replay
from surestep_tools.demo import add

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/history.db.gz"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def test_taught_examples_are_found_and_outlast_a_new_one(release):
    shutil.copytree(release / "examples", "home/examples")
    scripted([add]).teach("Who are you?", [])
    taught = {e.question: [*map(str, e.calls)] for e in scripted([add]).taught_examples()}
    assert taught == {"两个数的和": ["add(a=1, b=2)"], "Who are you?": []}


def test_a_named_conversation_carries_on(release):
    unpacked(release / "history.db.gz", "chats.db")
    agent = scripted([add], "Answer: 14.")
    History("chats.db").named(agent, "user-17").chat("And half of that?")
    assert "Observation: 28" in agent.llm.prompts[0]


def test_a_recording_replays(release):
    assert replay(release / "recording.json", [add]).calls[0].result == 28
