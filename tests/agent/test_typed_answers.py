import json
from pathlib import Path

import openai as sdk
import pytest
from pydantic import BaseModel, Field

from helpers import action, scripted
from stockroom import Stockroom
from surestep import (
    ModelError,
    Runs,
    ScriptedLLM,
    UsageError,
    Worker,
    build_agent,
    build_panel,
)
from surestep_tools.demo import add

SUM = (action("add", a=20, b=8), "Answer: It is 28.")


class Sum(BaseModel):
    total: int = Field(gt=0)


def test_tools_run_freely_and_only_the_last_step_is_constrained(ollama):
    ollama.script(*SUM, '{"total": 28}')
    reply = build_agent([add]).chat("20+8?", output_cls=Sum)
    assert (reply.output, reply.text, len(reply.calls)) == (Sum(total=28), "It is 28.", 1)
    assert ["format" in chat for chat in ollama.chats] == [False, False, True]


def test_a_class_for_one_question_does_not_hold_for_the_next():
    agent = scripted([add], *SUM, '{"total": 28}', "Answer: Bye.")
    assert agent.chat("20+8?", output_cls=Sum).output.total == 28
    assert agent.chat("Thanks").output is None


def test_each_field_has_its_receipt():
    class Found(BaseModel):
        name: str
        floors: list[int]
        year: int

    def building() -> dict:
        return {"name": "Elm House", "floors": [3, 12]}

    typed = '{"name": "Elm House", "floors": [12], "year": 1987}'
    reply = scripted([building], action("building"), "Answer: Elm.", typed, output_cls=Found).chat(
        "Which?"
    )
    fields = {r.field: r.call.tool for r in reply.receipts if r.field}
    assert fields == {"name": "building", "floors.0": "building"}
    assert reply.unsupported == ["1987"]


def test_a_wrong_one_is_corrected():
    agent = scripted([add], *SUM, '{"total": -1}', 'Here:\n```json\n{"total": "28"}\n```')
    assert agent.chat("20+8?", output_cls=Sum).output == Sum(total=28)
    assert "total: Input should be greater than 0" in agent.llm.prompts[-1]


def test_a_field_that_nothing_gives_is_sent_back_once(ollama):
    ollama.script(*SUM, '{"total": 4128}', '{"total": 28}')
    assert build_agent([add]).chat("20+8?", output_cls=Sum).output.total == 28


def test_one_that_cannot_be_had_is_an_error_that_keeps_the_calls():
    with pytest.raises(ModelError, match=r"no valid Sum in 3 tries(?s:.*)It is 28") as caught:
        scripted([add], *SUM, "no", "{}", "[]", output_cls=Sum).chat("20+8?")
    assert caught.value.calls[0].result == 28


def test_what_cannot_give_one_is_refused():
    with pytest.raises(UsageError, match="pydantic model's class"):
        scripted([add]).chat("20+8?", output_cls=dict)
    panel = build_panel([ScriptedLLM("a"), ScriptedLLM("b")], ScriptedLLM("c"))
    with pytest.raises(UsageError, match="cannot give a typed answer"):
        panel.chat("20+8?", output_cls=Sum)


@pytest.mark.parametrize("given", ["sum.json", json.dumps(Sum.model_json_schema())])
def test_ask_takes_a_schema_and_prints_only_json(cli, ollama, given):
    Path("sum.json").write_text(json.dumps(Sum.model_json_schema()), "utf-8-sig")
    ollama.script(*SUM, '{"total": 0}', '{"total": 28}')
    ran = cli("ask", "-t", "demo", "--schema", given, "20+8?")
    assert (json.loads(ran.out), "total = 28 ← add(" in ran.err) == ({"total": 28}, True)


@pytest.mark.parametrize(
    ("schema", "message"),
    [("{oops", "is not JSON"), ('{"total": 1}', "not the JSON Schema"), ("gone.json", "gone.json")],
)
def test_a_bad_schema_is_named_before_the_model_is_asked(cli, ollama, schema, message):
    ran = cli("ask", "--schema", schema, "Hi")
    assert (ran.code > 0, message in ran.err, ollama.chats) == (True, True, [])


def test_the_official_client_parses_a_served_answer(served):
    url = served(scripted([add], *SUM, '{"total": 28}'))
    done = sdk.OpenAI(base_url=f"{url}/v1", api_key="x").chat.completions.parse(
        model="Agent", messages=[{"role": "user", "content": "20+8?"}], response_format=Sum
    )
    assert done.choices[0].message.parsed == Sum(total=28)


def test_a_durable_run_keeps_one():
    with Runs() as runs, Worker(scripted([add], *SUM, '{"total": 28}')):
        done = runs.wait(runs.submit("20+8?", output_cls=Sum), 60)
    assert (done.reply.output, done.answer) == ({"total": 28}, '{"total": 28}')


def test_a_write_that_waits_for_the_user_gives_no_object(judge):
    room = Stockroom()
    judge.believe("writes", "take_out(")
    judge.script(*[action("take_out", sku="BX-20", units=5)] * 2, '{"total": 5}')
    with pytest.raises(ModelError, match='waiting for the user: "What should I use'):
        build_agent(room.tools, "local:8b").chat("Take out some BX-20", output_cls=Sum)


def test_a_field_that_may_be_null_is_not_forced_to_a_value(judge):
    class Left(BaseModel):
        left: int | None

    judge.script("I do not know.", '{"left": null}')
    assert build_agent([], "local:8b").chat("How many?", output_cls=Left).output.left is None
    assert {"type": "null"} in judge.steps[-1]["format"]["properties"]["left"]["anyOf"]
