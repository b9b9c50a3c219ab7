"""A name that reaches a tool in the wrong form: romanised, untranslated, or in place of an id."""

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
    judge.script(ROMANISED, "Answer: 没有。", AS_WRITTEN, "Answer: 还有 85 元。")
    reply = build_agent([balance_tool("Get a balance.")], "local:8b").chat("周小满还有多少钱")
    assert [call.args["name"] for call in reply.calls] == ["Zhou Xiaoman", "周小满"]
    assert "spelt as they wrote it" in sent(judge.steps[2])


@pytest.mark.parametrize(
    ("message", "tries"),
    [("¿Cuánto cuesta alquilar un remolque?", 2), ("What does a bus cost?", 1)],
)
def test_an_error_s_list_is_tried_only_as_a_translation(judge, message, tries):
    @tool(read_only=True)
    def rate(kind: str) -> str:
        """The daily rate."""
        return "30" if kind == "trailer" else "Error: kind must be van, trailer or truck"

    judge.script(action("rate", kind="bus"), "Answer: No.", action("rate", kind="trailer"))
    judge.script("Answer: 30.")
    assert len(build_agent([rate], "local:8b").chat(message).calls) == tries


@pytest.mark.parametrize(("key", "returned"), [("K7", ["K7"]), ("K8", [])])
def test_a_refused_name_is_swapped_only_for_its_own_id(stock_judge, key, returned):
    done = []

    @tool(read_only=True)
    def holders() -> str:
        """Who has which key."""
        return "Odile has K7. Piet has K8."

    @tool(read_only=False)
    def hand_in(key: str) -> str:
        """Take a key back."""
        if not key.startswith("K"):
            return f"Error: there is no key {key}"
        done.append(key)
        return "ok"

    stock_judge.believe("orders")
    stock_judge.script(action("hand_in", key="Odile"), "Answer: I could not.", action("holders"))
    stock_judge.script(action("hand_in", key=key), "Answer: Sorry, I could not do more.")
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
