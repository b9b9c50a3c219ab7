"""A write runs only if it was asked for, and with values that somebody gave."""

import asyncio

import pytest
from llama_index.core.workflow import Context

from fakes import Say
from helpers import action, scripted, sent
from stockroom import Stockroom
from surestep import UsageError, build_agent, events, tool

TAKE_TEN = action("take_out", sku="BX-20", units=10)


def verdicts(chat, message):
    found = (event for event in chat.stream(message) if isinstance(event, events.Checked))
    return [(event.check, event.passed) for event in found]


def test_a_plain_order_runs_with_no_question(agent, judge, room):
    judge.believe("orders")
    chat = agent(TAKE_TEN, "Answer: I took out 10.")
    assert verdicts(chat, "Take out 10 of BX-20") == [("values", True), ("asked", True)]
    assert room.writes == [("take_out", "BX-20", 10, "")]


def test_a_question_runs_no_write_and_is_still_answered(agent, judge, room):
    chat = agent(TAKE_TEN, action("list_items"), "Answer: Yes, there are 14.")
    reply = chat.chat("Are there enough BX-20 to take out 10?")
    assert (room.writes, reply.text) == ([], "Yes, there are 14.")
    assert "Not run: take_out changes something" in sent(judge.steps[1])


def test_native_calls_are_checked_too(agent, judge, room):
    judge.models["local:8b"]["capabilities"].append("tools")
    agent(Say(calls=[("scrap", {"sku": "BX-20"})]), "It would be gone.").chat(
        "What if I scrap BX-20?"
    )
    assert judge.steps[0]["tools"]
    assert room.writes == []


def test_the_checks_hold_under_run(agent, room):
    built = agent(TAKE_TEN, "Answer: I would need to look.")

    async def ask():
        return await built.run("Are there enough BX-20 to take out 10?")

    assert str(asyncio.run(ask())) == "I would need to look."
    assert room.writes == []


@pytest.mark.parametrize(("reply", "writes"), [("sí", 1), ("no, déjalo", 0)])
def test_when_unsure_it_asks_and_the_reply_decides(agent, judge, room, reply, writes):
    judge.believe("orders", "¿Sacamos", chance=0.65)
    judge.believe("orders", "déjalo", chance=0.01)
    judge.believe("agrees", "sí")
    chat = agent(TAKE_TEN, TAKE_TEN, "Answer: Vale.")
    asked = chat.chat("¿Sacamos diez unidades de BX-20 del almacén?").text
    assert (asked, room.writes) == ('¿Quiere que ejecute take_out(sku="BX-20", units=10)?', [])
    chat.chat(reply)
    assert len(room.writes) == writes


def test_a_model_that_insists_ends_in_a_question_and_not_in_a_write(agent, room):
    reply = agent(TAKE_TEN, TAKE_TEN, TAKE_TEN).chat("Is 10 of BX-20 a lot?")
    assert reply.text == 'Shall I go ahead with take_out(sku="BX-20", units=10)?'
    assert room.writes == []


def test_a_model_that_tries_every_write_is_still_brought_to_an_answer(agent, room):
    writes = (TAKE_TEN, action("scrap", sku="BX-20"), action("ship", sku="BX-20", speed="standard"))
    reply = agent(action("list_items"), *writes, "Answer: 14.").chat("How many BX-20 are left?")
    assert (room.writes, reply.text) == ([], "14.")


def test_a_second_action_that_nobody_asked_for_does_not_run(agent, judge, room):
    judge.believe("orders")
    judge.believe("means", "Action: scrap", chance=0.01)
    agent(TAKE_TEN, action("scrap", sku="BX-20"), "Answer: Done.").chat("Take out 10 of BX-20")
    assert [write[0] for write in room.writes] == ["take_out"]


@pytest.mark.parametrize("message", ["Order more BX-20", "Don't scrap BX-20, post it"])
def test_an_order_for_something_else_runs_no_write(agent, judge, room, message):
    judge.believe("orders")
    judge.believe("means", "Action: scrap", chance=0.01)
    agent(*[action("scrap", sku="BX-20")] * 2).chat(message)
    assert room.writes == []


