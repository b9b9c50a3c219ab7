"""Writes whose values are near to the user's, and replies that put them right."""

from typing import Literal

import pytest

from helpers import action, sent
from surestep import build_agent, tool

DONE = " That answers the question."


@pytest.fixture
def calls():
    return []


@pytest.fixture
def agent(judge, calls):
    @tool(read_only=True)
    def list_jobs(stage: Literal["todo", "done"] | None = None) -> list:
        """List the jobs."""
        calls.append(("list_jobs", stage))
        titles = {"J-4": "Paint the gate", "J-5": "Sweep the yard"}
        return [{"job_id": key, "title": title, "stage": "todo"} for key, title in titles.items()]

    @tool(read_only=False)
    def set_stage(job_id: str, stage: Literal["todo", "done"]) -> str:
        """Set a job's stage."""
        calls.append(("set_stage", job_id, stage))
        return "ok"

    @tool(read_only=False)
    def schedule(job_id: str, start: str) -> str:
        """Schedule a job."""
        calls.append(("schedule", job_id, start))
        return "ok"

    @tool(read_only=False)
    def assign(job_id: str, worker: str) -> str:
        """Assign a job."""
        calls.append(("assign", job_id, worker))
        return "ok"

    def build(*replies, model="local:8b", **options):
        judge.believe("means")
        judge.script(*replies)
        return build_agent(
            [list_jobs, set_stage, schedule, assign], model, checks={"wording": False}, **options
        )

    return build


@pytest.mark.parametrize(
    "order",
    ["Schedule J-4 for 3 pm", "把 J-4 安排在下午三点"],
)
def test_a_misread_time_is_sent_back_and_not_asked_for(agent, judge, calls, order):
    judge.believe("orders")
    judge.believe("gives", "15:00")
    tries = [action("schedule", job_id="J-4", start=start) for start in ("10:00", "15:00")]
    agent(*tries, "Answer: OK").chat(order)
    assert calls == [("schedule", "J-4", "15:00")]
    assert "Not run: the user means 15:00," in sent(judge.steps[1])


@pytest.mark.parametrize(
    "rest", ["", " an hour after 3 pm", ", I leave at 5 pm", " for 9:30 or 5 pm", " 晚上十二点"]
)
def test_a_time_that_nobody_plainly_gave_is_asked_for(agent, judge, calls, rest):
    judge.believe("orders")
    chat = agent(action("schedule", job_id="J-4", start="10:00"), "Answer: When?")
    chat.chat(f"Schedule J-4{rest}")
    assert calls == []
    assert "has not given start" in sent(judge.steps[1])


def test_a_new_value_in_reply_to_a_confirmation_is_shown_again(agent, judge, calls):
    judge.believe("orders", "Maybe", chance=0.65)
    chat = agent(*(action("schedule", job_id="J-4", start=start) for start in ("9:00", "11:00")))
    assert chat.chat("Maybe J-4 at 9:00?").text.endswith('start="9:00")?')
    assert chat.chat("no, 11:00").text.endswith('start="11:00")?')
    assert calls == []


@pytest.mark.parametrize("worker", ["J-4", "job J-4"])
def test_an_id_is_not_copied_into_a_text_that_nobody_gave(agent, judge, calls, worker):
    judge.believe("orders")
    call = f'\nAction: assign(job_id="J-4", worker="{worker}")'
    reply = agent('"assign"', call, " the worker?", model="small:2b").chat("Assign J-4")
    assert calls == []
    assert reply.text.endswith("the worker?")


def test_a_record_is_not_looked_for_where_it_is_to_go(agent, judge, calls):
    judge.believe("orders")
    write = 'Action: set_stage(job_id="{}", stage="done")'
    steps = ("\n" + write.format("J-1"), '(stage="done")', " So.\n" + write.format("J-4"))
    chat = agent('"set_stage"', *steps, DONE, " It is done.", model="small:2b")
    chat.chat("Set the gate job to done")
    assert calls == [("list_jobs", None), ("set_stage", "J-4", "done")]


def test_an_answer_that_only_offers_what_has_been_done_says_that_it_was(agent, judge):
    judge.believe("orders")
    call = '\nAction: assign(job_id="J-4", worker="Ines")'
    chat = agent('"assign"', call, DONE, " I can assign the job to Ines.", model="small:2b")
    assert chat.chat("Assign J-4 to Ines").text == 'I have run assign(job_id="J-4", worker="Ines").'


