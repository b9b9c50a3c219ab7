"""The proxy as the official client sees it."""

import json

import httpx
import openai
import pytest
from pydantic import BaseModel

from fakes import Fail, Say
from helpers import action, sent
from serving import eventually, process
from surestep import trace
from surestep.proxy.results import output_of
from surestep.tools.options import ToolOptions
from surestep.tracing.setup import stop_tracing


def function(tool, description, /, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    described = {"name": tool, "description": description, "parameters": parameters}
    return {"type": "function", "function": described}


TEXT = {"type": "string"}
STOCK = function("stock", "How many of an item are left.", sku=TEXT)
SCRAP = function("scrap", "Scrap an item.", sku=TEXT)
BOTH = f"{action('stock', sku='BX-20')}\n{action('stock', sku='TP-31')}"


def user(text):
    return {"role": "user", "content": text}


def step(client, *messages, tools=(STOCK, SCRAP), stream=False, **more):
    messages = [user(m) if isinstance(m, str) else m for m in messages]
    request = {"model": "any", "messages": messages, "tools": list(tools), **more}
    if not stream:
        return client.chat.completions.create(**request)
    with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as flow:
        return flow.get_final_completion()


def calls(done):
    made = done.choices[0].message.tool_calls or ()
    return [(call.function.name, json.loads(call.function.arguments)) for call in made]


def with_results(done, *results):
    message = done.choices[0].message
    pairs = zip(message.tool_calls, results, strict=True)
    answers = [{"role": "tool", "tool_call_id": c.id, "content": text} for c, text in pairs]
    return [message.model_dump(exclude_none=True), *answers]


@pytest.mark.parametrize("stream", [False, True])
def test_calls_come_back_as_tool_calls_and_their_results_give_the_answer(client, judge, stream):
    sdk, question = client(BOTH, "Answer: 14 and 3."), "Stock of BX-20 and TP-31?"
    first = step(sdk, question, stream=stream)
    assert calls(first) == [("stock", {"sku": "BX-20"}), ("stock", {"sku": "TP-31"})]
    assert (first.choices[0].finish_reason, first.usage.total_tokens > 0) == ("tool_calls", True)
    asked, fourteen, three = with_results(first, "14", "3")
    [choice] = step(sdk, question, asked, three, fourteen, stream=stream).choices
    assert (choice.message.content, choice.finish_reason) == ("14 and 3.", "stop")
    assert "Observation: 14\nObservation: 3" in sent(judge.steps[-1])


def test_without_parallel_calls_one_comes(client):
    done = step(client(BOTH), "Stock of BX-20 and TP-31?", parallel_tool_calls=False)
    assert calls(done) == [("stock", {"sku": "BX-20"})]


def test_enums_and_nested_objects_are_converted_and_checked(client):
    place = {"type": "object", "properties": {"row": {"type": "integer", "minimum": 1}}}
    find = function("find", "Find an item.", size={"enum": ["small", "large"]}, place=place)
    tries = [action("find", size="Large", place={"row": row}) for row in (0, "3")]
    done = step(client(*tries), "Find the large one in row 3", tools=[find])
    assert calls(done) == [("find", {"size": "large", "place": {"row": 3}})]


def test_none_gives_no_call_before_or_after_a_result(client):
    sdk = client("Hello.", action("stock", sku="BX-20"), "Answer: There are 14.")
    assert step(sdk, "Scrap BX-20", tool_choice="none").choices[0].message.content == "Hello."
    so_far = with_results(step(sdk, "Stock of BX-20?"), "14")
    done = step(sdk, "Stock of BX-20?", *so_far, tool_choice="none")
    assert (done.choices[0].message.content, done.surestep["status"]) == (
        "There are 14.",
        "answered",
    )


NAMED = {"type": "function", "function": {"name": "stock"}}


@pytest.mark.parametrize("choice", ["required", NAMED])
def test_a_demanded_call_comes_though_the_model_would_answer(client, choice):
    done = step(client("Answer: Hi.", action("stock", sku="BX-20")), "Hi BX-20", tool_choice=choice)
    assert calls(done) == [("stock", {"sku": "BX-20"})]


def test_a_small_model_s_reply_is_started_with_the_named_tool(client, judge):
    done = step(client('(sku="BX-20")', model="small:2b"), "Hi BX-20", tool_choice=NAMED)
    assert calls(done) == [("stock", {"sku": "BX-20"})]
    assert sent(judge.steps[0]).endswith("Action: stock")


def test_a_named_tool_is_called_in_place_of_another_and_even_a_second_time(client):
    look = action("stock", sku="BX-20")
    sdk = client(action("scrap", sku="BX-20"), look, look)
    first = step(sdk, "Scrap BX-20", tool_choice=NAMED)
    again = step(sdk, "Scrap BX-20", *with_results(first, "14"), tool_choice=NAMED)
    assert calls(first) == calls(again) == [("stock", {"sku": "BX-20"})]


def test_a_required_call_that_never_comes_is_an_error(client):
    with pytest.raises(openai.InternalServerError, match="did not call stock or scrap in 3 tries"):
        step(client(*["Answer: No."] * 3), "Hi", tool_choice="required")


def test_required_does_not_let_a_question_or_a_made_up_id_write(client):
    sdk = client(action("scrap", sku="BX-20"), action("stock", sku="BX-20"))
    done = step(sdk, "Is BX-20 worth keeping?", tool_choice="required")
    assert calls(done) == [("stock", {"sku": "BX-20"})]
    sdk = client(action("scrap", sku="ZZ-99"))
    done = step(sdk, "Scrap it", tools=[SCRAP], tool_choice="required")
    assert (calls(done), done.choices[0].message.content) == ([], "What should I use for sku?")


@pytest.mark.parametrize(
    "result",
    [
        "locked\n\nFix the errors and try again.",
        "The tool call was denied.",
        json.dumps({"error": "locked", "log": "x" * 3000}),
    ],
)
def test_a_failed_write_is_not_reported_as_done(client, judge, result):
    judge.believe("claims", "I scrapped")
    sdk = client(
        action("scrap", sku="BX-20"), "Answer: I scrapped it.", "Answer: Sorry, I could not."
    )
    so_far = with_results(step(sdk, "Scrap BX-20"), result)
    assert step(sdk, "Scrap BX-20", *so_far).choices[0].message.content == "Sorry, I could not."


def test_required_does_not_make_a_write_twice(client):
    scrap = action("scrap", sku="BX-20")
    sdk = client(f"{scrap}\n{scrap}", "Answer: Done.", scrap, action("stock", sku="BX-20"))
    so_far = with_results(step(sdk, "Scrap BX-20", tool_choice="required"), "ok")
    done = step(sdk, "Scrap BX-20", *so_far, tool_choice="required")
    assert calls(done) == [("stock", {"sku": "BX-20"})]


def test_a_long_draft_that_is_sent_back_is_never_streamed(client, judge):
    judge.believe("claims", "scrapped")
    draft = Say("Answer: I scrapped all 99 of them" + ", and that is that" * 9, delay=0.005)
    sdk = client(draft, action("stock", sku="BX-20"))
    assert not step(sdk, "How many BX-20 are left?", stream=True).choices[0].message.content
    sdk = client(action("scrap", sku="BX-20"), draft, "Answer: Perhaps.")
    done = step(sdk, "Is it worth keeping?", tools=[SCRAP], stream=True)
    assert done.choices[0].message.content == "Perhaps."


def test_under_none_an_order_is_not_said_to_be_done(client, judge):
    judge.believe("claims", "scrapped")
    done = step(client("Answer: I scrapped BX-20."), "Scrap BX-20", tool_choice="none")
    assert done.choices[0].message.content == "I have not changed anything."


def test_a_strict_tool_gets_null_for_what_nobody_gave(client):
    units = {"type": "integer"}
    take = function("take_out", "Take.", sku=TEXT, units=units, note={"type": ["string", "null"]})
    sdk = client(action("take_out", sku="BX-20", units=2))
    done = step(sdk, "Take out 2 of BX-20", tools=[take])
    assert calls(done) == [("take_out", {"sku": "BX-20", "units": 2, "note": None})]


def test_a_tool_that_repeats_can_be_polled(client):
    look = action("stock", sku="BX-20")
    sdk = client(look, look, declared={"stock": ToolOptions(repeatable=True)})
    so_far = with_results(step(sdk, "Stock of BX-20?"), "still counting")
    assert calls(step(sdk, "Stock of BX-20?", *so_far)) == [("stock", {"sku": "BX-20"})]


def test_a_declaration_wins_over_the_model_s_judgement(client):
    sdk = client(action("scrap", sku="BX-20"), declared={"scrap": ToolOptions(read_only=True)})
    assert calls(step(sdk, "What is BX-20 worth as scrap?")) == [("scrap", {"sku": "BX-20"})]


def test_a_format_holds_for_the_answer_and_not_for_the_calls(client):
    class Left(BaseModel):
        left: int

    sdk = client(action("stock", sku="BX-20"), "Answer: 14.", '{"left": 14}')
    described = {"name": "Left", "schema": Left.model_json_schema()}
    form = {"response_format": {"type": "json_schema", "json_schema": described}}
    so_far = with_results(step(sdk, "Stock of BX-20?", **form), "14")
    assert (
        step(sdk, "Stock of BX-20?", *so_far, **form).choices[0].message.content == '{"left": 14}'
    )


def test_the_cap_and_the_stop_cut_an_answer(client):
    sdk = client(*["one two three four"] * 2)
    [capped] = step(sdk, "Count", tools=(), max_tokens=2).choices
    assert (capped.message.content, capped.finish_reason) == ("one two", "length")
    assert step(sdk, "Count", tools=(), stop=" four").choices[0].message.content == "one two three"


def test_each_prompt_goes_on_from_the_last_and_a_new_proxy_can_take_over(client, judge):
    look, question = ' I need the stock.\nAction: stock(sku="BX-20")', "Stock of BX-20?"
    ending = (" That answers it.", " There are 14.")
    sdk = client(look, *ending, model="small:2b")
    so_far = with_results(step(sdk, question), "14")
    assert step(sdk, question, *so_far).choices[0].message.content == "There are 14."
    assert sent(judge.steps[1]).startswith(sent(judge.steps[0]) + look)
    fresh = client(*ending, model="small:2b")
    assert step(fresh, question, *so_far).choices[0].message.content == "There are 14."


def test_an_earlier_turn_s_result_gives_a_write_its_id(client):
    call = {"id": "a", "type": "function", "function": {"name": "gone", "arguments": "{oops"}}
    earlier = [
        "What is broken?",
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "{'sku': 'TP-31'}"},
        {"role": "assistant", "content": "The tape."},
    ]
    done = step(client(action("scrap", sku="TP-31")), *earlier, "Scrap it")
    assert calls(done) == [("scrap", {"sku": "TP-31"})]


