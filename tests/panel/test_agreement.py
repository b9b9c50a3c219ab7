import pytest
from hypothesis import given
from hypothesis import strategies as st

from surestep.panel.agreement import compare, has_changed

QUESTION = "A marble in a cup is upturned on a table, and the cup put in the fridge. 9.11 or 9.9?"
QUESTION += " The capital of France? 弹珠在冰箱里还是桌子上？"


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
        ("It is safe.", "I doubt it is safe."),
        ("91 is prime", "It is false that 91 is prime"),
        ("12", "It is unlikely to be 12"),
        ("a == b", "a != b"),
        ("2*3", "2^3"),
        ("-x", "x"),
        (".5", "5"),
        ("👍", "👎"),
    ],
)
def test_answers_that_only_look_alike_never_count_as_agreeing(one, other):
    assert compare(one, other, QUESTION) is not True


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Good question. It is 28.", "Let me see. It is 28."),
        ("No.", "91 is composite."),
        ("No, 9.9 is larger.", "9.9 is larger than 9.11."),
        ("2*4 = 8. 20+8 = 28.", "28"),
        ("The cup is in the fridge, but the marble is on the table.", "On the table."),
    ],
)
def test_answers_that_take_reading_are_left_to_the_summariser(one, other):
    assert compare(one, other, QUESTION) is None


def test_a_change_of_mind_in_long_answers_is_told_by_whose_words_it_moved_to():
    first = "Let us trace it. The cup carries the marble, so it ends up in the fridge."
    rival = "Think about gravity. The marble drops out and stays on the table."
    assert has_changed(first, "Right.\nConclusion: it stays on the table", [rival], QUESTION)
    assert not has_changed(first, "No.\nConclusion: it ends in the fridge", [rival], QUESTION)


@given(st.text(), st.text())
def test_comparing_is_symmetric(one, other):
    assert compare(one, other, QUESTION) == compare(other, one, QUESTION)


def test_the_same_words_in_another_order_are_a_change_of_mind():
    first, rival = "9.11 is larger than 9.9.", "9.9 is larger than 9.11."
    assert has_changed(first, f"Hm.\nConclusion: {rival}", [rival], QUESTION)
