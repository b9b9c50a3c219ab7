from __future__ import annotations

import asyncio
import datetime
import enum
import functools
import sys
import threading
from typing import Annotated, Literal

import pytest
from llama_index.core.tools import FunctionTool, QueryEngineTool
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from llama_index.core.workflow import Context
from pydantic import AfterValidator, BaseModel, Field

from helpers import action, scripted
from surestep import UsageError, tool
from surestep_tools.demo import add, get_weather


class Room(BaseModel):
    floor: int
    wing: str = "north"


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


def book(
    room: Room,
    day: datetime.date,
    size: Size = Size.SMALL,
    seats: Annotated[int, Field(le=5)] = 2,
    drink: Literal["tea", "water"] | None = None,
):
    """Book a room.

    Args:
        seats: How many people come.
    """
    return room.floor + 1, day.year, size.name, seats, drink


def call(tools, name, **args):
    return scripted(tools, action(name, **args), "Done").chat("Go.").calls[0]


@pytest.mark.parametrize("wrap", [lambda f: f, FunctionTool.from_defaults])
def test_numbers_sent_as_text_are_added_as_numbers(wrap):
    assert call([wrap(add)], "add", a="2", b="3").result == 5


@pytest.mark.parametrize("wrap", [lambda f: f, FunctionTool.from_defaults])
def test_arguments_arrive_as_their_own_types(wrap):
    done = call([wrap(book)], "book", room={"floor": "3"}, day="2027-01-02", size="Large")
    assert done.result == (4, 2027, "LARGE", 2, None)


@pytest.mark.parametrize("wrap", [lambda f: f, FunctionTool.from_defaults])
@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ({"seats": 9}, "less than or equal to 5"),
        ({"seats": 2.5}, "valid integer"),
        ({"drink": "gin"}, "'tea' or 'water'"),
        ({"day": 20270102}, "not a date"),
        ({"room": {}}, '"room.floor" is missing'),
        ({"room": {"floor": 1, "view": 1}}, 'no field "view"'),
        ({"colour": "red"}, 'no argument "colour"'),
    ],
)
def test_a_wrong_call_does_not_run_and_the_model_is_told_why(wrap, wrong, advice):
    args = {"room": {"floor": 1}, "day": "2027-01-02"} | wrong
    agent = scripted([wrap(book)], action("book", **args), "Sorry")
    assert agent.chat("Go.").calls == []
    assert advice in agent.llm.prompts[1]


def test_a_tool_is_shown_as_one_signature():
    assert scripted([book]).tool_schemas[0].line == (
        'book(room: {floor: int, wing: str = "north"}, day: "YYYY-MM-DD", '
        'size: "small"|"large" = "small", seats: int = 2, drink: "tea"|"water" = null): '
        "Book a room. seats: How many people come."
    )


class Line(BaseModel):
    weight: int = Field(description="In grams.")


def test_the_fields_of_an_object_are_shown_with_their_descriptions():
    def ship(first: Line, rest: list[Line]):
        pass

    line = scripted([ship]).tool_schemas[0].line
    assert line.endswith("): first.weight: In grams. rest.weight: In grams.")


def test_unusual_signatures_work():
    def odd(schema: int, /, _id: str, *rest: int, self: bool = False, **more):
        return schema, _id, rest, self, more

    done = call([odd], "odd", schema="1", _id=7, rest=["2", 3], self="true", x=1)
    assert done.result == (1, "7", (2, 3), True, {"x": 1})


def test_a_validator_is_applied_once_and_a_tool_cannot_rewrite_its_call():
    def pay(cents: Annotated[int, AfterValidator(lambda v: v * 100)], tags: dict):
        tags["seen"].append(2)
        return cents

    done = call([pay], "pay", cents=2, tags={"seen": [1]})
    assert (done.result, done.args) == (200, {"cents": 2, "tags": {"seen": [1]}})


def test_a_coroutine_behind_a_sync_wrapper_is_awaited():
    async def double(n: int):
        return 2 * n

    wrapped = functools.wraps(double)(lambda n: double(n))  # noqa: PLW0108
    assert call([FunctionTool.from_defaults(wrapped)], "double", n=4).result == 8


def test_an_enormous_integer_is_a_result():
    def power():
        return 10**5000

    assert call([power], "power").observation.startswith("10000")


