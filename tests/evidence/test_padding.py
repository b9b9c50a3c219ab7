"""What a weak model fills in because a parameter is there, and what it leaves out."""

from typing import Annotated, Literal

import pytest

from helpers import action, sent
from surestep import build_agent, tool
from surestep.evidence.parameters import is_id
from surestep_tools import table_tools

BIKES = [
    {"bike_id": "B-11", "rider": "Ada Finch", "state": "out", "tariff": 1},
    {"bike_id": "B-12", "rider": "Ugo Reed", "state": "docked", "tariff": 2},
]
DONE = "Answer: That is done."


@pytest.fixture
def writes():
    return []


@pytest.fixture
def agent(judge, writes):
    @tool(read_only=True)
    def find_bikes(name: str = "", state: Literal["out", "docked", "lost"] | None = None) -> list:
        """Search the bikes."""
        return [b for b in BIKES if name in b["rider"] and state in (None, b["state"])]

    @tool(read_only=True)
    def rides(bike: str = "") -> dict:
        """List the rides."""
        return {"status": "failed", "why": f"no bike {bike}"} if bike else {"bike_id": "B-11"}

    @tool(read_only=True)
    def docks() -> list:
        """List the docks."""
        return [{"dock": "Quay"}]

    @tool(read_only=False)
    def retire(bike_id: str) -> str:
        """Retire a bike."""
        writes.append(("retire", bike_id))
        return "ok"

    @tool(read_only=False)
    def update_bike(
        bike_id: str, tariff: Annotated[int | None, "1 = student, 2 = tourist"] = None
    ) -> str:
        """Change a bike."""
        writes.append(("update_bike", bike_id, tariff))
        return "ok"

    def build(*replies, orders=False, protocol="react"):
        judge.believe("orders", chance=0.99 if orders else 0.01)
        judge.script(*replies)
        tools = [find_bikes, rides, docks, retire, update_bike]
        return build_agent(tools, "small:2b", protocol=protocol)

    judge.blind_to = {"means", "gives", "picks"}
    return build


def test_a_guessed_option_does_not_hide_the_record_whose_id_is_wanted(agent, writes):
    guess, search = action("retire", bike_id="B-1"), action("find_bikes", name="Ada", state="lost")
    chat = agent(guess, search, action("retire", bike_id="B-11"), DONE, orders=True)
    assert chat.chat("Retire the bike of Ada").calls[0].args == {"name": "Ada"}
    assert writes == [("retire", "B-11")]


def test_a_made_up_id_is_not_used_to_look_itself_up(agent):
    steps = action("retire", bike_id="B-1"), action("rides", bike="B-1")
    chat = agent(*steps, action("retire", bike_id="B-11"), DONE, orders=True)
    assert chat.chat("Retire the one that was ridden").calls[0].args == {}


def test_a_refusal_that_repeats_an_id_is_no_source_for_it(agent, writes):
    steps = action("rides", bike="B-1"), action("retire", bike_id="B-1")
    agent(*steps, *["Answer: Which bike is it?"] * 3, orders=True).chat("Retire the ridden one")
    assert writes == []


def test_guessed_filters_are_not_tried_one_after_another(agent):
    guesses = (action("find_bikes", name="Zoe", state=s) for s in ("out", "docked", "lost"))
    reply = agent(*guesses, "Answer: I found none.").chat("Which bike has Zoe?")
    assert (len(reply.calls), reply.text) == (2, "I found none.")


def test_a_search_for_half_the_sentence_is_cut_to_the_name(agent, judge):
    judge.names = ["Ada Finch"]
    long, short = (action("find_bikes", name=n) for n in ("Ada Finch rang us", "Ada Finch"))
    chat = agent(long, "Answer: None.", short, "Answer: B-11.")
    assert chat.chat("Ada Finch rang us. Which bike has she?").text == "B-11."
    assert "with just Ada Finch." in sent(judge.steps[2])


def test_the_old_value_is_not_set_again_for_want_of_a_new_one(agent, writes):
    steps = action("find_bikes", name="Ugo"), action("update_bike", bike_id="B-12", tariff=2)
    reply = agent(*steps, "Answer: Which tariff?", orders=True).chat("Change the tariff of Ugo")
    assert (writes, reply.text) == ([], "Which tariff?")


def test_a_change_with_only_an_id_is_made_again_with_what_was_said(agent, judge, writes):
    bare, whole = '\nAction: update_bike(bike_id="B-12")', ' update_bike(bike_id="B-12", tariff=1)'
    chat = agent('"update_bike"', bare, whole, " ", " Done.", orders=True, protocol="guided")
    chat.chat("B-12 is not for tourists, make it a student bike")
    assert 'also said "student"' in sent(judge.steps[2])
    assert writes == [("update_bike", "B-12", 1)]


