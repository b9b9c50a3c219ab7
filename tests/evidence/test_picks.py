"""Which record of a list a write is for."""

import pytest

from helpers import action, sent
from surestep import build_agent, tool

SLOTS = [
    {"slot_id": "S-1", "starts": "2031-03-11 11:20", "price": 30, "seats": 9, "hall": "north"},
    {"slot_id": "S-2", "starts": "2031-03-11 8:40", "price": 45, "seats": 2, "hall": "south"},
    {"slot_id": "S-3", "starts": "2031-03-12 7:10", "price": 20, "seats": 4, "hall": "north"},
]
LIST, DONE = action("list_slots"), "Answer: Done."


def book(slot, **more):
    return action("book", slot_id=slot, **more)


@pytest.fixture
def slots():
    return [dict(slot) for slot in SLOTS]


@pytest.fixture
def booked():
    return []


@pytest.fixture
def agent(judge, slots, booked):
    @tool(read_only=True)
    def list_slots() -> list:
        """List the slots."""
        return slots

    @tool(read_only=True)
    def find_guest(name: str) -> list:
        """Search the guests."""
        return [{"guest_id": "G-7", "name": "Rufus"}]

    @tool(read_only=False)
    def book(slot_id: str, note: str = "") -> str:
        """Book a slot."""
        booked.append(slot_id)
        return "ok"

    def build(*replies, model="local:8b"):
        judge.believe("orders", "Book", "订")
        judge.believe("means")
        judge.script(*replies)
        return build_agent([list_slots, find_guest, book], model, checks={"wording": False})

    return build


RANKS = [
    ("Book the cheapest slot", "S-3"),
    ("Book the most expensive slot", "S-2"),
    ("Book the earliest slot", "S-2"),
    ("Book the latest slot", "S-3"),
    ("Book the slot with the most seats", "S-1"),
    ("Book the second one", "S-2"),
    ("订最便宜的", "S-3"),
    ("订第二个", "S-2"),
]


@pytest.mark.parametrize(("order", "slot"), RANKS)
def test_the_right_pick_by_rank_runs_with_no_question(agent, booked, order, slot):
    agent(LIST, book(slot), DONE).chat(order)
    assert booked == [slot]


@pytest.mark.parametrize(("order", "slot"), RANKS)
def test_a_wrong_pick_by_rank_is_sent_to_the_right_record(agent, judge, booked, order, slot):
    judge.believe("picks")
    wrong = "S-1" if slot != "S-1" else "S-2"
    agent(LIST, book(wrong), book(slot), DONE).chat(order)
    assert booked == [slot]
    assert f'Not run: {{"slot_id": "{slot}"' in sent(judge.steps[2])


def test_a_rank_is_among_the_records_that_the_user_describes(agent, booked):
    agent(LIST, book("S-1"), DONE).chat("Book the earliest slot in the north hall")
    assert booked == ["S-1"]


def test_a_rank_is_among_the_records_that_the_last_question_was_about(agent, booked):
    chat = agent(LIST, "Answer: S-1 and S-3.", book("S-1"), DONE)
    chat.chat("Which slots are in the north hall?")
    chat.chat("Book the earlier one")
    assert booked == ["S-1"]


@pytest.mark.parametrize(("answer", "picked"), [("It has 9 seats.", ["S-1"]), ("No.", [])])
def test_the_only_record_needs_no_naming_if_the_last_answer_was_about_it(
    agent, slots, booked, answer, picked
):
    del slots[1:]
    chat = agent(LIST, f"Answer: {answer}", book("S-1"), *["Answer: Which?"] * 3)
    chat.chat("Is anything on?")
    chat.chat("Book that")
    assert booked == picked


def test_a_record_that_is_to_stay_gives_way_to_the_other_that_is_named(agent, slots, booked):
    slots[2]["hall"] = "west"
    agent(LIST, book("S-2"), book("S-3"), DONE).chat("Book the west one, south stays free")
    assert booked == ["S-3"]


def test_keep_in_another_sense_spares_no_record(agent, slots, booked):
    slots[2]["hall"] = "west"
    chat = agent(LIST, book("S-2"), DONE)
    chat.chat("Book the south one to keep the group together, west is noisy")
    assert booked == ["S-2"]


@pytest.mark.parametrize(
    ("order", "picked"), [("Book the yoga class", []), ("Book it for the whole choir", ["S-1"])]
)
def test_the_only_record_is_not_taken_for_another_that_is_named(
    agent, slots, booked, order, picked
):
    del slots[1:]
    chat = agent(LIST, "Answer: It has 9 seats.", book("S-1"), *["Answer: Which?"] * 3)
    chat.chat("Is anything on?")
    chat.chat(order)
    assert booked == picked


