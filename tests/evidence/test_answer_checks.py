"""An answer is true to what happened, and is not given too soon."""

import json

import pytest

from helpers import action, scripted, sent
from surestep import events
from surestep.evidence.outcomes import failed, found_nothing, write_failed
from surestep.protocols.labels import without_labels
from surestep.types import Call

DONE = "Answer: I have scrapped it."


@pytest.fixture(autouse=True)
def _claims(judge):
    judge.believe("claims", "I have scrapped", "I took")


def test_a_claim_with_no_call_is_sent_back_and_never_streamed(agent, judge, room):
    judge.believe("orders")
    chat = agent(DONE, action("scrap", sku="BX-20"), "Answer: It is gone.")
    deltas = [e.text for e in chat.stream("Scrap BX-20") if isinstance(e, events.AnswerDelta)]
    assert ("".join(deltas), room.writes) == ("It is gone.", [("scrap", "BX-20")])


def test_a_model_that_keeps_claiming_is_overruled(agent, judge):
    judge.believe("general")
    assert agent(DONE, DONE).chat("Scrap BX-20").text == "I have not changed anything."


def test_a_claim_is_checked_in_later_turns_too(agent, judge):
    judge.believe("orders", "Scrap")
    chat = agent(action("list_items"), "Answer: Two.", action("list_items"), DONE, DONE, DONE)
    chat.chat("How many items?")
    assert chat.chat("Scrap BX-20").text == "I have not changed anything."


def test_the_second_half_of_an_order_is_not_dropped(agent, judge, room):
    judge.believe("orders")
    first, second = action("take_out", sku="BX-20", units=2), action("scrap", sku="TP-31")
    agent(first, DONE, second, DONE).chat("Take out 2 BX-20 and scrap TP-31")
    assert [write[0] for write in room.writes] == ["take_out", "scrap"]


def test_a_write_for_another_record_does_not_mend_one_that_failed(agent, judge):
    judge.believe("orders")
    both = [action("take_out", sku=sku, units=2) for sku in ("TP-31", "BX-20")]
    reply = agent(*both, *["Answer: I took out both."] * 2).chat("Take out 2 TP-31 and 2 BX-20")
    assert 'take_out(sku="TP-31", units=2) did not work' in reply.text


def test_strict_sends_back_a_value_from_nowhere(agent):
    chat = agent("Answer: 50.", "Answer: 50.", "Answer: I do not know.", strict=True)
    assert chat.chat("BX-20 left?").text == "I do not know."


def test_a_failed_write_is_reported_as_failed(agent, judge):
    judge.believe("orders")
    lie = "Answer: I took out 2."
    reply = agent(action("take_out", sku="TP-31", units=2), lie, lie).chat("Take out 2 TP-31")
    assert (
        reply.text == 'take_out(sku="TP-31", units=2) did not work: ValueError: not enough in stock'
    )


def test_a_write_that_worked_is_named_beside_one_that_failed(agent, judge):
    judge.believe("orders")
    both = [action("take_out", sku=sku, units=2) for sku in ("BX-20", "TP-31")]
    lie = "Answer: I took out both."
    reply = agent("\n".join(both), lie, lie).chat("Take out 2 BX-20 and 2 TP-31")
    assert reply.text.startswith('I have run take_out(sku="BX-20", units=2). take_out(sku="TP-31"')


def test_after_an_empty_result_another_tool_is_tried(agent, judge):
    steps = (action("search", name="tape"), "Answer: There is none.", action("list_items"))
    assert agent(*steps, "Answer: It is TP-31.").chat("Which is the tape?").text == "It is TP-31."
    assert "try other words, or: list_items" in sent(judge.steps[2])


def test_an_invented_answer_is_swapped_for_a_call(agent):
    reply = agent("Answer: There are 50.", action("list_items"), "Answer: 14.").chat("BX-20 left?")
    assert (reply.text, reply.unsupported) == ("14.", [])


def test_a_value_from_nowhere_is_flagged_when_no_tool_ran(agent):
    assert agent("Answer: 50.", "Answer: 50.").chat("BX-20 left?").unsupported == ["50"]


