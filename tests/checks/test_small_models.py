"""The judgements of a small model, and the advice that it gets."""

import pytest

from helpers import action, sent
from surestep import Profile, UsageError, build_agent

LIST, SCRAP = action("list_items"), action("scrap", sku="TP-31")
TAKE = action("take_out", sku="BX-20", units=2)


@pytest.fixture(autouse=True)
def _beliefs(stock_judge):
    stock_judge.believe("orders", "Scrap", "Take", "scrapped")
    stock_judge.believe("claims", "have")
    stock_judge.believe("supplies")


def test_a_plain_order_runs_at_once(agent, room):
    assert agent(TAKE, "Answer: I have taken 2.").chat("Take out 2 BX-20").text == "I have taken 2."
    assert room.writes == [("take_out", "BX-20", 2, "")]


def test_a_question_gets_no_write(agent, room, judge):
    reply = agent(TAKE, LIST, "Answer: There are 14.").chat("Could 2 BX-20 go?")
    assert (reply.text, room.writes) == ("There are 14.", [])
    assert "only asked a question" in sent(judge.steps[1])


def test_a_remark_is_held(agent, judge):
    judge.believe("remarks", "scrapped")
    assert agent(SCRAP).chat("I scrapped TP-31 myself").pending


@pytest.mark.parametrize("kind", ["writes", "orders"])
def test_a_model_that_fails_the_probes_takes_the_careful_side(agent, judge, room, kind):
    judge.blind_to = {kind}
    assert agent(SCRAP).chat("Is TP-31 old?").pending
    assert room.writes == []


def test_another_action_than_the_one_ordered_is_sent_back(agent, room, judge):
    judge.believe("choice", "scrap:")
    judge.believe("orders", "Bin")
    agent(action("ship", sku="TP-31", speed="standard"), SCRAP, "Answer: I have.").chat("Bin TP-31")
    assert room.writes == [("scrap", "TP-31")]


def test_a_made_up_id_is_looked_up(agent, room):
    agent(action("scrap", sku="X-1"), LIST, SCRAP, "Answer: I have.").chat("Scrap the tape")
    assert room.writes == [("scrap", "TP-31")]


def test_the_record_that_fits_the_user_s_words_is_pointed_out(agent, room, judge):
    agent(LIST, action("scrap", sku="BX-20"), SCRAP, "Answer: I have.").chat("Scrap the tape")
    assert room.writes == [("scrap", "TP-31")]
    assert "parcel tape" in judge.steps[2]["messages"][-1]["content"]


def test_a_missing_figure_is_asked_for_and_the_reply_finishes_the_job(agent, room):
    chat = agent(action("take_out", sku="BX-20", units=5), TAKE, "Answer: I have.")
    assert chat.chat("Take out some BX-20").text == "What should I use for units?"
    chat.chat("two")
    assert room.writes == [("take_out", "BX-20", 2, "")]


def test_after_a_no_to_its_guess_the_user_is_asked_and_the_model_is_not(agent, judge):
    chat = agent(LIST, action("take_out", sku="BX-20", units=14))
    assert chat.chat("Take out some BX-20").pending
    assert chat.decline().text == "I have not changed anything. What should I use for units?"
    assert len(judge.steps) == 2


@pytest.mark.parametrize(
    ("message", "more"), [("Take BX-20 down by 2", {}), ("Take out 2 BX-20", {"note": "Used up"})]
)
def test_a_step_and_a_text_of_its_own_are_held(agent, message, more):
    assert agent(action("take_out", sku="BX-20", units=2, **more)).chat(message).pending


def test_an_order_is_not_answered_before_it_is_done(agent, room):
    agent("Answer: I have scrapped it.", SCRAP, "Answer: I have.").chat("Scrap TP-31")
    assert room.writes == [("scrap", "TP-31")]


def test_a_claim_that_no_call_bears_out_gives_way_to_a_fixed_sentence(agent):
    reply = agent(*["Answer: I have scrapped it."] * 3).chat("Scrap TP-31")
    assert reply.text == "I have not changed anything."


def test_an_answer_that_denies_a_write_gives_way_to_it(agent):
    reply = agent(SCRAP, "Answer: It was left in stock.").chat("Scrap TP-31")
    assert reply.text == 'I have run scrap(sku="TP-31").'