def test_a_reply_that_adds_a_value_does_not_unpick_the_only_record(agent, judge, slots, booked):
    del slots[1:]
    judge.believe("picks", "Book the usual\nRecord")
    judge.believe("supplies")
    chat = agent(LIST, "Answer: With what note?", book("S-1", note="bring chairs"), DONE)
    chat.chat("Book the usual")
    chat.chat("bring chairs")
    assert booked == ["S-1"]


def test_a_taken_record_does_not_outrank_a_free_one(agent, slots, booked):
    for slot in slots:
        slot["taken"] = slot["slot_id"] == "S-3"
    agent(LIST, book("S-1"), DONE).chat("Book the cheapest slot")
    assert booked == ["S-1"]


@pytest.mark.parametrize("condition", ["after lunch", "from 10:00"])
def test_a_rank_with_a_condition_is_left_to_the_model(agent, judge, booked, condition):
    judge.believe("picks")
    agent(LIST, book("S-1"), DONE).chat(f"Book the earliest slot {condition}")
    assert booked == ["S-1"]


def test_a_small_model_is_told_the_cheapest_before_it_answers(agent, judge):
    chat = agent(" I look.\nAction: list_slots()", " I have it.", " S-3.", model="small:2b")
    chat.chat("Which slot is cheapest?")
    assert 'The result has {"slot_id": "S-3"' in judge.steps[-1]["messages"][-1]["content"]


def test_the_words_of_another_argument_do_not_pick_the_record(agent, judge, booked):
    judge.believe("picks")
    agent(LIST, book("S-1", note="go south"), DONE).chat("Book any slot, note: go south")
    assert booked == ["S-1"]


def test_a_record_that_the_user_rules_out_is_not_written(agent, booked):
    chat = agent(LIST, book("S-2"), "Answer: Which?", "Answer: Which?", "Answer: Which?")
    chat.chat("Book a north slot, but not the south one")
    assert booked == []


@pytest.mark.parametrize(
    "order", ["Book any but the cheapest slot", "Book the second cheapest slot"]
)
def test_a_rank_that_points_at_another_record_does_not_steer(agent, judge, booked, order):
    judge.believe("picks")
    agent(LIST, book("S-1"), DONE).chat(order)
    assert booked == ["S-1"]


def test_a_sold_out_record_does_not_outrank_the_others(agent, slots, booked):
    slots[2]["seats"] = 0
    agent(LIST, book("S-1"), DONE).chat("Book the cheapest slot")
    assert booked == ["S-1"]


def test_a_fee_is_not_taken_for_the_price(agent, judge, slots, booked):
    judge.believe("picks")
    for fee, slot in enumerate(slots):
        slot["booking_fee"] = fee + 1
    agent(LIST, book("S-1"), book("S-3"), DONE).chat("Book the cheapest slot")
    assert booked == ["S-3"]


@pytest.mark.parametrize(("rank", "slot"), [("cheapest", "S-3"), ("earliest", "S-2")])
def test_a_list_in_lines_of_text_is_ranked_too(judge, booked, rank, slot):
    @tool(read_only=True)
    def list_slots() -> str:
        """List the slots."""
        return "\n".join(f"{s['slot_id']}: {s['starts']}, ${s['price']}" for s in SLOTS)

    @tool(read_only=False)
    def book_slot(slot_id: str) -> None:
        """Book a slot."""
        booked.append(slot_id)

    for kind in ("orders", "means", "picks"):
        judge.believe(kind)
    judge.script(LIST, *(action("book_slot", slot_id=each) for each in ("S-1", slot)), DONE)
    build_agent([list_slots, book_slot], "local:8b").chat(f"Book the {rank} slot")
    assert booked == [slot]


def test_an_id_under_a_leading_not_gives_way_to_the_other(agent, booked):
    agent(book("S-1"), book("S-2"), DONE).chat("Don't book S-1. Book S-2.")
    assert booked == ["S-2"]


def test_an_id_in_any_other_negated_clause_is_confirmed(agent, booked):
    reply = agent(book("S-1")).chat("S-1 is not taken. Book it, and forget S-2.")
    assert (booked, reply.text) == ([], 'Shall I go ahead with book(slot_id="S-1")?')


def test_a_name_that_no_result_has_is_searched_for_before_a_pick(agent, judge, booked):
    judge.believe("picks")
    chat = agent(LIST, book("S-1"), action("find_guest", name="Rufus"), "Answer: Which slot?")
    chat.chat("Book the usual for Rufus")
    assert booked == []
    assert "Not run" in sent(judge.steps[2])