def test_general_knowledge_is_not_flagged(agent, judge):
    judge.believe("general")
    reply = agent("Answer: In 1989.").chat("When did the wall fall?")
    assert (reply.text, reply.unsupported) == ("In 1989.", [])


@pytest.mark.parametrize(("question", "flagged"), [("Items in stock?", ["50"]), ("US states?", [])])
def test_with_no_judge_a_question_about_the_tools_needs_a_source(room, question, flagged):
    assert scripted(room.tools, "Answer: 50.").chat(question).unsupported == flagged


def test_an_answer_in_the_wrong_language_is_asked_for_again(agent):
    wrong, right = "Answer: 仓库里现在还有十四个纸箱。", "Answer: Quedan catorce cajas."
    reply = agent(action("list_items"), wrong, right).chat("¿Cuántas cajas quedan en el almacén?")
    assert reply.text == "Quedan catorce cajas."


def test_a_language_that_is_asked_for_is_allowed(agent):
    french = "Answer: Il reste quatorze boîtes dans le magasin."
    built = agent(action("list_items"), french, instructions="Always answer in French.")
    assert built.chat("How many boxes are left?").text.startswith("Il reste")


@pytest.mark.parametrize(
    ("answer", "clean"),
    [
        ("It is 3.\nUser: thanks", "It is 3."),
        ("Answer: It is 3. Thought: I am done.", "It is 3."),
        ("It is open. User: Bob.", "It is open. User: Bob."),
        ("Run:\n```\nUser: root\n```", "Run:\n```\nUser: root\n```"),
    ],
)
def test_protocol_text_is_cut(answer, clean):
    assert without_labels(answer) == clean


@pytest.mark.parametrize(
    ("observation", "is_failure", "is_empty"),
    [
        ('{"error": "locked"}', True, True),
        ('{"ok": false}', True, True),
        ("ERROR: locked", True, True),
        ('{"error": null, "id": 3}', False, False),
        ('{"total": 0, "rows": []}', False, True),
        ('{"ok": true, "rows": []}', False, True),
        ("[]", False, True),
        ("0", False, False),
        ("false", False, False),
        ("Failed: locked", True, True),
        ("Error report 12 filed.", False, False),
        ('{"status": "failed"}', False, False),
        ("Errors this week: 3", False, False),
        ("no peas in the freezer", False, True),
        ("Order 12 not found.", False, True),
        ("未找到该住户", False, True),
        ("No, it is in stock.", False, False),
        ("No smoking in room 4\nNo pets in room 5", False, False),
    ],
)
def test_a_result_can_itself_say_that_it_failed_or_is_empty(observation, is_failure, is_empty):
    call = Call(tool="t", args={}, observation=observation)
    assert (failed(call), found_nothing(call)) == (is_failure, is_empty)


@pytest.mark.parametrize(
    "observation",
    [
        "false",
        '{"status": "failed"}',
        '{"code": 1, "msg": "登记失败：已过期"}',
        '{"结果": "失败", "原因": "已满"}',
        "can't, the door is locked",
        "there is no room 9",
    ],
)
def test_a_write_has_more_ways_to_say_that_it_failed(observation):
    assert write_failed(Call(tool="t", args={}, observation=observation))


@pytest.mark.parametrize(
    "observation",
    [
        '{"status": "failed"}',
        "No more alerts for Ann",
        "Removed 2, 1 not found",
        "Created ticket 12: Printer not found",
        "Filed Printer not found",
        "No conflicts. Booked for 3pm.",
        "Folder does not exist, created it.",
        "Invalid entries removed: 3",
        "用户不存在，已自动创建",
    ],
)
def test_a_write_that_worked_may_sound_as_if_it_had_not(observation):
    assert not write_failed(
        Call(tool="t", args={"to": "failed", "title": "Printer not found"}, observation=observation)
    )


@pytest.mark.parametrize("code", [0, 200, "OK"])
def test_a_message_beside_a_good_code_is_no_failure(code):
    observation = json.dumps({"code": code, "msg": "Ticket created: login failed"})
    assert not write_failed(Call(tool="t", args={}, observation=observation))
