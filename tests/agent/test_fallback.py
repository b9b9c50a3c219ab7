"""A second model takes a step when the first is unsure or stuck, and only if one was given."""

from pathlib import Path

from helpers import action, scripted
from stockroom import Stockroom
from surestep import ModelError, ScriptedLLM, build_agent, events, load_agent, replay
from surestep_tools.demo import add

SUM = action("add", a=1, b=2)
NONSENSE = ["Action: divide"] * 3


def test_a_model_that_cannot_be_read_hands_over_one_step():
    agent = scripted([add], *NONSENSE, "Answer: It is 3.", fallback=ScriptedLLM(SUM))
    log = list(agent.stream("1+2?"))
    reply = log[-1].reply
    assert (reply.text, reply.status, reply.fallback) == ("It is 3.", "answered", "ScriptedLLM")
    assert any("takes this step" in e.text for e in log if isinstance(e, events.Notice))


def test_a_model_that_loops_hands_over():
    reply = scripted([add], SUM, SUM, SUM, fallback=ScriptedLLM("Answer: 3.")).chat("1+2?")
    assert (reply.text, reply.status) == ("3.", "answered")


def test_a_turn_that_goes_well_never_asks_the_fallback():
    spare = ScriptedLLM()
    assert scripted([add], SUM, "Answer: 3.", fallback=spare).chat("1+2?").fallback is None
    assert spare.prompts == []


def test_a_failing_fallback_leaves_the_first_model_to_finish():
    agent = scripted([add], SUM, SUM, SUM, "Answer: 3.", fallback=ScriptedLLM(ModelError("down")))
    reply = agent.chat("1+2?")
    assert (reply.text, reply.status, reply.fallback) == ("3.", "looped", None)


def test_a_held_write_goes_to_the_user_and_not_to_the_fallback(judge):
    room = Stockroom()
    judge.believe("writes", "scrap(")
    judge.opine("ordered", reply="Perhaps")
    judge.script(action("scrap", sku="BX-20"))
    agent = build_agent(room.tools, "local:8b", fallback=ScriptedLLM("Answer: It can be."))
    assert (agent.chat("Can BX-20 be scrapped?").status, room.writes) == ("waiting", [])


def test_the_flag_and_a_recording_of_it(cli, ollama, openai):
    ollama.script(*NONSENSE, "Answer: It is 3.")
    openai.script(SUM)
    ran = cli("-t", "demo", "-m", "plain:8b", "--fallback", "openai:m", stdin="1+2?\n/keep sum\n")
    assert "so m takes this step" in ran.err
    assert replay("kept/sum.json").calls[0].result == 3


def test_the_config_takes_checks_and_a_fallback(ollama, openai):
    table = 'model = "plain:8b"\nfallback = "openai:m"\nChecks = { Asked = false }'
    Path("surestep.toml").write_text(f"[agents.a]\n{table}")
    agent = load_agent("a")
    assert (agent.checks, agent.fallback.model) == ({"asked": False}, "m")
