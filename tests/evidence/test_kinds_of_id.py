"""A person's id is not that of their request."""

import pytest

from helpers import action, sent
from surestep import build_agent, tool

FIND, DONE = action("find_staff", name="Ann"), "Answer: Done."


@pytest.fixture
def written():
    return []


@pytest.fixture
def agent(judge, written):
    @tool(read_only=True)
    def find_staff(name: str) -> dict:
        """Find a member of staff."""
        return {"staff_id": "E-31", "name": "Ann"}

    @tool(read_only=True)
    def list_leave() -> list:
        """List the leave requests."""
        return [{"request_id": "R-4", "name": "Ann"}, {"request_id": "R-5", "name": "Bo"}]

    @tool(read_only=False)
    def approve(request_id: str) -> None:
        """Approve a request."""
        written.append(request_id)

    @tool(read_only=False)
    def promote(person_id: str) -> None:
        """Promote somebody."""
        written.append(person_id)

    def build(*replies, model="local:8b"):
        judge.believe("orders")
        judge.believe("means")
        judge.script(*replies)
        return build_agent([find_staff, list_leave, approve, promote], model)

    return build


def test_an_id_of_another_kind_is_looked_up(agent, judge, written):
    wrong, right = (action("approve", request_id=value) for value in ("E-31", "R-4"))
    agent(FIND, wrong, action("list_leave"), right, DONE).chat("Approve Ann's leave")
    assert written == ["R-4"]
    assert "E-31 is the staff_id" in sent(judge.steps[2])


def test_another_name_for_the_same_kind_runs(agent, written):
    agent(FIND, action("promote", person_id="E-31"), DONE).chat("Promote Ann")
    assert written == ["E-31"]


def test_the_user_s_own_code_comes_before_a_result_s(agent, judge, written):
    replies = ['"approve"', '\nAction: find_staff(name="Ann")']
    replies += [' Now.\nAction: approve(request_id="E-31")', ' approve(request_id="R-4")']
    agent(*replies, " Done.", " Done.", model="small:2b").chat("Ann is away, approve R-4")
    assert written == ["R-4"]
    assert 'The user also said "R-4"' in sent(judge.steps[3])


def test_a_made_up_id_is_looked_up_by_way_of_its_owner_s(judge):
    ended = []

    @tool(read_only=True)
    def find_member(name: str) -> list:
        """Search the members."""
        return [{"member_id": 202, "name": "Odile"}]

    @tool(read_only=True)
    def list_loans(member_id: int) -> list:
        """List what a member has borrowed."""
        return [{"loan_id": 917, "title": "Salt"}]

    @tool(read_only=False)
    def end_loan(loan_id: int) -> None:
        """End a loan."""
        ended.append(loan_id)

    judge.believe("orders")
    judge.believe("means")
    judge.believe("picks", 'Record: {"owner": "Odile", "loan_id": 917')
    guess = action("end_loan", loan_id=123)
    judge.script(guess, action("find_member", name="Odile"), guess)
    judge.script(action("list_loans", member_id=202), action("end_loan", loan_id=917), "Answer: OK")
    build_agent([find_member, list_loans, end_loan], "local:8b").chat("End Odile's loan")
    assert "Find it with another tool" in judge.steps[3]["messages"][-1]["content"]
    assert ended == [917]