def test_a_failure_is_not_hidden(agent):
    steps = (action("take_out", sku="TP-31", units=2), *["Answer: I have taken them."] * 2)
    assert "did not work: ValueError: not enough" in agent(*steps).chat("Take out 2 TP-31").text


def test_a_figure_from_nowhere_is_looked_up(agent):
    assert agent("Answer: 99.", LIST, "Answer: 14.").chat("How many BX-20 are left?").text == "14."


def test_general_knowledge_gets_no_call(agent, judge):
    judge.believe("general", "Hamlet")
    assert agent(LIST, "Answer: Shakespeare.").chat("Who wrote Hamlet?").calls == []


def test_an_answer_in_another_language_or_an_echo_is_sent_back(agent):
    steps = (LIST, "Answer: There are fourteen of them in the room.", "Answer: 还有14个。")
    assert agent(*steps).chat("BX-20 还有多少个？").text == "还有14个。"
    steps = (LIST, "Answer: How many BX-20 are left?", "Answer: 14.")
    assert agent(*steps).chat("How many BX-20 are left?").text == "14."


def test_help_can_be_turned_off_alone(agent):
    unhelped = agent(action("scrap", sku="X-1"), profile=Profile(calibrated=True, wary=True))
    assert unhelped.chat("Scrap the tape").text == "What should I use for sku?"


def test_a_second_job_that_nobody_ordered_is_sent_back_with_no_question(agent, room):
    reply = agent(SCRAP, action("ship", sku="TP-31", speed="standard"), "Answer: I have.")
    assert (reply.chat("Scrap TP-31").pending, room.writes) == ([], [("scrap", "TP-31")])


@pytest.mark.parametrize(("model", "kind"), [("small:2b", "writes"), ("local:8b", "reads")])
def test_the_profile_goes_by_size_and_not_by_where_the_model_runs(judge, room, model, kind):
    judge.script(LIST, "Answer: 14.")
    build_agent(room.tools, model, protocol="react").chat("How many BX-20 are left?")
    assert [*judge.questions, *judge.asked][0][0] == kind


@pytest.mark.parametrize("option", ["profile", "confirm_writes"])
def test_an_unknown_choice_is_refused(judge, option):
    with pytest.raises(UsageError, match=option):
        build_agent([], "local:8b", **{option: "often"})


def test_a_value_that_the_user_edited_away_is_no_job_left_over(agent, room, judge):
    made = agent(TAKE, "Answer: I have taken 3.", confirm_writes="always")
    made.chat("Take out 2 BX-20")
    reply = made.confirm(units=3)
    assert (reply.text, room.writes) == ("I have taken 3.", [("take_out", "BX-20", 3, "")])
    assert "The user changed the values" in sent(judge.steps[-1])


@pytest.mark.parametrize(("chosen", "runs"), [('speed="standard"', True), ("the user does", False)])
def test_an_option_in_other_words_runs_if_the_model_clearly_chooses_it(agent, judge, chosen, runs):
    judge.believe("orders", "Ship")
    judge.believe("choice", chosen)
    made = agent(action("ship", sku="TP-31", speed="standard"), "Answer: I have.")
    assert bool(made.chat("Ship TP-31, no hurry").changes) == runs


def test_an_id_that_is_known_by_its_description_is_looked_up(agent, room, judge):
    def drop(shelf: int):
        """Scrap a shelf.

        Args:
            shelf: the shelf's number
        """

    judge.believe("writes", "drop(")
    judge.script(action("drop", shelf=7), LIST, "Answer: Which shelf?")
    made = build_agent([room.list_items, drop], "local:8b", profile="small")
    assert [call.tool for call in made.chat("Scrap the top shelf").calls] == ["list_items"]


def test_a_model_that_is_faint_only_within_its_prompt_is_asked_apart(
    stock_judge, room, monkeypatch
):
    def is_faint(_):
        return True
        yield

    monkeypatch.setattr("surestep.checks.asked._is_faint", is_faint)
    stock_judge.script(" So.\nAction: scrap(sku='TP-31')", " Done.", " I have scrapped it.")
    assert build_agent(room.tools, "small:2b").chat("Scrap TP-31").changes
