import pytest
from hypothesis import given
from hypothesis import strategies as st

from surestep.panel.agreement import compare, has_changed

QUESTION = "A marble in a cup is upturned on a table, and the cup put in the fridge. 9.11 or 9.9?"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("In the fridge.", "The marble is in the fridge"),
        ("28", "It is **28.0**."),
        ("four", "The answer is 4."),
        ("1,200", "1200"),
        ("Paris", "The capital of France is Paris."),
        ("It fell out.\nConclusion: on the table.", "It's on the table, because it fell."),
        ("结果是２８。", "28"),
        ("弹珠在桌子上。", "在桌子上"),
    ],
)
def test_answers_that_differ_only_in_their_lead_in_agree(one, other):
    assert compare(one, other, QUESTION) is True


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("In the fridge.", "On the table."),
        ("The marble is in the fridge.", "On the table. It fell out when the cup was turned."),
        ("It is in the fridge.", "It is not in the fridge."),
        ("9.11 is larger.", "9.9 is larger."),
        ("It is 28.", "It is 88."),
        ("5", "-5"),
        ("Yes.", "No, it cannot."),
        ("Paris", "Lyon"),
        ("弹珠在冰箱里。", "弹珠在桌子上。"),
    ],
)
def test_short_answers_that_take_other_sides_differ(one, other):
    assert compare(one, other, QUESTION) is False


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("In the fridge.", "The marble is on the table and the cup is in the fridge."),
        ("In the fridge.", "In the fridge? No. It is on the table."),
        ("Let me think. It is 28.", "Let me think. It is 88."),
        ("28 kg", "28 g"),
        ("In the cup.", "On the cup."),
        ("A is bigger", "B is bigger"),
        ("x > y", "x < y"),
        ("C++", "C#"),
        ("👍", "👎"),
    ],
)
def test_answers_that_only_look_alike_never_count_as_agreeing(one, other):
    assert compare(one, other, QUESTION) is not True


def test_openings_that_take_no_side_are_left_to_the_summariser():
    assert compare("Good question. It is 28.", "Let me see. It is 28.", QUESTION) is None


def test_a_change_of_mind_in_long_answers_is_told_by_whose_words_it_moved_to():
    first = "Let us trace it. The cup carries the marble, so it ends up in the fridge."
    rival = "Think about gravity. The marble drops out and stays on the table."
    assert has_changed(first, "Right.\nConclusion: it stays on the table", [rival], QUESTION)
    assert not has_changed(first, "No.\nConclusion: it ends in the fridge", [rival], QUESTION)


@given(st.text(), st.text())
def test_comparing_is_symmetric(one, other):
    assert compare(one, other, QUESTION) == compare(other, one, QUESTION)
