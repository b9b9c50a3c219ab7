"""The checks as the command line shows and sets them."""

from pathlib import Path

import pytest

from helpers import action
from surestep import replay
from surestep.checks.options import CHECKS
from surestep.cli.options import CHECK_NAMES
from surestep.tracing.setup import flush

TOOLS = '''
from surestep import tool

def wipe(disk: str) -> str:
    """Wipe a disk."""
    return "wiped"

def size(disk: str) -> int:
    """The size of a disk."""
    return 40

@tool(read_only=False)
def eject() -> str:
    """Open the tray."""
    return "open"
'''
ASK = ("ask", "--profile", "small", "-m", "local:8b", "-t", "disks.py")
WIPE = action("wipe", disk="sda")


@pytest.fixture(autouse=True)
def _disks(judge):
    Path("disks.py").write_text(TOOLS)
    judge.believe("writes", "wipe(")


def test_the_flags_know_every_check():
    assert CHECK_NAMES == CHECKS


def test_a_verdict_is_in_the_terminal_the_traces_and_phoenix(cli, judge, collector):
    judge.script(WIPE, action("size", disk="sda"), "Answer: 40.")
    assert "asked: wipe changes something" in cli(*ASK, "--trace", "Is sda worth wiping?").err
    assert "check asked failed: wipe changes something" in cli("traces").out
    assert flush()
    assert b"check asked failed" in collector.raw


def test_a_checked_turn_replays_with_no_model(cli, judge):
    judge.script(WIPE, action("size", disk="sda"), "Answer: 40.")
    cli(*ASK, "Is sda worth wiping?")
    cli("traces", "--keep")
    assert str(replay(next(Path("kept").glob("*.json"))).calls) == '[size(disk="sda") -> 40]'


def test_a_check_stays_off_when_the_conversation_is_carried_on(cli, judge):
    judge.script(WIPE, "Answer: Yes.", WIPE, "Answer: Yes.")
    assert "-> wiped" in cli(*ASK, "--no-check", "Asked", "Is sda worth wiping?").err
    assert "-> wiped" in cli("ask", "-c", "Is sda worth wiping again?").err


def test_an_unknown_check_is_refused(cli):
    Path("surestep.toml").write_text("[agents.a]\nchecks = { askd = false }")
    assert 'no check "askd"' in cli("ask", "Hi").err
    assert "invalid choice" in cli(*ASK, "--no-check", "askd", "Hi").err


def test_doctor_says_which_tools_write_and_that_is_kept(cli, judge):
    shown = cli("doctor", "-m", "local:8b", "-t", "disks.py").out
    assert "writes   wipe (judged), eject" in shown
    assert "reads    size (judged)" in shown
    judge.script(action("size", disk="sda"), "Answer: 40.")
    cli("ask", *ASK[3:], "How big is sda?")
    assert [kind for kind, _ in judge.asked] == ["reads"] * 2
