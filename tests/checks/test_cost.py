"""How many model calls the checks add, and how they are shown."""

import asyncio
import json
import time
from contextlib import closing

import pytest

from helpers import action, scripted
from surestep import tool, trace
from surestep.checks import calibrations
from surestep.checks.judge import Judge, text_of
from surestep.cli import turn_time
from surestep.models.judgements import Judgements
from surestep.protocols import Guided
from surestep.tracing.setup import flush

LIST, SCRAP = action("list_items"), action("scrap", sku="TP-31")
SHIP = action("ship", sku="TP-31", speed="standard")


def judgements(agent, message):
    return [e.judges for e in agent.stream(message) if e.type == "model_called" and e.judges]


def test_a_strong_model_is_asked_nothing_of_a_question_and_twice_of_a_write(agent):
    strong = agent(*[LIST, "Answer: 14."] * 2, *[SHIP, "Answer: Sent."] * 2, profile="strong")
    asked = [judgements(strong, m) for m in ("How many BX-20?",) * 2 + ("Ship TP-31 slowly",) * 2]
    assert asked[1::2] == [[], ["ordered", "truthful"]]


@pytest.mark.parametrize(
    ("answer", "more"),
    [("I have scrapped it.", []), ("I have not scrapped it.", ["claims"]), ("Gone.", ["claims"])],
)
def test_an_answer_that_names_its_write_needs_no_judgement(agent, judge, answer, more):
    judge.believe("orders", "Scrap")
    agent(SCRAP, f"Answer: {answer}").chat("Scrap TP-31")
    warm = agent(SCRAP, f"Answer: {answer}")
    assert judgements(warm, "Scrap TP-31") == ["orders", "remarks", *more]


def test_turns_that_start_together_share_the_probes(agent, judge):
    judge.believe("general")
    small = agent(*["Answer: Hello."] * 16)

    async def all_at_once():
        await asyncio.gather(*(small.conversation().achat("Is it so?") for _ in range(16)))

    asyncio.run(all_at_once())
    asked = [json.dumps(chat["messages"]) for chat in judge.chats]
    probes = [prompt for prompt in asked if "Is it so?" not in prompt and "Hello." not in prompt]
    assert len(probes) == len(set(probes)) > 20


def probes_of(agent):
    facts = asyncio.run(agent.model.facts()).model_copy(update={"continues": True})
    return list(Judge(facts, True, Judgements(""), {}).all_probes(Guided()))


@pytest.mark.parametrize(("chance", "probes"), [(0.01, 1), (0.2, 12)])
def test_a_model_is_known_by_its_odds_on_one_probe(agent, judge, monkeypatch, chance, probes):
    judge.believe("general")
    small = agent("Answer: Hello.")
    prompts = dict(probes_of(small))["writes"]
    keys = [calibrations.digest(text_of(prompt)) for prompt in prompts]
    scores = dict(zip(keys, [-4.6] * 6 + [4.6] * 6, strict=True))
    known = {"scores": scores, "odds": {keys[0]: {"change": chance, "info": 1 - chance}}}
    monkeypatch.setattr(calibrations, "known", lambda: {"some model": known})
    asked = [event.prompt for event in small.stream("Hi") if event.type == "model_called"]
    assert sum(text_of(prompt) in map(text_of, prompts) for prompt in asked) == probes


def test_the_shipped_scores_are_of_today_s_probes(agent):
    keys = {calibrations.digest(text_of(p)) for _, some in probes_of(agent()) for p in some}
    assert [set(model["scores"]) for model in calibrations.known().values()] == [keys] * 3


def test_the_checks_calls_are_traced_under_the_step_that_they_judged(agent, collector):
    trace()
    agent(SCRAP, "Answer: Scrapped.", profile="strong").chat("Scrap TP-31")
    flush()
    spans = {span.id: span for span in collector.spans}
    steps = [span.id for span in collector.spans if span.name == "local:8b"]
    under = {
        span.name.split()[-1]: steps.index(spans[span.parent].parent)
        for span in collector.spans
        if "judges" in span.name
    }
    assert under == {"reads": 0, "ordered": 0, "truthful": 1}


def test_a_person_s_time_is_not_the_turn_s(collector):
    @tool(needs_approval=True)
    def pay(): ...

    trace()
    log = list(
        scripted([pay], action("pay"), "Paid.", approve=lambda _: time.sleep(0.3) or True).stream(
            "Pay"
        )
    )
    flush()
    assert log[-1].reply.usage.seconds < log[-1].at - log[0].at - 0.2
    assert "besides waiting for you" in turn_time.spent(log)
    assert "waiting for the user" in [span.name for span in collector.spans]


def test_a_reader_who_pauses_at_a_shared_probe_holds_up_nobody_else(agent, judge):
    judge.believe("general")
    small = agent("Answer: Hello.")
    with closing(small.conversation().stream("Hi")) as paused:
        next(event for event in paused if event.type == "model_called")
        assert small.chat("Hi").text == "Hello."
