"""A result reaches the model whole, or visibly cut."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from llama_index.core.tools import FunctionTool

from helpers import SURESTEP, action, scripted


def shown(result):
    def fetch():
        return result

    return scripted([fetch], action("fetch"), "Answer: ok").chat("Go").calls[0].observation


@pytest.mark.parametrize(
    ("result", "data"),
    [
        ({"n": np.int64(3), "x": np.float32(0.1), "ok": np.True_}, {"n": 3, "x": 0.1, "ok": True}),
        (np.arange(4).reshape(2, 2), [[0, 1], [2, 3]]),
        (pd.DataFrame({"a": [1, 2], "b": ["x", None]}), [{"a": 1, "b": "x"}, {"a": 2, "b": None}]),
        (pd.Series({"tea": 2}, name="cups"), [{"index": "tea", "cups": 2}]),
        (
            {"name": "logo", "data": b"\xff\xfe"},
            {"name": "logo", "data": "(2 bytes that are not text)"},
        ),
    ],
)
def test_data_keeps_its_values_and_their_types(result, data):
    assert json.loads(shown(result)) == data


def test_a_wide_frame_loses_no_column():
    row = {f"week_{n}": n for n in range(52)}
    assert json.loads(shown(pd.DataFrame([row]))) == [row]


def test_a_long_array_is_cut_at_its_end_and_says_so():
    text = shown(np.arange(100_000))
    assert text.startswith(str(list(range(300)))[:-1])
    assert text.endswith("more characters]")


def test_an_async_generator_in_a_llama_index_tool_is_read_to_its_end():
    async def count(to: int):
        for number in range(to):
            yield number

    tool = FunctionTool.from_defaults(async_fn=count)
    assert scripted([tool], action("count", to=3), "Answer: ok").chat("Go").calls[0].result == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
def test_a_tool_that_raises_a_way_out_has_only_failed(error, asker):
    def leave():
        raise error

    agent = scripted([leave], action("leave"), "Answer: It failed.")
    assert asker(agent)("Go").text == "It failed."


def test_what_a_timed_out_tool_prints_later_stays_out_of_the_json(ollama):
    Path("t.py").write_text(
        "import time\ndef slow():\n    while True:\n        print('late'); time.sleep(0.001)\n"
    )
    ollama.script(action("slow"), "Answer: No result.")
    command = [*SURESTEP, "ask", "-t", "t.py", "--json", "--tool-timeout", "0.1", "Go"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout)["text"] == "No result."