def test_the_usual_last_thought_is_not_written_out(agent, judge):
    agent("\nAction: docks()", " ", " At the Quay.", protocol="guided").chat("Which docks exist?")
    first, last_thought, answer = judge.steps
    assert "That answers the question." in set(last_thought["options"]["stop"]) - set(
        first["options"]["stop"]
    )
    assert "Thought: That answers the question. I answer" in answer["messages"][-1]["content"]


def test_a_question_that_offers_a_made_up_value_is_replaced(agent):
    steps = '"update_bike"', '\nAction: update_bike(bike_id="B-12", tariff=7)', " if it is 70?"
    reply = agent(*steps, orders=True, protocol="guided").chat("Change the tariff of B-12")
    assert reply.text == "What should I use for tariff?"


@pytest.mark.parametrize(
    ("order", "retired"),
    [
        ("Knock two spokes off B-11", False),
        ("Get rid of B-11", True),
        ("Retire B-11, 9 years old", True),
    ],
)
def test_a_write_with_no_place_for_the_user_s_count_is_confirmed(agent, writes, order, retired):
    reply = agent(action("retire", bike_id="B-11"), DONE, orders=True).chat(order)
    assert (bool(writes), reply.text.endswith("?")) == (retired, not retired)


@pytest.mark.parametrize("blind_to", [set(), {"claims"}])
def test_a_claim_is_caught_though_the_order_was_taken_for_a_question(agent, judge, blind_to):
    judge.blind_to |= blind_to
    judge.believe("claims", "retired")
    steps = action("find_bikes", name="Ada"), "Answer: I retired it.", "Answer: It is B-11."
    assert agent(*steps).chat("could you get rid of the bike of Ada?").text == "It is B-11."


def test_an_order_that_comes_back_nearly_whole_is_no_answer(agent):
    order = "Ada just rang, so please retire B-11 for her now"
    steps = action("retire", bike_id="B-11"), f"Answer: {order.replace('so ', '')}", DONE
    assert agent(*steps, orders=True).chat(order).text == "That is done."


@pytest.mark.parametrize(("name", "retired"), [("Ada", [("retire", "B-11")]), ("", [])])
def test_after_one_record_was_shown_nobody_is_asked_which(agent, judge, writes, name, retired):
    chat = agent(f'\nAction: find_bikes(name="{name}")', " ", " Yes.", protocol="guided")
    chat.chat("Is a bike with Ada?")
    judge.believe("orders", "Retire")
    judge.script('"retire"', " So.", " Which bike?", '(bike_id="B-11")', " ", " Done.")
    chat.chat("Retire it")
    assert writes == retired


def test_a_month_is_no_id_and_a_setter_may_take_a_result_s_value(judge):
    done = []

    @tool(read_only=True)
    def advice() -> dict:
        """The recommended budget."""
        return {"amount": 500}

    @tool(read_only=False)
    def set_budget(amount: int, month: str = "") -> None:
        """Set the budget."""
        done.append((amount, month))

    judge.believe("orders")
    judge.believe("means")
    judge.script(action("advice"), action("set_budget", amount=500), DONE)
    judge.script(action("set_budget", amount=70, month="2031-10"), DONE)
    agent = build_agent([advice, set_budget], "local:8b")
    agent.chat("Set the budget to what is recommended")
    agent.chat("Set the budget for 2031-10 to 70")
    assert done == [(500, ""), (70, "2031-10")]
    assert not is_id("month", "2031-10")


@pytest.mark.parametrize(
    ("question", "args", "sent_back"),
    [
        ("What did figs bring in?", {}, True),
        ("What did figs bring in?", {"by": "fruit"}, False),
        ("What did figs and plums bring in?", {}, False),
        ("What did the crop bring in?", {}, False),
    ],
)
def test_a_total_does_not_leave_out_a_named_filter(judge, tmp_path, question, args, sent_back):
    (tmp_path / "crop.csv").write_text("fruit,euros\nFig,3\nPlum,5\nFig,4\n")
    judge.script(action("query_crop", get="total", **args))
    judge.script(*[action("query_crop", get="total", fruit="Fig")] * sent_back, DONE)
    [call] = build_agent(table_tools(tmp_path / "crop.csv"), "local:8b").chat(question).calls
    assert call.args.get("fruit") == ("Fig" if sent_back else None)
