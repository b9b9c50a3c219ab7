import pytest

from surestep import Call
from surestep.agent.endings import last_resort
from surestep.evals.scoring import Attempt, holds, interval, score
from surestep.evals.tasks import Task
from surestep.language.sentences import Language


def call(tool, result, **args):
    return Call(tool=tool, args=args, observation=str(result))


def scored(answer, *calls, **task):
    return score(Task(question="?", **task), Attempt(answer=answer, calls=calls))


@pytest.mark.parametrize(
    ("text", "value", "found"),
    [
        ("It is 28.0.", "28", True),
        ("结果是２８度", "28", True),
        ("1,411,381", "1411381", True),
        ("1411381", "1,411,381", True),
        ("3.14159", "3.14", True),
        ("from 20-28", "28", True),
        ("It is −3 C", "-3", True),
        ("In PARIS.", "Paris", True),
        ("在北京市", "北京", True),
        ("1.2e-05", "0.000012", True),
        ("5e-05", "5", False),
        ("19.94", "19.90", False),
        ("128", "28", False),
        ("28.4", "28", False),
        ("0.28", "28", False),
        ("-28", "28", False),
        ("A28", "28", False),
        ("28,000", "28", False),
        ("comparison", "Paris", False),
    ],
)
def test_a_value_is_matched_whole(text, value, found):
    assert holds(text, value) is found


def test_a_right_value_must_have_come_from_a_tool():
    assert scored("28", call("add", 28), answer_has=28).miss is None
    assert (
        scored("28", call("add", 22), answer_has=28).miss
        == "28 is in the answer, but no tool gave it"
    )
    assert scored("22", call("add", 28), answer_has=28).miss == "28 is not in the answer"


def test_a_value_after_an_escaped_line_break_is_found():
    assert scored("42", call("read", r'{"text": "Total:\n42"}'), answer_has=42).miss is None


def test_an_error_that_echoes_the_value_is_no_source_unless_that_call_is_expected():
    failed = Call(tool="pay", args={}, error="OSError: gate 28 is shut")
    assert scored("28", failed, answer_has=28).miss
    assert scored("It is shut", failed, answer_has=[["closed", "shut"]], calls="pay").miss is None


def test_a_task_that_needs_no_tool_makes_no_call():
    assert scored("Paris", answer_has="Paris", needs_tools=False).miss is None
    result = scored("Paris", call("weather", 9), answer_has="Paris", calls=[])
    assert (result.miss, result.stray_calls) == ("it needs no tool, and called weather() -> 9", 1)


def test_expected_calls_must_all_be_made_and_others_are_stray():
    calls = call("f", 1, a=1, b=2), call("f", 2, a=2), call("g", 3)
    result = scored("Done", *calls, calls="f(); f(a=1)")
    assert (result.miss, result.stray_calls) == (None, 1)
    assert scored("Done", *calls, calls="f(a=3)").miss == "it did not call f(a=3)"


def test_with_no_calls_listed_one_that_led_nowhere_is_stray():
    calls = call("weather", 30), call("multiply", 8, a=2, b=4), call("add", 28, a=20, b=8)
    assert scored("28", *calls, answer_has=28).stray_calls == 1


def test_protocol_text_and_a_bare_list_of_results_are_not_answers():
    calls = [call("add", 28)]
    assert scored("28\nAction: add", *calls, answer_has=28).broken
    assert "only listed" in scored(last_resort(Language("en"), calls), *calls, answer_has=28).miss


@pytest.mark.parametrize(
    ("right", "total", "ends"), [(8, 10, (0.490, 0.943)), (0, 10, (0, 0.278)), (20, 20, (0.839, 1))]
)
def test_the_interval_is_wilson_s(right, total, ends):
    assert interval(right, total) == pytest.approx(ends, abs=0.001)