def test_a_tool_that_is_no_longer_offered_may_be_in_the_turn(client):
    sdk = client(action("stock", sku="BX-20"), *["Answer: I found nothing."] * 2)
    so_far = with_results(step(sdk, "Stock of BX-20?"), "[]")
    done = step(sdk, "Stock of BX-20?", *so_far, tools=[SCRAP])
    assert done.choices[0].message.content == "I found nothing."


@pytest.mark.parametrize(
    ("content", "text", "failed"),
    [
        ("{'a': True, 'b': None}", '{"a": true, "b": null}', False),
        ('{"city": "\\u5317\\u4eac"}', '{"city": "北京"}', False),
        ("[1] is a note", "[1] is a note", False),
        ("007", "007", False),
        ("None", "", False),
        ("Error: KeyError('x')\n Please fix your mistakes.", "KeyError('x')", True),
    ],
)
def test_a_result_is_read_as_frameworks_write_it(content, text, failed):
    output = output_of("tool", content)
    assert (output.content, output.is_error) == (text, failed)


CALL = {"id": "a", "type": "function", "function": {"name": "stock", "arguments": "{}"}}


@pytest.mark.parametrize(
    ("more", "param"),
    [
        ({"messages": [user("Hi"), {"role": "assistant", "tool_calls": [CALL]}]}, "messages"),
        ({"messages": [{"role": "tool", "tool_call_id": "a"}]}, "messages[0].tool_call_id"),
        ({"messages": [user(" ")]}, "messages"),
        ({"tools": [STOCK, STOCK]}, "tools"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [function("f", "", a={"enum": 3})]}, "tools[0].function.parameters"),
        ({"tool_choice": "required", "tools": []}, "tool_choice"),
        ({"tool_choice": {"function": {"name": "stok"}}}, "tool_choice"),
        ({"tool_choice": "always"}, "tool_choice"),
        ({"functions": [STOCK["function"]]}, "functions"),
        ({"logprobs": True}, "logprobs"),
        ({"n": 2}, "n"),
    ],
)
def test_a_bad_request_is_refused_by_its_field_before_any_model_call(proxy, judge, more, param):
    body = {"messages": [user("Hi")], "tools": [STOCK]} | more
    response = httpx.post(f"{proxy()}/chat/completions", json=body)
    assert (response.status_code, response.json()["error"]["param"]) == (400, param)
    assert judge.chats == []


