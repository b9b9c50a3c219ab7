"""A question that takes several calls is not answered after the first."""

import pytest

from helpers import action
from surestep import build_agent, tool
from surestep.protocols.guard import feeds_itself
from surestep.types import Call, Request


@tool(read_only=True)
def shelf_of(isbn: str) -> str:
    """The shelf that a book is on."""
    return {"B-10": "S7", "B-20": "S8"}[isbn]


@tool(read_only=True)
def floor_of(shelf: str) -> int:
    """The floor that a shelf is on."""
    return {"S7": 3}[shelf]


@tool(read_only=True)
def late_fee(days: int) -> int:
    """The fee for a late book."""
    return days


def calls_for(judge, question, *replies, model="local:8b"):
    judge.script(*replies)
    reply = build_agent([shelf_of, floor_of, late_fee], model).chat(question)
    return [(call.tool, *call.args.values()) for call in reply.calls]


def test_the_second_of_two_ids_is_looked_up_too(judge):
    replies = (action("shelf_of", isbn="B-10"), "Answer: S7.", action("shelf_of", isbn="B-20"))
    calls = calls_for(judge, "Where are B-10 and B-20?", *replies, "Answer: S7 and S8.")
    assert calls == [("shelf_of", "B-10"), ("shelf_of", "B-20")]


def test_a_tool_that_failed_is_tried_again_with_what_was_found_since(judge):
    replies = (action("floor_of", shelf="B-10"), action("shelf_of", isbn="B-10"), "Answer: S7.")
    replies += (action("floor_of", shelf="S7"), "Answer: On floor 3.")
    assert calls_for(judge, "Which floor is B-10 on?", *replies)[-1] == ("floor_of", "S7")


def test_no_tool_that_needs_a_number_is_pressed_on_a_message_with_none(judge):
    replies = (' I look.\nAction: floor_of(shelf="S7")', " Done.", " No.", " none", " No.")
    calls = calls_for(judge, "Is there a late fee at S7?", *replies, model="small:2b")
    assert calls == [("floor_of", "S7")]


@pytest.mark.parametrize(("result", "stopped"), [("S7", True), ("B-20", False)])
def test_a_tool_takes_its_own_result_only_if_that_is_the_same_kind_of_code(result, stopped):
    before = Call(tool="next", args={"code": "B-10"}, observation=result)
    assert feeds_itself(Request(tool="next", args={"code": result}), [before]) is stopped
