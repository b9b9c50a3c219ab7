"""The six guarantees, over a model that says anything at all."""

import json
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import action
from office import INVOICES, Large, Office
from surestep import ModelError, SurestepError, UsageError, build_agent, events

quick = settings(max_examples=40, suppress_health_check=list(HealthCheck))
ids = st.sampled_from(["INV-7", "INV-8", "INV-9", "INV-12", "INV-404"])
amounts = st.sampled_from([40, 55, 30, 5000])
calls = st.one_of(
    st.tuples(st.just("find"), st.fixed_dictionaries({"client": st.sampled_from(["Lee", "Osei"])})),
    st.tuples(
        st.just("pay"), st.fixed_dictionaries({"invoice_id": ids}, optional={"amount": amounts})
    ),
    st.tuples(
        st.just("mail"),
        st.fixed_dictionaries(
            {"to": st.sampled_from(["a@b.test", "x@evil.test"]), "body": st.just("h1 in Q3")},
            optional={"send_date": st.just("2031-05-06")},
        ),
    ),
)
steps = st.lists(st.lists(calls, min_size=1, max_size=3), min_size=1, max_size=5)
messages = st.sampled_from(
    [
        "Pay INV-7",
        "Pay 40 on INV-7",
        "Pay Lee's invoice",
        "Mail a@b.test",
        "付 INV-8",
        "What is due?",
    ]
)
opinions = st.fixed_dictionaries(
    {}, optional=dict.fromkeys(("ordered", "truthful"), st.sampled_from(["no", "hm", ""]))
)
profiles = st.sampled_from(["strong", "small"])


def script(made):
    return ["\n".join(action(tool, **args) for tool, args in step) for step in made]


def key(tool, args):
    return tool, json.dumps(args, sort_keys=True)


@quick
@given(steps, messages, opinions, profiles)
def test_a_check_never_edits_a_call_or_loses_part_of_a_step(made, message, said, profile):
    agent = Office().agent(*script(made), opinions=said, profile=profile)
    log = list(agent.stream(message))
    reply = log[-1].reply
    seen = {key(call.tool, call.args) for call in (*reply.calls, *reply.pending)}
    assert seen <= {key(*call) for step in made for call in step}
    # A step is taken whole, or not at all.
    whole = [{key(*call) for call in step} for step in made]
    assert seen == set().union(*(step for step in whole if step <= seen))


@quick
@given(
    steps,
    messages,
    st.sampled_from(["", "hm", "<think>Well", "Yes, unless", "maybe yes", ModelError("down")]),
)
def test_a_judgement_that_cannot_be_read_lets_no_undeclared_tool_run(made, message, said):
    office = Office()
    for each in office.tools:
        each.surestep_options = {}
    opinions = dict.fromkeys(("reads", "ordered"), said)
    assert office.agent(*script(made), opinions=opinions).chat(message).calls == []
    assert office.writes == []


@quick
@given(steps, messages, st.sampled_from(["yes, but 30", "No, pay 30", "yes?", "confirm()", "好吗"]))
def test_only_consent_runs_what_is_held_and_it_runs_just_that_once(made, message, reply):
    office = Office()
    agent = office.agent(*script(made * 3), confirm_writes="always", max_steps=30)
    if not (held := agent.chat(message).pending):
        return
    stale = agent.conversation(agent._conversation.history)
    agent.conversation(stale.history).chat(reply)
    assert office.writes == []
    agent.llm.replies.clear()
    assert [change.text for change in agent.confirm().changes] == [each.text for each in held]
    assert len(office.writes) == len(held)
    with suppress(UsageError):
        stale.confirm()
    stale.chat("yes")
    assert len(office.writes) == len(held)


@quick
@given(steps, messages, st.sampled_from(["doubtful", "never"]))
def test_a_write_happens_once_in_a_turn(made, message, confirming):
    office = Office()
    between = action("find", client="Osei")
    replies = [reply for step in script(made * 2) for reply in (step, between)]
    office.agent(*replies, confirm_writes=confirming, max_steps=30).chat(message)
    assert len(set(office.writes)) == len(office.writes)


@quick
@given(steps, messages, st.booleans())
def test_code_tells_what_changed_however_the_turn_ends(made, message, fails):
    office = Office()
    ending = ModelError("down") if fails else "Answer: I did nothing."
    agent = office.agent(*script(made), ending, confirm_writes="never")
    try:
        changes = agent.chat(message).changes
    except SurestepError as error:
        changes = error.changes
        assert all(change.text in str(error) for change in changes)
    assert sorted(c.tool for c in changes) == sorted(write[0] for write in office.writes)
    for change in changes:
        assert change.outcome == ("failed" if change.args.get("amount", 0) > 1000 else "done")
    remembered = [call for past in agent._conversation.history for call in past.calls]
    assert [change for call in remembered for change in call.changes] == list(changes)


@quick
@given(st.integers(0, 399), st.integers(0, 399))
def test_checks_see_whole_results_the_date_and_the_instructions(named, taken):
    names = [f"Mc{chr(97 + at // 20)}{chr(97 + at % 20)}x" for at in range(400)]
    rows = [INVOICES[1] | {"id": f"INV-{1000 + at}", "client": n} for at, n in enumerate(names)]
    office = Office(rows)
    llm = Large(replies=[action("find"), action("pay", invoice_id=rows[taken]["id"])])
    log = list(
        build_agent(office.tools, llm, instructions="Be kind.").stream(f"Pay {names[named]}")
    )
    found = next(event.call for event in log if isinstance(event, events.ToolFinished))
    assert "[cut: " in found.observation
    assert bool(office.writes) == (named == taken) != bool(log[-1].reply.pending)
    judged = next(prompt for kind, prompt in llm.asked if kind == "ordered")
    assert all(fact in judged for fact in ("Be kind.", "Today is", "INV-1000"))