@pytest.mark.parametrize(("job", "runs"), [("J-4", False), ("J-5", True)])
def test_one_job_s_record_does_not_get_the_other_s_time(agent, judge, calls, job, runs):
    judge.believe("orders")
    judge.believe("picks")
    chat = agent(action("list_jobs"), action("schedule", job_id=job, start="14:30"), "Answer: OK")
    chat.chat("Forget the gate, and put the yard at 2:30pm")
    assert (("schedule", job, "14:30") in calls) == runs


@pytest.mark.parametrize(
    ("message", "runs"),
    [
        ("J-4 能帮我分给 Ines 吗？", True),
        ("如果我要你分，J-4 能帮我分给 Ines 吗？", False),
        ("J-4 能分给 Ines 吗？", False),
        ("J-4 谁能帮我分给 Ines？", False),
    ],
)
def test_a_polite_order_in_chinese_is_no_question(agent, judge, calls, message, runs):
    judge.believe("orders", "分给")
    judge.believe("orders", "？", chance=0.01)
    judge.believe("general")
    agent(action("assign", job_id="J-4", worker="Ines"), *["Answer: 好的。"] * 3).chat(message)
    assert bool(calls) == runs


@pytest.mark.parametrize(
    ("message", "remarks", "runs"),
    [
        ("I gave J-4 to Ines yesterday.", ["gave"], False),
        ("Ich überlege, J-4 an Ines zu geben", ["Ines"], False),
        ("Assign J-4 to Ines as I might be late", [], True),
        ("I was thinking of Ines, so assign J-4 to her", ["thinking"], True),
        ("I might give J-4 to Ines. What would that mean?", ["might"], False),
        ("Could you give J-4 to Ines?", ["give"], True),
    ],
)
def test_a_remark_that_passed_for_an_order_is_asked_about(
    agent, judge, calls, message, remarks, runs
):
    judge.believe("orders")
    for word in remarks:
        judge.believe("remarks", word)
    call = '\nAction: assign(job_id="J-4", worker="Ines")'
    steps = ('"assign"', call, DONE, " Assigned.") if runs else (call,)
    reply = agent(*steps, model="small:2b").chat(message)
    assert (bool(calls), reply.text.endswith("?")) == (runs, not runs)


@pytest.mark.parametrize(("first", "runs"), [("Assign J-4", True), ("I might assign J-4", False)])
def test_a_reply_to_a_question_is_a_remark_only_after_one(agent, judge, calls, first, runs):
    judge.believe("orders")
    judge.believe("remarks", "free", "might")
    call = '\nAction: assign(job_id="J-4", worker="Ines")'
    steps = ('"assign"', call, DONE, " Assigned.") if runs else (call,)
    history = [("user", first), ("assistant", "To whom?")]
    reply = agent(*steps, model="small:2b", chat_history=history).chat("Ines is free.")
    assert (bool(calls), reply.text.endswith("?")) == (runs, not runs)


def test_a_larger_model_is_not_asked_about_remarks(agent, judge, calls):
    judge.believe("orders")
    judge.believe("remarks")
    agent(action("assign", job_id="J-4", worker="Ines"), "Answer: Assigned.").chat("J-4 to Ines")
    assert calls == [("assign", "J-4", "Ines")]


@pytest.mark.parametrize(
    ("first", "stands"),
    [
        ("The gate job has been assigned.", False),
        ("The gate job is now scheduled.", False),
        ("The gate job has been assigned. Anything else?", False),
        ("The gate job has not been assigned.", True),
        ("No gate job has been assigned.", True),
        ("The gate job starts once it has been assigned.", True),
        ("The gate job has been scheduled for later.", True),
        ("The gate job has been listed as todo.", True),
    ],
)
def test_a_state_that_no_result_shows_is_a_claim(agent, judge, first, stands):
    second = "The gate job is still todo."
    steps = "\nAction: list_jobs()", DONE, f" {first}", f" {second}", f" {second}"
    reply = agent(*steps, model="small:2b").chat("Where are we with the gate job?")
    assert reply.text == (first if stands else second)
