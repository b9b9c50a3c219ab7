import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surestep.agent.toolbox import check_tools
from surestep.protocols import labels
from surestep.protocols.literals import read_value
from surestep.protocols.markup import CALL_TAG
from surestep.protocols.reading import read_reply
from surestep.protocols.steps import Answer, Calls, Retry


def add(a: float, b: float): ...
def multiply(a: float, b: float): ...
def get_weather(city: str): ...
def search(query: str, limit: int = 5): ...
def create_event(title: str, attendees: list[str], place: dict): ...
def now(): ...
def clean(folder: str = "/"): ...


FUNCTIONS = [add, multiply, get_weather, search, create_event, now, clean]
TOOLS = {name: tool.schema for name, tool in check_tools(FUNCTIONS, None).items()}
RECORDED = Path(__file__).parents[1] / "data" / "replies.jsonl"
CASES = [json.loads(line) for line in RECORDED.read_text(encoding="utf-8").splitlines()]


def read(text):
    match read_reply(text, TOOLS):
        case Calls(requests=requests):
            return {"calls": [{"tool": r.tool, "args": r.args} for r in requests]}
        case Answer(text=answer):
            return {"answer": answer}
    return {"retry": True}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_replies_as_models_write_them(case):
    assert read(case["reply"]) == case["expect"]


ARGS = '{"a": 1, "b": 2}'


