from llama_index.core.tools import FunctionTool

from helpers import action, scripted


def filler(number):
    def function(item: str):
        return number

    return FunctionTool.from_defaults(function, f"gadget_{number}", "Operate a gadget.")


def tide_height(harbour_code: str):
    """Get the height of the tide."""


def lookup(town: str):
    """Get a town's harbour code."""


def many(count):
    return [*map(filler, range(count)), tide_height, lookup]


def test_the_prompt_stays_bounded_and_shows_the_relevant_tool_and_what_feeds_it():
    agents = [scripted(many(count), "High") for count in (30, 300)]
    for agent in agents:
        agent.chat("How are the tides in Dover?")
    assert agents[0].llm.prompts == agents[1].llm.prompts
    assert "- tide_height(" in agents[1].llm.prompts[0]
    assert "- lookup(" in agents[1].llm.prompts[0]


def test_a_question_in_another_language_is_matched_through_keywords():
    agent = scripted(many(100), "tide, sea", "高")
    assert agent.chat("多佛的潮汐?").text == "高"
    assert "- tide_height(" in agent.llm.prompts[1]


def test_a_hidden_tool_still_runs_and_stays_in_view_for_a_follow_up():
    agent = scripted(many(100), action("gadget_77", item="x"), "77", "Fine")
    assert agent.chat("Tide?").calls[0].result == 77
    agent.chat("And the tide now?")
    assert ["- gadget_77(" in prompt for prompt in agent.llm.prompts] == [False, False, True]


def test_the_limit_can_be_raised():
    agent = scripted(many(30), "Hi", max_tools=40)
    agent.chat("Hello")
    assert agent.llm.prompts[0].count("\n- ") == 32


def print_label(text: str):
    """Print a label."""


def shown(prompt):
    return [line for line in prompt.splitlines() if line.startswith("- ")]


def test_the_list_stays_put_while_it_holds_what_is_asked_for():
    agent = scripted([*many(100), print_label], "High", "Which town?", "DVR", "Done")
    for message in ("How are the tides?", "What is the harbour code?", "多佛", "Print a label"):
        agent.chat(message)
    first, second, reply, other = map(shown, agent.llm.prompts)
    assert first == second == reply != other