def test_no_part_of_a_key_is_shown_and_ordinary_text_is_left_alone(monkeypatch, capsys):
    monkeypatch.setenv("MY_API_KEY", "abcdefghij" * 4)
    monkeypatch.setenv("SORT_KEY", "created_at")

    def columns():
        return "created_at postgres://user:password@host"

    step = f"Thought: {'x' * 280} {'abcdefghij' * 4}\nAction: columns"
    reply = scripted([columns], step, "Done", verbose=True).chat("Go.")
    assert "abcdefghij" not in capsys.readouterr().err
    assert reply.calls[0].observation == columns()


def test_partials_generators_and_async_functions_work():
    async def double(n: int):
        return 2 * n

    def count(n: int):
        yield from range(n)

    assert call([functools.partial(add, b=10)], "add", a=1).result == 11
    assert call([double], "double", n=4).result == 8
    assert call([count], "count", n=3).result == [0, 1, 2]


def test_tool_specs_and_other_llama_index_tools_work():
    class Spec(BaseToolSpec):
        spec_functions = ("shout",)

        def shout(self, text: str):
            """Shout."""
            return text.upper()

    class Engine:
        async def aquery(self, text):
            return f"found {text}"

    assert call([Spec()], "shout", text="hi").result == "HI"
    finder = QueryEngineTool.from_defaults(Engine(), name="find", description="Find.")
    assert call([finder], "find", input="bees").observation == "found bees"


def test_a_context_tool_keeps_state_across_turns():
    async def tally(ctx: Context):
        await ctx.store.set("n", await ctx.store.get("n", default=0) + 1)
        return await ctx.store.get("n")

    agent = scripted([tally], *[action("tally"), "Done"] * 2)
    assert [agent.chat("Go.").calls[0].result for _ in range(2)] == [1, 2]


def test_a_direct_result_is_the_answer():
    direct = FunctionTool.from_defaults(add, return_direct=True)
    assert scripted([direct], action("add", a=1, b=2)).chat("Go.").text == "3"


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (KeyError("x"), "KeyError: 'x'"),
        (TimeoutError(), "TimeoutError"),
        (StopIteration(), "StopIteration"),
        (asyncio.CancelledError(), "CancelledError"),
        (ValueError("bad key hunter2hunter2"), "bad key [redacted]"),
    ],
)
def test_a_raising_tool_is_explained_to_the_model(error, shown, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "hunter2hunter2")

    def broken():
        raise error

    agent = scripted([broken], action("broken"), "It failed.")
    assert shown in agent.chat("Go.").calls[0].error
    assert shown in agent.llm.prompts[1]


def test_a_tool_that_exits_does_not_end_the_program():
    def leave():
        sys.exit(3)

    assert "SystemExit(3)" in call([leave], "leave").error


def test_calls_in_one_step_run_side_by_side_and_keep_their_order():
    everyone = threading.Barrier(12)

    def meet(n: int):
        everyone.wait(20)
        return n

    reply = scripted([meet], "\n".join(action("meet", n=n) for n in range(12)), "Met").chat("Go.")
    assert [done.result for done in reply.calls] == list(range(12))


def test_a_hung_tool_times_out():
    release = threading.Event()

    def hang():
        release.wait()

    @tool(timeout=0.02)
    async def stall():
        await asyncio.Event().wait()

    reply = scripted([hang, stall], "Action: hang(), stall()", "Slow", tool_timeout=0.05).chat(
        "Go."
    )
    release.set()
    assert [done.error for done in reply.calls] == [
        "TimeoutError: no result after 0.05 s",
        "TimeoutError: no result after 0.02 s",
    ]


def takes_a_lock(lock: threading.Thread): ...


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([add, FunctionTool.from_defaults(add)], 'two tools are named "add"'),
        (["add"], "is not a tool"),
        ([lambda: 1], "lambda has no name"),
        ([takes_a_lock], '"takes_a_lock" cannot be described'),
    ],
)
def test_bad_tools_are_refused(tools, message):
    with pytest.raises(UsageError, match=message):
        scripted(tools)


def test_the_sample_weather_takes_any_case():
    assert [get_weather(city) for city in ("NY", "bj", "Oslo")] == [20, 30, -1]