def test_a_yes_is_for_the_call_that_was_shown(agent, judge, room):
    judge.believe("orders", chance=0.65)
    judge.believe("agrees")
    chat = agent(action("scrap", sku="BX-20"), action("scrap", sku="TP-31"))
    chat.chat("Should we scrap BX-20 and not TP-31?")
    assert (chat.chat("yes").text, room.writes) == ('Shall I go ahead with scrap(sku="TP-31")?', [])


def test_a_model_that_cannot_judge_takes_no_reply_for_a_yes(agent, judge, room):
    judge.blind_to = {"orders", "agrees"}
    chat = agent(*[action("scrap", sku="BX-20")] * 2, "Answer: Fine.")
    chat.chat("What if we scrap BX-20?")
    assert (chat.chat("No").text, room.writes) == ("Fine.", [])


@pytest.mark.parametrize(
    ("first", "reply"),
    [
        ((TAKE_TEN, "Answer: Done. Anything else?"), "Just tell me whether 10 more are there."),
        (("Answer: From which shelf?",), "Never mind, leave it."),
    ],
)
def test_what_follows_a_question_of_ours_need_not_be_an_order(agent, judge, room, first, reply):
    judge.believe("orders", "Take out")
    judge.believe("general")
    judge.believe("supplies", "Just tell")
    chat = agent(*first, TAKE_TEN, "Answer: Fine.")
    chat.chat("Take out 10 of BX-20")
    room.writes.clear()
    assert (chat.chat(reply).text, room.writes) == ("Fine.", [])


def test_a_follow_up_under_run_can_use_an_id_that_was_looked_up(agent, judge, room):
    judge.believe("orders", "Scrap")
    found = (action("search", name="parcel tape"), "Answer: I found it.")
    built = agent(*found, action("scrap", sku="TP-31"), "Answer: Done.")

    async def ask():
        context = Context(built)
        await built.run("Find the parcel tape", ctx=context)
        await built.run("Scrap it", ctx=context)

    asyncio.run(ask())
    assert room.writes == [("scrap", "TP-31")]


def test_a_limit_in_an_error_is_no_amount_to_try(judge):
    paid = []

    @tool(read_only=False)
    def pay(amount: int) -> dict:
        paid.append(amount)
        return {"error": "the limit is 500"}

    judge.believe("orders")
    judge.believe("means")
    judge.script(action("pay", amount=1200), action("pay", amount=500), "Answer: It is too much.")
    build_agent([pay], "local:8b").chat("Pay 1,200")
    assert paid == [1200]


def test_a_missing_value_is_asked_for_and_the_next_message_finishes_the_job(agent, judge, room):
    judge.believe("orders", "取一下")
    judge.believe("supplies", "三个")
    chat = agent(action("take_out", sku="BX-20", units=1), "Answer: 请问要取多少个？")
    assert (chat.chat("帮我取一下 BX-20").text, room.writes) == ("请问要取多少个？", [])
    judge.script(action("take_out", sku="BX-20", units=3), "Answer: 已取出三个。")
    chat.chat("三个")
    assert room.writes == [("take_out", "BX-20", 3, "")]


def test_a_model_that_will_not_ask_is_asked_for(agent, judge):
    judge.believe("orders")
    chat = agent(action("take_out", sku="BX-20", units=1), "Answer: Erledigt, ich habe es getan.")
    reply = chat.chat("Nimm bitte einige BX-20 aus dem Lager")
    assert reply.text == "Welchen Wert soll ich für units nehmen?"


@pytest.mark.parametrize("made_up", ["1234", "some_id", "****", "ZZ-99"])
def test_a_made_up_id_is_looked_up(agent, judge, room, made_up):
    judge.believe("orders")
    found = action("search", name="parcel tape")
    chat = agent(action("scrap", sku=made_up), found, action("scrap", sku="TP-31"), "Answer: Done.")
    chat.chat("Scrap the parcel tape")
    assert room.writes == [("scrap", "TP-31")]


def test_the_wrong_pick_from_a_list_is_sent_back(agent, judge, room):
    judge.believe("orders")
    picks = (action("scrap", sku="BX-20"), action("scrap", sku="TP-31"))
    agent(action("list_items"), *picks, "Answer: Done.").chat("Scrap the tape")
    assert room.writes == [("scrap", "TP-31")]


