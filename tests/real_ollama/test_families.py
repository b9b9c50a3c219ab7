"""Each family's prompts and replies, through Ollama's own renderers, templates and parsers."""

import hashlib
import itertools
from pathlib import Path

import pytest

from real_ollama import parrot
from surestep import build_agent

# These two have the shape of the library's templates: Qwen3's shows a message's text or else its
# calls, and Llama 3.2's shows the tools only if the user spoke last.
QWEN3 = """<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ . }}{{ end }}<|im_end|>
{{ range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}
{{- if eq .Role "assistant" }}<|im_start|>assistant
{{ if .Content }}{{ .Content }}{{ else if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}{{ if not $last }}<|im_end|>
{{ end }}{{ else if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ if $last }}<|im_start|>assistant
{{ end }}{{ end }}{{ end }}"""
LLAMA3 = """{{ range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 -}}
<|start_header_id|>{{ .Role }}<|end_header_id|>
{{ if and $last (eq .Role "user") }}{{ range $.Tools }}{{ . }}
{{ end }}{{ end }}{{ if .ToolCalls }}{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "parameters": {{ .Function.Arguments }}}{{ end }}
{{- else }}{{ .Content }}{{ end }}{{ if not $last }}<|eot_id|>
{{- else if ne .Role "assistant" }}<|eot_id|><|start_header_id|>assistant<|end_header_id|>
{{ end }}{{ end }}"""
SETTINGS = {
    "qwen3.5": {"renderer": "qwen3.5", "parser": "qwen3.5"},
    "gemma4": {"renderer": "gemma4", "parser": "gemma4"},
    "qwen3": {"template": QWEN3},
    "llama3.2": {"template": LLAMA3},
}
XML = ["<tool_call>", "\n<function=depth>\n", "<parameter=lake>\nComo\n</parameter>\n"]
CALLS = {
    "qwen3.5": ["I will look. ", *XML, "</function>\n", "</tool_call>"],
    "gemma4": ["<|tool_call>", 'call:depth{lake:<|"|>Como<|"|>}', "<tool_call|>"],
    "qwen3": [
        "I will look. ",
        "<tool_call>",
        '\n{"name": "depth", "arguments": {"lake": "Como"}}\n',
        "</tool_call>",
    ],
    "llama3.2": ['{"name": "depth", ', '"parameters": {"lake": "Como"}}'],
}
ANSWER = ["It is ", "425 m."]
NUMBERS = itertools.count()


def depth(lake: str, year: int | list[int] = 2020) -> int:
    """Get the depth of a lake in metres."""
    return 425


@pytest.fixture
def agent(between):
    def build(family, *replies, **options):
        names = [f"parrot{next(NUMBERS)}" for _ in replies]
        for name, pieces in zip(names, replies, strict=True):
            parrot.create(between.real_url, name, pieces, **SETTINGS[family])
        between.script(*names)
        return build_agent([depth], names[0], **{"protocol": "native", "checks": False} | options)

    return build


@pytest.mark.parametrize("family", SETTINGS)
def test_a_call_runs_and_the_next_prompt_has_it_with_its_result_and_the_tools(
    agent, between, family
):
    reply = agent(family, CALLS[family], ANSWER, instructions="Be brief.").chat("How deep is it?")
    assert (reply.text, str(reply.calls)) == ("It is 425 m.", '[depth(lake="Como") -> 425]')
    for part in ("Be brief.", "depth of a lake", "default: 2020", "list[int]", "Como", "425"):
        assert part in between.prompts[1]
    assert "unknown" not in between.prompts[1]


@pytest.mark.parametrize(
    ("family", "broken"),
    [
        ("qwen3.5", ["<tool_call>", "\n<function=depth>\n<parameter=lake>", "</tool_call>"]),
        ("qwen3.5", ["<tool_call>", "\n", "</tool_call>"]),
        ("qwen3.5", ["I will look that up. ", *XML[:2], "<parameter=lake>\nCo"]),
        ("gemma4", ["I will look that up. ", "<|tool_call>", 'call:depth{lake:<|"|>Co']),
        ("qwen3", ["I will look that up. ", "<tool_call>", '\n{"name": "depth", "argum']),
        ("llama3.2", ['{"name": "depth", ', '"parameters": {"lake": "Co']),
    ],
)
def test_a_broken_call_is_sent_back_and_is_no_answer(agent, family, broken):
    *happened, last = agent(family, broken, CALLS[family], ANSWER).stream("How deep is it?")
    assert (last.reply.text, last.reply.calls[0].args) == ("It is 425 m.", {"lake": "Como"})
    assert [event.type for event in happened].count("corrected") == 1


def test_a_whole_call_that_lacks_only_its_closing_tag_runs(agent):
    reply = agent("qwen3.5", CALLS["qwen3.5"][:-1], ANSWER).chat("How deep is it?")
    assert reply.calls[0].args == {"lake": "Como"}


def test_a_call_that_the_cap_cuts_is_no_answer(agent):
    reply = agent("qwen3.5", CALLS["qwen3.5"], ANSWER, max_tokens=3).chat("How deep is it?")
    assert (reply.text, reply.calls) == ("It is 425 m.", [])


@pytest.mark.parametrize(("family", "continues"), [("qwen3.5", True), ("gemma4", False)])
def test_whether_a_reply_can_be_started_is_seen_in_the_real_prompt(agent, family, continues):
    assert agent(family, ANSWER).model.find_facts().continues is continues


def test_an_import_has_the_model_s_own_template_and_leaves_no_blob(between, real):
    template = (
        "{% for m in messages %}({{ m.role }}) {{ m.content }} {% endfor %}"
        "{% if add_generation_prompt %}(assistant) {% endif %}"
    )
    parrot.write(Path("own"), ["Hello ", "there."], chat_template=template)
    agent = build_agent([], "hf:own", instructions="Be brief.")
    between.script(agent.llm.model)
    assert agent.chat("Hi").text == "Hello there."
    assert between.prompts[0].startswith("(system) Be brief.")
    assert between.prompts[0].endswith("(user) Hi (assistant) ")
    models = real[1] / ".ollama/models"
    listed = "".join(path.read_text() for path in models.glob("manifests/*/*/*/*"))
    own = [hashlib.sha256(path.read_bytes()).hexdigest() for path in Path("own").iterdir()]
    assert [d for d in own if (models / f"blobs/sha256-{d}").exists() and d not in listed] == []
