"""A name that reaches a tool in the wrong form: romanised, or in place of an id."""

import pytest

from helpers import action, sent
from surestep import build_agent, tool


def balance_tool(description):
    def balance(name: str) -> dict:
        return {"yuan": 85} if name == "周小满" else {}

    balance.__doc__ = description
    return tool(read_only=True)(balance)


ROMANISED, AS_WRITTEN = action("balance", name="Zhou Xiaoman"), action("balance", name="周小满")


def test_a_tool_described_in_chinese_never_gets_a_romanised_name(judge):
    judge.script(ROMANISED, AS_WRITTEN, "Answer: 还有 85 元。")
    reply = build_agent([balance_tool("查余额。")], "local:8b").chat("周小满还有多少钱")
    assert [call.args for call in reply.calls] == [{"name": "周小满"}]


def test_any_other_tool_gets_the_user_s_spelling_once_it_finds_nothing(judge):
    judge.believe("gives")
    judge.script(ROMANISED, "Answer: 没有。", AS_WRITTEN, "Answer: 还有 85 元。")
    reply = build_agent([balance_tool("Get a balance.")], "local:8b").chat("周小满还有多少钱")
    assert [call.args["name"] for call in reply.calls] == ["Zhou Xiaoman", "周小满"]
    assert "spelt as they wrote it" in sent(judge.steps[2])


def test_a_number_that_stood_for_a_name_is_replaced_once_it_finds_nothing(judge):
    judge.script(
        action("balance", name="7314"), "Answer: 没有。", AS_WRITTEN, "Answer: 还有 85 元。"
    )
    reply = build_agent([balance_tool("查余额。")], "local:8b").chat("周小满还有多少钱")
    assert [call.args["name"] for call in reply.calls] == ["7314", "周小满"]


def test_a_made_up_id_in_a_name_s_place_gives_way_to_the_name(judge):
    judge.names = ["周小满"]
    judge.script(action("balance", name="7-314"), AS_WRITTEN, "Answer: 还有 85 元。")
    reply = build_agent([balance_tool("查余额。")], "local:8b").chat("周小满还有多少钱")
    assert [call.args["name"] for call in reply.calls] == ["周小满"]


def test_a_code_is_not_taken_for_a_romanised_name(judge):
    judge.believe("gives")
    judge.script(action("balance", name="USD"), "Answer: 没有。")
    assert build_agent([balance_tool("查余额。")], "local:8b").chat("美元还有多少").calls


@pytest.mark.parametrize(
    "listing",
    [
        "Odile has K7. Piet has K8.",
        "Odile (K7), Piet (K8)",
        '{"for": "Odile", "all": [{"key": "K8", "who": "Piet"}, {"key": "K7", "who": "Odile"}]}',
    ],
)
@pytest.mark.parametrize(("key", "returned"), [("K7", ["K7"]), ("K8", [])])
def test_a_refused_name_is_swapped_only_for_its_own_id(stock_judge, listing, key, returned):
    done = []

    @tool(read_only=True)
    def holders() -> str:
        """Who has which key."""
        return listing

    @tool(read_only=False)
    def hand_in(key: str) -> str:
        """Take a key back."""
        if not key.startswith("K"):
            return f"Error: there is no key {key}"
        done.append(key)
        return "ok"

    stock_judge.believe("orders")
    stock_judge.script(action("hand_in", key="Odile"), "Answer: I could not.", action("holders"))
    stock_judge.script(
        "Answer: It is in.", action("hand_in", key=key), "Answer: Sorry, I could not do more."
    )
    build_agent([holders, hand_in], "local:8b").chat("Odile is back, hand hers in")
    assert done == returned


@pytest.mark.parametrize(("read", "sent_to"), [('"attic"', ["attic"]), ("unknown", [])])
def test_a_name_in_other_words_must_be_read_twice(stock_judge, read, sent_to):
    done = []

    @tool(read_only=False)
    def store(room: str) -> str:
        """Put the box away."""
        done.append(room)
        return "ok"

    stock_judge.believe("orders")
    stock_judge.believe("gives")
    stock_judge.script(action("store", room="attic"), read, "Answer: Is that all?")
    build_agent([store], "local:8b").chat("Put the box away upstairs")
    assert done == sent_to


def test_a_name_is_not_taken_for_an_email_address(stock_judge):
    invited = []

    @tool(read_only=True)
    def people() -> list:
        """List the people."""
        return [{"name": "Odile", "email": "o.m@example.com"}]

    @tool(read_only=False)
    def invite(email: str) -> str:
        """Invite somebody."""
        invited.append(email)
        return "ok"

    stock_judge.believe("orders")
    stock_judge.script(action("invite", email="Odile"), action("people"))
    stock_judge.script(action("invite", email="o.m@example.com"), "Answer: Done.")
    build_agent([people, invite], "local:8b").chat("Invite Odile")
    assert invited == ["o.m@example.com"]


@pytest.mark.parametrize(
    ("value", "stored"),
    [("new street", []), ("<street>", []), ("her new street", []), ("New Street", ["New Street"])],
)
def test_words_for_what_belongs_there_are_no_value(stock_judge, value, stored):
    done = []

    @tool(read_only=False)
    def update(street: str) -> str:
        """Change where she lives."""
        done.append(street)
        return "ok"

    stock_judge.believe("orders")
    stock_judge.script(action("update", street=value), "Answer: Anything else?")
    build_agent([update], "local:8b").chat("Her new street is New Street")
    assert done == stored