def test_a_pick_that_the_message_does_not_point_at_is_asked_about(agent, judge, room):
    judge.believe("orders")
    steps = (action("list_items"), action("scrap", sku="BX-20"), action("scrap", sku="BX-20"))
    reply = agent(*steps, "Answer: Which item?").chat("Scrap an item")
    assert (room.writes, reply.text) == ([], "Which item?")


def test_a_made_up_option_is_left_out(agent, judge, room):
    judge.believe("orders")
    call = action("take_out", sku="BX-20", units=2, note="urgent customer request")
    agent(call, "Answer: Done.").chat("Take out two BX-20")
    assert room.writes == [("take_out", "BX-20", 2, "")]


def test_a_value_in_other_words_is_allowed_if_the_model_finds_it(agent, judge, room):
    judge.believe("orders")
    judge.believe("gives", "Value: units")
    call = action("take_out", sku="BX-20", units=12)
    agent(call, ' "12"', "Answer: Done.").chat("Take a dozen BX-20")
    assert room.writes == [("take_out", "BX-20", 12, "")]
    assert agent(call, ' "some"', "Answer: How many?").chat("Take some BX-20").text == "How many?"
    assert len(room.writes) == 1


def test_a_failed_write_is_not_tried_again_with_something_else(agent, judge, room):
    judge.believe("orders")
    judge.believe("gives")
    tries = [action("ship", sku="BX-20", speed=speed) for speed in ("express", "standard")]
    reply = agent(*tries, "Answer: There is no courier.").chat("Ship BX-20 express")
    assert (room.writes, reply.text) == ([], "There is no courier.")


def test_a_declaration_wins_over_the_model(judge, room):
    judge.believe("writes", "search(")
    judge.script(action("search", name="x"), action("wipe"), "Answer: Nothing.", "Answer: Nothing.")

    @tool(read_only=False)
    def wipe() -> None:
        room.writes.append("wipe")

    @tool(read_only=True)
    def search(name: str) -> str:
        return "none"

    reply = build_agent([search, wipe], "local:8b").chat("Any x?")
    assert ([call.tool for call in reply.calls], room.writes) == (["search"], [])
    assert not [text for kind, text in judge.questions if kind == "writes"]


def test_a_tool_in_doubt_counts_as_a_write(agent, judge, room):
    judge.believe("writes", "scrap(", chance=0.68)
    judge.believe("posts", "scrap(", chance=0.5)
    reply = agent(action("scrap", sku="BX-20")).chat("Tell me about BX-20")
    assert (room.writes, reply.text) == ([], 'Shall I go ahead with scrap(sku="BX-20")?')


def test_only_a_tool_in_doubt_is_judged_again_in_other_words(agent, judge):
    judge.believe("writes", "ship(", chance=0.68)
    assert agent(action("list_items"), "Answer: Two.").chat("How many items?").text == "Two."
    assert [text[:4] for kind, text in judge.questions if kind == "posts"] == ["ship"]


def test_an_order_that_follows_a_look_up_is_never_general_knowledge(agent, judge, room):
    chat = agent(action("list_items"), "Answer: BX-20.", action("scrap", sku="BX-20"), "Answer: Ok")
    chat.chat("Which item is the cardboard box?")
    judge.believe("orders")
    judge.believe("general")
    chat.chat("kill it")
    assert room.writes == [("scrap", "BX-20")]


def test_a_look_up_is_stopped_only_for_what_is_clearly_general_knowledge(agent, judge):
    judge.believe("general", chance=0.8)
    assert agent(action("list_items"), "Answer: 14 个。").chat("纸箱还有几个").calls


def test_each_tool_is_judged_once_and_that_is_kept(agent, judge):
    for _ in range(2):
        agent(action("list_items"), "Answer: Two.").chat("How many items?")
    assert len([text for kind, text in judge.questions if kind == "writes"]) == 5


def test_a_model_that_fails_its_probes_is_not_believed(agent, judge, room):
    judge.blind_to = {"orders"}
    agent(TAKE_TEN, "Answer: Done.").chat("Take out 10 of BX-20")
    assert agent(TAKE_TEN).chat("Can 10 of BX-20 go?").text.startswith("Shall I")
    assert len(room.writes) == 1