@pytest.mark.parametrize(
    "text",
    [
        f"**Action**: add\n**Action Input**: {ARGS}",
        f"__Action:__ add\n__Action Input:__ {ARGS}",
        f"### Thought\nSum.\n### Action\nadd\n### Action Input\n{ARGS}",
        f"- Thought: Sum.\n- Action: add\n- Action Input: {ARGS}",
        f"1. Thought: Sum.\n2. Action: add\n3. Action Input: {ARGS}",
        f"> Action: add\n> Action Input: {ARGS}",
        f"ACTION: add\naction_input: {ARGS}",
        f"Thought 1: Sum.\nAction 1: add\nAction Input 1: {ARGS}",
        f"Thought: I will add. Action: add Action Input: {ARGS}",
        f"Action: add, Action Input: {ARGS}",
        f"I should add them.\nAction: add\nAction Input: {ARGS}",
        f"Action: add\nAction Input:\n```json\n{ARGS}\n```",
        f"Action: add\nAction Input: `{ARGS}`",
        f"Action: add\n{ARGS}",
        f"Action: add (to get the total)\nAction Input: {ARGS}",
        f"Action: add()\nAction Input: {ARGS}",
        f"Action: functions.add\nAction Input: {ARGS}",
        f'Action: "add"\nAction Input: {ARGS}',
        f"Action: [add]\nAction Input: {ARGS}",
        f"Action: **add**\nAction Input: {ARGS}",
        f"Action: Use the add tool\nAction Input: {ARGS}",
        f"Action: add\nAction Input: {json.dumps(ARGS)}",
        f"Action: add\nAction Input: {ARGS}\nAnswer: 4",
        f"Action: add\nAction Input: {ARGS}\n**Observation:** 4\n**Answer:** 4",
        f"Action: add\nAction Input: {ARGS} Observation: 4",
        f"Action: add\nAction Input: {ARGS}\nResult: 4\nAction: add\nAction Input: {{}}",
        f"动作：add\n动作输入：{ARGS}\n观察：4\n答案：4",
        "Action: add\nAction Input: {a: 1, b: 2,}",
        'Action: add\nAction Input: {\n "a": 1, // first\n "b": 2 # second\n}',
        "Action: add\nAction Input: {“a”：1，“b”：2}",
        'Action: add\nAction Input: {"a": "１", "B": " 2 "}',
        "Action: add\nAction Input: a=1, b=2",
        "Action: add\nAction Input:\na: 1\nb: 2",
        "Action: add\nAction Input: 1, 2",
        "Action: add\nAction Input: [1, 2]",
        "Action: add\nAction Input: add(1, 2)",
        "Action: add(1, b=2)",
        "Action: `add(1, 2)`",
        "Action：add（a=1，b=2）",
        "add(1, 2)",
        "[add(a=1, b=2)]",
        f'Action: add\nAction Input: {{"type": "object", "properties": {ARGS}}}',
        f'Action: add\nAction Input: {{"name": "add", "arguments": {ARGS}}}',
        'Action: add\nAction Input: {"a": {"type": "number", "value": 1}, "b": 2}',
        f'<tool_call>[{{"name": "add", "arguments": {ARGS}}}]</tool_call>',
        f'Let me see.<tool_call>{{"name": "add", "arguments": {json.dumps(ARGS)}}}',
        f'[TOOL_CALLS][{{"name": "add", "arguments": {ARGS}}}]',
        f"<function=add>{ARGS}</function>",
        "<tool_call>\n<function=add>\n<parameter=a>\n1\n</parameter>\n"
        "<parameter=b>\n2\n</parameter>\n</function>\n</tool_call>",
        f'```json\n{{"tool": "add", "args": {ARGS}}}\n```',
        f'{{"type": "function", "function": {{"name": "add", "arguments": {ARGS}}}}}',
        f'I will add them.\n{{"name": "add", "arguments": {ARGS}}}',
        f"Action: add\nParams: {ARGS}",
        f"Action: add\nAction Input = {ARGS}",
        f"I need the sum. Action: add Action Input: {ARGS}",
        f"Step 1: Action: add\nAction Args: {ARGS}",
        f"行動：add\n行動輸入：{ARGS}",
        f"Thought: Do I know? Answer: not yet.\nAction: add\nAction Input: {ARGS}",
        f'<|tool_call|>{{"name": "add", "arguments": {ARGS}, "reason": "a sum"}}',
        "Ok.\n<think>\nAction: multiply(1, 2)\nNo.\n</think>\nAction: add(1, 2)",
        "[THINK]Action: now[/THINK]Action: add(1, 2)",
        "Action: now\nNo.</think>Action: add(1, 2)",
        "Action: add(1, 2)\n<observation>3</observation>\nAction: multiply(3, 4)",
        "Action: add(1, 2)\nThat gives 3. Now:\nAction: multiply(3, 4)",
        f"Answer: no, wait.\n</think>\nAction: add\nAction Input: {ARGS}<|im_end|>",
    ],
)
def test_other_spellings_of_one_call(text):
    assert read(text) == {"calls": [{"tool": "add", "args": {"a": 1, "b": 2}}]}


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("tides, explained", "tides, explained"),
        ('"tides"', "tides"),
        ("{'query': 'a beginner's guide'}", "a beginner's guide"),
        ('{"query": "one\nObservation: two"}', "one\nObservation: two"),
        ('{"query": "the <think> tag"}', "the <think> tag"),
        (r'{"query": "\u4e2d\ud83d\ude00 C:\Users"}', "中😀 C:\\Users"),
        ('{"query": "https://example.org/#a // b", "limit": null}', "https://example.org/#a // b"),
        ('{"query": 1984}', "1984"),
        ('{"query": 3.10}', "3.10"),
        ("**tides**", "tides"),
        ("[urgent] tides", "[urgent] tides"),
        ('search(query="tides")', "tides"),
        ("\n```python\nx = 1\n\nprint(x)\n```", "x = 1\n\nprint(x)"),
        ('{"query": "[1, 2]"}', "[1, 2]"),
    ],
)
def test_text_arguments_arrive_unchanged(written, query):
    calls = read(f"Action: search\nAction Input: {written}")["calls"]
    assert calls == [{"tool": "search", "args": {"query": query}}]


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)\n```",
        '{"name": "Ada", "age": 36}',
        "[1] is the first reference.",
        "Minutes\nAction: ring the plumber\nObservation: the tap drips",
        "Models write `<tool_call>` to call a tool.",
        "You could write add(1, 2) for that.",
        "Tools: a hammer and a saw.",
        "Wrap it in <think> and </think>",
        "print(1) shows 1.",
        "Q1: 2+2?\nAnswer: 4\nQ2: 3+3?\nAnswer: 6",
        "You can get the time like this:\n```python\nnow()\n```",
        '{"name": "Now"}',
        "材料：木板\n工具：锤子",
    ],
)
def test_prose_and_data_are_answers_as_they_stand(text):
    assert read(text) == {"answer": text}


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("思考：够了。\n最终答案：二十度。", "二十度。"),
        ("Thought: I know it. Answer: 4", "4"),
        ("Answer: **4**", "**4**"),
        ("**Final Answer: It is 4.**", "It is 4."),
        ("Answer: End with\n</think>\nand go on.", "End with\n</think>\nand go on."),
        ("```\nThought: Ok.\n```\nAnswer: Run\n```\nls\n```\nnow.", "Run\n```\nls\n```\nnow."),
        ("Action: Final Answer\nAction Input: [1] Note: one\n\ntwo", "[1] Note: one\n\ntwo"),
        ("Answer: Write\nAction: add\nto add.", "Write\nAction: add\nto add."),
        ("Answer:\n```python\nx = 1\n```", "```python\nx = 1\n```"),
        ("Action: N/A\nAction Input: {}\nFinal Answer: Hi", "Hi"),
        ("Action:\nAnswer: Hi", "Hi"),
        ("Action: Final Answer\nAction Input: It is 4.", "It is 4."),
        ('{"action": "Final Answer", "action_input": "It is 4."}', "It is 4."),
    ],
)
def test_labelled_answers(text, answer):
    assert read(text) == {"answer": answer}


@pytest.mark.parametrize(
    "text",
    [
        "Thought: Checking.\nObservation: 31 degrees\nAnswer: It is 31.",
        "Action: None\nObservation: 31 degrees\nAnswer: It is 31.",
        "<think>Let me see",
        "Answer:",
        "Action: add",
        "Action: add(1, 2",
        "Action: add\nAction Input: 1,000",
        'Action: search\nAction Input: {"query": "a"}, limit=3',
        "Action: search\nAction Input: query=cats limit=3",
        'Action: search\nAction Input: topic="cats"',
        'Action: search\nAction Input: Here it is:\n{"query": "a"}',
        "Action: search\nAction Input:\nI will wait for the result.",
        '{"name": "add", "a": 1, "b": 2}',
        f'I will check. {{"name": "add", "arguments": {ARGS}}} Please wait.',
        'Action: clean\nThought: Carefully.\nAction Input: {"folder": "tmp"}',
        'Action: clean\n(folder="tmp")',
        "Action: clean\nAction Inp",
        '<tool_call>{"name": "clean"}\n{"folder": "tmp"}</tool_call>',
        "<function=clean><parameter=folder>tmp</function>",
        "Action: add(1, 2, 3)",
        "Action: add(1, multiply(2, 3))",
        "Action: add(__import__('os').getpid(), 1)",
        "Action: ad(1, 2)",
        "Action: add or multiply\nAction Input: " + ARGS,
        'Action: add\nAction Input: {"a": 2*4, "b": 1}',
        'Action: add\nAction Input: {"a": 1,000, "b": 1}',
        'Action: add\nAction Input: {"a": "1,5", "b": 1}',
        'Action: add\nAction Input: {"a": 1, "a": 2, "b": 1}',
        'Action: add\nAction Input: {"a": true, "b": NaN}',
        'Action: add\nAction Input: {"a": 1, "b": 2, "c": 3}',
        f"Action: add\nAction Input: {ARGS}\n{ARGS}",
        f"Action Input: {ARGS}",
        '{"name": "add", "arguments": {"a": 1, "b"',
        '{"name": "divide", "arguments": {"a": 1}}',
        "Action: add\nAction Input: " + "[" * 5000,
    ],
)
def test_what_is_ambiguous_or_wrong_is_asked_again(text):
    assert read(text) == {"retry": True}


@pytest.mark.parametrize(
    "text",
    [
        'Action: get_weather\nAction Input: {"city": "A"}\nAction: get_weather\nAction Input: B',
        'Action: get_weather("A"), get_weather("B")',
        '[get_weather(city="A"), get_weather(city="B")]',
        '{"name": "get_weather", "arguments": {"city": "A"}}\n'
        '{"name": "get_weather", "arguments": {"city": "B"}}',
    ],
)
def test_several_calls_in_one_reply(text):
    assert [call["args"]["city"] for call in read(text)["calls"]] == ["A", "B"]


def test_a_correction_does_not_repeat_an_invented_result():
    retry = read_reply("Action: divide(1, 2)\nObservation: 777", TOOLS)
    assert retry.said == "Action: divide(1, 2)"
    assert 'There is no tool "divide"' in retry.advice


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(JSON, st.booleans())
def test_any_json_reads_back_exactly(value, ascii_only):
    assert read_value(json.dumps(value, ensure_ascii=ascii_only)) == value


@given(st.text(), st.integers(0, 999), st.data())
def test_a_call_cut_anywhere_in_its_input_never_runs(query, limit, data):
    written = json.dumps({"query": query, "limit": limit})
    cut = written[: data.draw(st.integers(1, len(written) - 1))]
    assert read(f"Action: search\nAction Input: {cut}") == {"retry": True}


PARTS = ["Action:", "Action Input:", "Answer:", "Thought:", "<tool_call>", "<function=now>", "```"]
PARTS += [*"{}[]()\"',:=\n 1a", "add", "search", "now", "None", "kwargs", '"name"']


@given(st.lists(st.sampled_from(PARTS), max_size=14).map("".join))
def test_any_reply_gives_a_decision(text):
    assert isinstance(read_reply(text, TOOLS), Calls | Answer | Retry)


def test_a_reply_that_loops_is_searched_once_and_not_again_at_each_line():
    class Counting:
        calls = 0

        def search(self, text, at):
            self.calls += 1
            return CALL_TAG.search(text, at)

    pattern, text = Counting(), "Thought: So.\n" * 50 + "<tool_call>"
    found = {labels.search(pattern, text, at).start() for at in range(0, 650, 13)}
    assert (found, pattern.calls, labels.search(pattern, text, 655)) == ({650}, 1, None)
