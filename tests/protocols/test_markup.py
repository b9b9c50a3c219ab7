"""Each family's own markup, as its chat template writes it."""

import pytest

from helpers import scripted
from surestep_tools.demo import add

DSML = "｜DSML｜"
FORMS = {
    "qwen": '<tool_call>\n<function=book>\n<parameter=room>\nA "B"\n</parameter>\n'
    "<parameter=hours>\n2\n</parameter>\n</function>\n</tool_call>",
    "seed": '<seed:tool_call><function=book><parameter=room>A "B"</parameter>'
    "<parameter=hours>2</parameter></function></seed:tool_call>",
    "minimax": '<minimax:tool_call>\n<invoke name="book">\n'
    '<parameter name="room">A "B"</parameter>\n'
    '<parameter name="hours">2</parameter>\n</invoke>\n</minimax:tool_call>',
    "deepseek 3.2": f'<{DSML}function_calls>\n<{DSML}invoke name="book">\n'
    f'<{DSML}parameter name="room" string="true">A "B"</{DSML}parameter>\n'
    f'<{DSML}parameter name="hours" string="false">2</{DSML}parameter>\n'
    f"</{DSML}invoke>\n</{DSML}function_calls>",
    "deepseek 3.1": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>book<｜tool▁sep｜>JSON"
    "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek 3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>book\n"
    "```json\nJSON\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "glm": '<tool_call>book\n<arg_key>room</arg_key>\n<arg_value>A "B"</arg_value>\n'
    "<arg_key>hours</arg_key>\n<arg_value>2</arg_value>\n</tool_call>",
    "mistral": "[TOOL_CALLS]book[ARGS]JSON",
    "mistral with an id": "[TOOL_CALLS]book[CALL_ID]a1b2c3d4e[ARGS]JSON",
    "gemma 4": '<|tool_call>call:book{hours:2,room:<|"|>A "B"<|"|>}<tool_call|>',
    "functiongemma": '<start_function_call>call:book{room:<escape>A "B"<escape>,hours:2}'
    "<end_function_call>",
    "gemma 3": "```tool_code\nbook(room='A \"B\"', hours=2)\n```",
    "gpt-oss": "<|start|>assistant<|channel|>commentary to=functions.book <|constrain|>json"
    "<|message|>JSON<|call|>",
    "gpt-oss, name first": "<|start|>assistant to=functions.book<|channel|>commentary json"
    "<|message|>JSON<|call|>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.book:0"
    "<|tool_call_argument_begin|>JSON<|tool_call_end|><|tool_calls_section_end|>",
    "lfm2": "<|tool_call_start|>[book(room='A \"B\"', hours=2)]<|tool_call_end|>",
    "command r": '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "book", "parameters": JSON}]'
    "<|END_ACTION|>",
    "phi-4": 'functools[{"name": "book", "arguments": JSON}]',
}
FORMS = {k: v.replace("JSON", r'{"room": "A \"B\"", "hours": 2}') for k, v in FORMS.items()}


def book(room: str, hours: int = 1):
    return "held"


@pytest.mark.parametrize("before", ["", "I will book it.\n"])
@pytest.mark.parametrize("family", FORMS)
def test_two_calls_in_a_family_s_markup_both_run(family, before):
    second = FORMS[family].replace("2", "3")
    reply = scripted([book], f"{before}{FORMS[family]}\n{second}", "Done.").chat("Book it.")
    assert [call.args for call in reply.calls] == [{"room": 'A "B"', "hours": n} for n in (2, 3)]


@pytest.mark.parametrize("family", FORMS)
def test_a_call_that_is_cut_short_neither_runs_nor_is_the_answer(family):
    text = FORMS[family]
    for end in (text.index("book") + 4, text.index("2") + 1):
        reply = scripted([book], f"One moment.\n{text[:end]}", "Sorry.").chat("Book it.")
        assert (reply.calls, reply.text) == ([], "Sorry.")


@pytest.mark.parametrize(
    "text",
    [
        "<function=book><parameter=room>A<parameter=hours>2</parameter></function>",
        "<function=book><parameter=room>A</parameter><parameter=room>B</parameter></function>",
        "I will do it.\n<parameter=room>A</parameter></tool_call>",
        "Answer: <|tool_call_x|>book!",
    ],
)
def test_broken_markup_is_sent_back(text):
    reply = scripted([book], text, "Sorry.").chat("Book it.")
    assert (reply.calls, reply.text) == ([], "Sorry.")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Wrap it in `<tool_call>` tags.", None),
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hi",
            "Hi",
        ),
        ("<|channel>thought\nHm.<channel|>Hi", "Hi"),
    ],
)
def test_an_answer_keeps_quoted_markup_and_loses_its_channels(text, answer):
    assert scripted([book], text).chat("Well?").text == (answer or text)


@pytest.mark.parametrize(
    "text",
    [
        'analysisI need a sum.assistantcommentary to=functions.add json{"a": 1, "b": 2}',
        'analysisI need a sum.assistant to=functions.addcommentaryjson{"a": 1, "b": 2}',
        'commentary to=functions.add{"a": 1, "b": 2}',
    ],
)
def test_gpt_oss_is_read_with_its_special_tokens_stripped(text):
    reply = scripted([add], text, "analysisIt gave 3.assistantfinalIt is 3.").chat("1+2?")
    assert ([call.result for call in reply.calls], reply.text) == ([3], "It is 3.")