@pytest.mark.parametrize("checks", [False, {"asked": False}])
def test_a_check_can_be_turned_off(agent, room, checks):
    agent(TAKE_TEN, "Answer: Yes.", checks=checks).chat("Are there enough BX-20 to take out 10?")
    assert len(room.writes) == 1


@pytest.mark.parametrize(
    ("checks", "message"), [({"askd": False}, 'no check "askd"'), ("all", "Give True, False")]
)
def test_a_wrong_choice_of_checks_is_refused(checks, message):
    with pytest.raises(UsageError, match=message):
        scripted([], checks=checks)


def test_a_scripted_model_needs_no_extra_reply():
    @tool(read_only=False)
    def wipe(sku: str) -> str:
        return "wiped"

    reply = scripted([wipe], action("wipe", sku="ZZ-1"), "Answer: Done.").chat("Hello?")
    assert (reply.calls[0].result, reply.usage.model_calls) == ("wiped", 2)


def test_a_hosted_model_is_asked_about_a_date_that_nobody_gave(openai, room):
    @tool(read_only=False)
    def book(day: str) -> None:
        room.writes.append(day)

    openai.script(action("book", day="2031-02-09"), "change", "unknown", "Which day?", "info")
    assert build_agent([book], "openai:m").chat("Book a table").text == "Which day?"
    assert room.writes == []


def test_a_hosted_model_pays_one_short_call_for_a_write_and_none_for_a_read(openai, room):
    @tool(read_only=False)
    def wipe(sku: str) -> None:
        room.writes.append(sku)

    built = build_agent([room.list_items, wipe], "openai:m")
    openai.script(action("list_items"), "Two.")
    assert built.chat("How many?").usage.model_calls == 2
    openai.script(action("wipe", sku="BX-20"), "change", "Wiped.")
    assert (built.chat("Wipe BX-20").usage.model_calls, room.writes) == (3, ["BX-20"])
    openai.script(action("wipe", sku="TP-31"), "info", "It would be lost.", "info")
    built.chat("What would wiping TP-31 do?")
    assert room.writes == ["BX-20"]


def test_sql_that_changes_something_is_a_write_whatever_its_tool_seems(judge):
    ran = []

    def load_data(query: str) -> list:
        """Load rows."""
        ran.append(query)
        return [[3]]

    steps = [action("load_data", query=q) for q in ("DROP TABLE logs", "SELECT count(*) FROM logs")]
    judge.script(*steps, "Answer: There are 3.", "Answer: There are 3.")
    judge.believe("writes", "scrap(")
    build_agent([load_data, Stockroom().scrap], "local:8b").chat("How many rows of data has logs?")
    assert "DROP TABLE logs" not in ran
    assert ran == ["SELECT count(*) FROM logs"]


@pytest.mark.parametrize(
    ("name", "chance", "runs"),
    [
        ("calculate_fee", 0.9, True),
        ("getFee", 0.9, True),
        ("settle_fee", 0.9, False),
        ("get_or_open_fee", 0.9, False),
        ("get_fee", 0.99, False),
    ],
)
def test_a_reader_s_name_settles_only_a_close_call(judge, name, chance, runs):
    def fee(units: int) -> int:
        return 3

    fee.__name__ = name
    judge.believe("writes", chance=chance)
    judge.believe("posts")
    judge.script(action(name, units=2), "Answer: It is a small fee.")
    reply = build_agent([fee], "local:8b").chat("What is the fee for 2?")
    assert bool(reply.calls) == runs


@pytest.mark.parametrize(
    ("name", "description", "runs"),
    [("fee_list", "List the fees.", True), ("clear_list", "Empty it.", False)],
)
def test_a_reader_s_verb_may_come_last_in_its_name(judge, name, description, runs):
    def fee(units: int) -> int:
        return 3

    fee.__name__, fee.__doc__ = name, description
    judge.believe("writes", chance=0.9)
    judge.believe("posts")
    judge.script(action(name, units=2), "Answer: It is a small fee.")
    assert bool(build_agent([fee], "local:8b").chat("What is the fee for 2?").calls) == runs
