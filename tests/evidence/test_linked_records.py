"""Tools whose records point at each other by number."""

from datetime import date

import pytest

from helpers import action, sent
from surestep import build_agent, tool

GOAT = {"goat_id": 207, "name": "Clover", "pen_id": 1}


@pytest.fixture
def moves():
    return []


@pytest.fixture
def tools(moves):
    @tool(read_only=True)
    def find_goats(name: str = "", pen_id: int | None = None) -> list:
        """Search the goats."""
        return [GOAT] if pen_id in (None, 1) else []

    @tool(read_only=True)
    def list_pens() -> list:
        """List the pens."""
        return [{"pen_id": 1, "name": "Barn"}, {"pen_id": 2, "name": "Meadow"}]

    @tool(read_only=True)
    def weighings(goat_id: int) -> list:
        """When a goat was weighed."""
        return []

    @tool(read_only=False)
    def move(goat_id: int, pen_id: int) -> str:
        """Move a goat."""
        moves.append((goat_id, pen_id))
        return "ok"

    return [find_goats, list_pens, weighings, move]


def test_a_made_up_id_does_not_narrow_a_search(judge, tools):
    judge.script(' I look.\nAction: find_goats(name="Clover", pen_id=4)', " Done.", " It is 207.")
    [call] = build_agent(tools, "small:2b").chat("Which goat is Clover?").calls
    assert call.args == {"name": "Clover"}


def test_a_search_never_loses_its_only_filter(judge, tools):
    judge.script(" I look.\nAction: find_goats(pen_id=1)", " Done.", " Clover.")
    [call] = build_agent(tools, "small:2b").chat("Who is in the barn?").calls
    assert call.args == {"pen_id": 1}


def test_a_record_is_not_moved_to_where_it_is(stock_judge, tools, moves):
    stock_judge.believe("orders")
    stock_judge.script(
        action("find_goats", name="Clover"),
        action("move", goat_id=207, pen_id=1),
        action("list_pens"),
        action("move", goat_id=207, pen_id=2),
        "Answer: She is in the meadow.",
    )
    build_agent(tools, "local:8b").chat("Move Clover to the meadow")
    assert moves == [(207, 2)]


def test_each_of_two_ids_is_looked_up(stock_judge, tools, moves):
    stock_judge.believe("orders")
    stock_judge.script(
        action("move", goat_id=555, pen_id=777),
        action("find_goats", name="Clover"),
        action("move", goat_id=207, pen_id=777),
        action("list_pens"),
        action("move", goat_id=207, pen_id=2),
        "Answer: She is in the meadow.",
    )
    build_agent(tools, "local:8b").chat("Move Clover to the meadow")
    assert "Find it with another tool" in sent(stock_judge.steps[3]).rpartition("777")[2]
    assert moves == [(207, 2)]


def test_a_small_model_cannot_decline_to_look_an_id_up(stock_judge, tools):
    stock_judge.believe("orders")
    stock_judge.script('"move"', "\nAction: move(goat_id=555, pen_id=2)")
    stock_judge.script('(name="Clover")', "\nAction: move(goat_id=207, pen_id=2)", " Done.", " Ok.")
    build_agent(tools, "small:2b").chat("Move Clover to pen 2")
    assert sent(stock_judge.steps[2]).endswith("Action: find_goats")


def test_a_record_with_no_entries_is_an_answer(judge, tools):
    judge.script(action("weighings", goat_id=207), "Answer: Never.")
    assert build_agent(tools, "local:8b").chat("When was goat 207 weighed?").text == "Never."


def test_today_is_no_source_for_a_date_that_was_not_found(judge, tools):
    judge.script(action("weighings", goat_id=207), f"Answer: On {date.today()}.", "Answer: Never.")
    assert build_agent(tools, "local:8b").chat("When was goat 207 weighed?").text == "Never."
    assert "No result gives that" in sent(judge.steps[-1])


def test_a_record_s_id_is_not_its_amount_too(stock_judge, moves):
    @tool(read_only=False)
    def feed(goat_id: int, grams: int) -> str:
        """Feed a goat."""
        moves.append((goat_id, grams))
        return "ok"

    stock_judge.believe("orders")
    stock_judge.script(action("feed", goat_id=207, grams=207), "Answer: How many grams?")
    assert build_agent([feed], "local:8b").chat("Feed goat 207").text == "How many grams?"
    assert moves == []


