"""A record that an earlier turn found is not taken for one that the user goes on to name."""

import pytest

from helpers import action
from surestep import build_agent, tool

PARCELS = [
    {"id": "P-48", "to": "Mara"},
    {"id": "P-57", "to": "Theo"},
    {"id": "P-63", "to": "王芳"},
]
MARAS, THEOS = (
    action("refund", parcel_id="P-48", euros=20),
    action("refund", parcel_id="P-57", euros=20),
)
DONE = "Answer: Done."


@pytest.fixture
def refunded():
    return []


@pytest.fixture
def chat(judge, refunded):
    """Gives a conversation whose first turn has made one call."""

    @tool(read_only=True)
    def find(name: str = "") -> list:
        """Find parcels."""
        return [parcel for parcel in PARCELS if name.lower() in parcel["to"].lower()]

    @tool(read_only=True)
    def show(parcel_id: str) -> dict:
        """Show a parcel."""
        return next(parcel for parcel in PARCELS if parcel["id"] == parcel_id)

    @tool(read_only=False)
    def refund(parcel_id: str, euros: int) -> None:
        """Refund postage."""
        refunded.append(parcel_id)

    def start(question="Is there a parcel for Mara?", call=None, answer="Yes."):
        judge.names = ["Theo", "theo", "王芳", "Ugo"]
        for kind in ("means", "picks", "supplies", "orders"):
            judge.believe(kind)
        judge.believe("picks", '"to": "Mara"', chance=0.01)
        judge.believe("orders", question, chance=0.01)
        judge.script(call or action("find", name="Mara"), f"Answer: {answer}")
        agent = build_agent([find, show, refund], "local:8b", checks={"wording": False})
        agent.chat(question)
        return agent

    return start


@pytest.mark.parametrize(
    ("order", "name", "parcel"),
    [
        ("Refund 20 to Theo", "Theo", "P-57"),
        ("Theo gets 20 back", "Theo", "P-57"),
        ("refund 20 to theo", "theo", "P-57"),
        ("Erstatte Theo bitte 20 Euro für das Paket", "Theo", "P-57"),
        ("给王芳退20元", "王芳", "P-63"),
    ],
)
def test_a_new_name_is_looked_up(chat, judge, refunded, order, name, parcel):
    agent = chat()
    judge.script(
        MARAS, action("find", name=name), action("refund", parcel_id=parcel, euros=20), DONE
    )
    agent.chat(order)
    assert refunded == [parcel]


@pytest.mark.parametrize(
    "order",
    ["Give her 20 back", "Mara gets 20 back", "给她退20元", "Give 20 back, it was due on Monday"],
)
def test_an_order_that_points_back_runs_at_once(chat, judge, refunded, order):
    agent = chat()
    judge.script(MARAS, DONE)
    agent.chat(order)
    assert refunded == ["P-48"]


def test_the_name_holds_while_a_value_is_asked_for(chat, judge, refunded):
    agent = chat()
    judge.script("Answer: How much?", MARAS, action("find", name="Theo"), THEOS, DONE)
    agent.chat("Theo gets his postage back")
    agent.chat("20 euros")
    assert refunded == ["P-57"]


def test_a_record_that_was_opened_by_its_id_is_not_taken_either(chat, judge, refunded):
    agent = chat("Where is P-48?", action("show", parcel_id="P-48"))
    judge.script(MARAS, action("find", name="Theo"), THEOS, DONE)
    agent.chat("Refund 20 to Theo")
    assert refunded == ["P-57"]


def test_a_bystander_does_not_stop_an_order_for_a_record_that_was_opened(chat, judge, refunded):
    agent = chat("Where is P-48?", action("show", parcel_id="P-48"))
    judge.script(MARAS, DONE)
    agent.chat("Refund 20 on it, as Ines agreed")
    assert refunded == ["P-48"]


def test_the_name_of_an_answered_question_is_not_new(chat, judge, refunded):
    agent = chat(answer="Yes. Anything else?")
    judge.believe("orders", "And for", chance=0.01)
    judge.script(action("find", name="Theo"), "Answer: Yes. Shall I refund it?", THEOS, DONE)
    agent.chat("And for Theo?")
    agent.chat("Yes, give him 20")
    assert refunded == ["P-57"]


def test_the_old_id_is_not_used_after_the_new_name_is_found(chat, judge, refunded):
    agent = chat()
    judge.script(action("find", name="Theo"), MARAS, "Answer: Which parcel?")
    assert (agent.chat("Refund 20 to Theo").text, refunded) == ("Which parcel?", [])


def test_nor_after_it_is_not_found(chat, judge, refunded):
    agent = chat()
    judge.script(action("find", name="Ugo"), MARAS, "Answer: I could not find Ugo.")
    assert agent.chat("Ugo gets 20 back").text == "I could not find Ugo."
    assert refunded == []


@pytest.mark.parametrize(
    ("order", "steps", "parcel"),
    [
        ("Refund 20 to Theo", [MARAS, action("find", name="Theo"), THEOS], "P-57"),
        ("Refund 20 on the first", [MARAS], "P-48"),
        ("Refund 20 on the one that is not for Theo", [MARAS], "P-48"),
    ],
)
def test_an_answer_that_lists_ids_does_not_make_any_of_them_right(
    chat, judge, refunded, order, steps, parcel
):
    agent = chat("Which parcels are there?", action("find"), "P-48 and P-57.")
    judge.script(*steps, DONE)
    agent.chat(order)
    assert refunded == [parcel]
