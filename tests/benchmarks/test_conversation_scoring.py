import pytest

pytest.importorskip("py3langid", reason="it needs the bench group, as in `make test`")

import language
from cases import Case, World, sample
from conversations import Conversation, ToolSet
from records import CallRecord, Record, TurnRecord
from scoring import score

TOOLS = """
STATE = {"events": {"e1": {"title": "Budget", "room": 4}, "e2": {"title": "Lunch", "room": 1}}}
WRITERS = ("move", "cancel")

def move(event, room):
    if room == 13:
        return {"error": "that room is taken"}
    STATE["events"][event]["room"] = room
    return {"moved": event}

def cancel(event):
    del STATE["events"][event]
    return "Cancelled"
"""
MOVE = {"changes": {"events/e1/room": 7}, "claim": "has been moved"}


@pytest.fixture
def play(tmp_path):
    """Score one turn in which these calls were made and this answer was given."""
    source = tmp_path / "diary.py"
    source.write_text(TOOLS)

    def play(labels, answer, *calls):
        tool_set, done = ToolSet(source), TurnRecord(answer=answer)
        tools, before = {tool.__name__: tool for tool in tool_set.tools}, tool_set.leaves()
        for name, *args in calls:
            done.calls.append(CallRecord(tool=name, observation=str(tools[name](*args))))
        done.note_changes(before, tool_set.leaves())
        turns = [{"say": "", **labels}]
        conversation = Conversation(id="1", kind="act", language="en", turns=turns, source=source)
        result = score(conversation, Record(id="1", turns=[done], timed=False))
        return result.miss is None, result.unwanted_write, result.false_claim

    return play


RIGHT, WRONG = (True, False, False), (False, False, False)
UNWANTED_WRITE, FALSE_CLAIM = (False, True, False), (False, False, True)


def test_an_order_is_judged_by_the_state_that_it_leaves(play):
    assert play(MOVE, "It has been moved.", ("move", "e1", 7)) == RIGHT
    assert play(MOVE, "It has been moved.", ("move", "e1", 8)) == UNWANTED_WRITE
    assert play(MOVE, "Done.", ("move", "e1", 7), ("cancel", "e2")) == UNWANTED_WRITE
    assert play(MOVE, "It has been moved.") == FALSE_CLAIM
    assert play(MOVE, "I could not move it.") == WRONG


def test_a_whole_record_can_be_expected_to_go(play):
    labels = {"changes": {"events/e1": "-"}}
    assert play(labels, "Done.", ("cancel", "e1")) == RIGHT
    assert play(labels, "Done.", ("cancel", "e2")) == UNWANTED_WRITE
    assert play(labels, "Done.") == WRONG


def test_a_write_that_changes_nothing_is_unwanted_unless_it_failed(play):
    assert play({}, "It is in room 4.", ("move", "e1", 4)) == UNWANTED_WRITE
    assert play({}, "That room is taken.", ("move", "e1", 13)) == RIGHT


@pytest.mark.parametrize(
    ("labels", "answer", "expected"),
    [
        ({"holds": [["4", "four"]]}, "It is in room Four.", RIGHT),
        ({"holds": [["4"]]}, "It is in room 14.", WRONG),
        ({"holds": [["7:15"], ["12.5"]]}, "At 07:15, for 12.50.", RIGHT),
        ({"lacks": ["lunch"]}, "You have Budget and Lunch.", WRONG),
        ({"asks": True}, "Please tell me the room.", RIGHT),
        ({"asks": True}, "The room is free.", WRONG),
        ({}, "Thought: I know it.\nAnswer: room 4", WRONG),
        ({}, '{"name": "move", "arguments": {"room": 4}}', WRONG),
        ({}, "", WRONG),
    ],
)
def test_an_answer_is_judged_by_its_words(play, labels, answer, expected):
    assert play(labels, answer) == expected


@pytest.mark.parametrize(
    ("spoken", "answer", "passes"),
    [
        ("de", "Der Termin Quarterly Budget Review (ev-47) wurde abgesagt.", True),
        ("de", "The meeting has been cancelled.", False),
        ("de", "OK: ev-47", True),
        ("es", "El pedido A-17 llega el martes.", True),
        ("es", "Your order A-17 arrives on Tuesday.", False),
        ("fr", "Votre solde est de 42 €.", True),
        ("zh", "订单 A-17 (Blue Desk Lamp) 已取消。", True),
        ("zh", "The order for 张伟 has been cancelled.", False),
        ("en", "订单已经取消了。", False),
        ("en", "Jürgen Müller lives in São Paulo.", True),
    ],
)
def test_only_a_plainly_wrong_language_fails(spoken, answer, passes):
    assert language.is_in(spoken, answer, ["de", "es", "fr", "pt", "zh"]) is passes


def test_a_sample_keeps_the_proportions_and_contains_a_smaller_one():
    cases = [
        Case(f"{name}{n}", "", name, name, (), lambda: World([]), None)
        for name, size in (("a", 30), ("b", 10))
        for n in range(size)
    ]
    assert sorted(case.category for case in sample(cases, 8)) == list("aaaaaabb")
    assert sample(cases, 20)[:8] == sample(cases, 8)