def test_two_records_that_fit_equally_are_not_chosen_between(stock_judge, tools, moves):
    @tool(read_only=True)
    def list_goats() -> list:
        """List the goats."""
        return [GOAT, {**GOAT, "goat_id": 208}, {"goat_id": 209, "name": "Bean", "pen_id": 1}]

    stock_judge.believe("orders")
    stock_judge.blind_to = {"picks"}
    stock_judge.script(action("list_goats"), action("move", goat_id=207, pen_id=2))
    reply = build_agent([list_goats, tools[-1]], "local:8b").chat("Move Clover to pen 2")
    assert (moves, reply.text) == ([], "Shall I go ahead with move(goat_id=207, pen_id=2)?")


def test_an_answer_does_not_stop_at_the_id_of_a_linked_record(judge, tools):
    judge.script(' I look.\nAction: find_goats(name="Clover")', " Done.", " She is in 1.")
    judge.script(" list_pens()", " Done.", " She is in the barn.")
    assert build_agent(tools, "small:2b").chat("Where is Clover?").text == "She is in the barn."


def test_a_number_that_a_search_does_not_find_is_tried_as_an_id(judge):
    @tool(read_only=True)
    def search(text: str) -> list:
        """Search the goats by name."""
        return []

    @tool(read_only=True)
    def goat(goat_id: int) -> dict:
        """Get a goat."""
        return GOAT

    judge.script(action("search", text="207"), action("search", text="goat"))
    judge.script(action("goat", goat_id=207), "Answer: Clover.")
    reply = build_agent([search, goat], "local:8b").chat("What is 207 called?")
    assert [call.tool for call in reply.calls] == ["search", "goat"]


@pytest.mark.parametrize(("added", "runs"), [({"colour": "white"}, 1), ({"sold_too": True}, 2)])
def test_a_search_that_found_nothing_is_not_narrowed(judge, added, runs):
    @tool(read_only=True)
    def search(name: str, colour: str | None = None, sold_too: bool = False) -> list:
        """Search the goats."""
        return []

    judge.script(action("search", name="Bean"), action("search", name="Bean", **added))
    judge.script("Answer: There is none.", "Answer: There is none.")
    reply = build_agent([search], "local:8b").chat("Is there a Bean?")
    assert (reply.text, len(reply.calls)) == ("There is none.", runs)


def test_a_model_that_insists_on_a_narrower_search_gets_it(judge):
    @tool(read_only=True)
    def search(name: str, colour: str | None = None) -> list:
        """Search the goats."""
        return []

    judge.script(action("search", name="Bean"), *[action("search", name="Bean", colour="red")] * 3)
    judge.script("Answer: There is none.", "Answer: There is none.")
    assert len(build_agent([search], "local:8b").chat("Is there a Bean?").calls) == 2


@pytest.mark.parametrize(("grams", "runs"), [(450, True), (470, False)])
def test_an_amount_can_be_the_old_one_with_the_user_s_change(stock_judge, moves, grams, runs):
    @tool(read_only=True)
    def ration(goat_id: int) -> dict:
        """Get a goat's ration."""
        return {"goat_id": goat_id, "grams": 400}

    @tool(read_only=False)
    def set_ration(goat_id: int, grams: int) -> str:
        """Set a goat's ration."""
        moves.append(grams)
        return "ok"

    stock_judge.believe("orders")
    stock_judge.script(
        action("ration", goat_id=207), action("set_ration", goat_id=207, grams=grams)
    )
    stock_judge.script("Answer: Anything else?")
    build_agent([ration, set_ration], "local:8b").chat("Raise the ration of goat 207 by 50")
    assert moves == [grams] * runs


def test_a_search_with_a_wrong_filter_is_tried_again_for_an_id(stock_judge, tools, moves):
    stock_judge.believe("orders")
    stock_judge.script('"move"', '\nAction: find_goats(name="Clover", pen_id=2)')
    stock_judge.script(" So.\nAction: move(goat_id=555, pen_id=2)", '(name="Clover")')
    stock_judge.script("\nAction: move(goat_id=207, pen_id=2)", " Done.", " Ok.")
    build_agent(tools, "small:2b").chat("Move Clover to pen 2")
    assert moves == [(207, 2)]


def test_what_is_found_instead_of_the_thing_sought_is_not_taken_for_it(stock_judge, tools, moves):
    stock_judge.believe("orders")
    stock_judge.script(action("find_goats", name="lame", pen_id=2), action("find_goats"))
    stock_judge.script(action("move", goat_id=207, pen_id=2), "Answer: Which goat?")
    stock_judge.script("Answer: Which goat?")
    build_agent(tools, "local:8b").chat("Move the lame kid of Clover to pen 2")
    assert moves == []