def test_it_has_the_server_s_guards(proxy):
    url = f"{proxy(api_key='a-long-secret-1', max_body=100)}/chat/completions"
    key = {"Authorization": "Bearer a-long-secret-1"}
    assert httpx.post(url, json={}).status_code == 401
    assert httpx.post(url, json={"messages": [user("a" * 200)]}, headers=key).status_code == 413


def test_a_failing_model_is_an_error_in_openai_s_form(client):
    with pytest.raises(openai.InternalServerError, match="out of memory"):
        step(client(Fail(500, {"error": "out of memory"})), "Hi", tools=(), stream=True)


def test_a_client_that_leaves_cancels_its_model_call(proxy, judge):
    url = proxy(Say(" ".join(map(str, range(2000))), delay=0.05))
    body = {"messages": [user("Count")], "stream": True}
    with httpx.stream("POST", f"{url}/chat/completions", json=body, timeout=60):
        eventually(lambda: judge.chats)
    assert judge.hung_up.wait(30)


def test_each_step_is_a_trace_in_one_session(client, collector):
    trace()
    sdk = client(action("stock", sku="BX-20"), "Answer: 14.", checks=False)
    step(sdk, "Stock of BX-20?", *with_results(step(sdk, "Stock of BX-20?"), "14"))
    stop_tracing()
    first, second = (span for span in collector.spans if span.kind == "AGENT")
    assert first.attributes["output.value"] == 'stock(sku="BX-20")'
    assert first.trace != second.trace
    assert first.attributes["session.id"] == second.attributes["session.id"]


def test_the_command_prints_the_base_url(ollama):
    ollama.script(action("stock", sku="BX-20"))
    with process("proxy", "-m", "plain:8b", "--port", 0, "--no-check", "all") as child:
        sdk = openai.OpenAI(base_url=child.stdout.readline().strip(), api_key="x")
        assert [model.id for model in sdk.models.list()] == ["plain:8b"]
        assert calls(step(sdk, "Stock of BX-20?")) == [("stock", {"sku": "BX-20"})]
