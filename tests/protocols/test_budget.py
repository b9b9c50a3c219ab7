import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import action, scripted
from surestep import ScriptedLLM, UsageError, build_agent, events
from surestep.text.tokens import cut_to, estimate_tokens


def dump(page: int):
    return "数据 data " * 500_000


def test_huge_results_are_cut_visibly_and_the_question_stays():
    llm = ScriptedLLM(*[action("dump", page=n) for n in range(6)], "Done", context_window=2048)
    reply = build_agent([dump], llm).chat("What is in the dump?")
    assert len(reply.calls[0].result) == 4_000_000
    assert "more characters]" in llm.prompts[-1]
    assert "What is in the dump?" in llm.prompts[-1]
    assert max(map(estimate_tokens, llm.prompts)) < 2048


def test_the_turn_after_a_huge_result_still_remembers():
    agent = scripted([dump], "Hello, Mei.", action("dump", page=1), "Big.", "Mei.")
    for question in ("I am Mei.", "Dump it.", "Who am I?"):
        agent.chat(question)
    assert "I am Mei." in agent.llm.prompts[-1]


def test_the_oldest_turns_go_first_and_the_user_is_told():
    llm = ScriptedLLM("Fine", context_window=2048)
    past = [pair for n in range(300) for pair in (("user", f"q{n}."), ("assistant", "word " * 20))]
    seen = list(build_agent([], llm).conversation(past).stream("And now?"))
    assert "q299." in llm.prompts[0]
    assert "q0." not in llm.prompts[0]
    assert any("no longer fit" in e.text for e in seen if isinstance(e, events.Notice))


@pytest.mark.parametrize("question", ["word " * 9000, "天" * 9000, "x" * 5_000_000], ids=len)
def test_a_question_larger_than_the_context_is_refused_before_any_call(question):
    agent = scripted([], "Still here")
    with pytest.raises(UsageError, match=r"does not fit the context(.|\n)*Shorten it"):
        agent.chat(question)
    assert agent.chat("Hi").text == "Still here"


@given(st.text(), st.integers(1, 30))
def test_a_cut_text_is_within_its_allowance(text, tokens):
    kept = cut_to(text, tokens).partition("… [cut")[0]
    assert text.startswith(kept)
    assert estimate_tokens(kept) <= tokens
