"""Carrying on a run whose first steps an earlier release saved."""

import re
from collections.abc import Sequence

from surestep.agent.journal import StepPath
from surestep.durable import saved
from surestep.durable.records import SavedStep
from surestep.types import Call, Request


def skip_past(steps: Sequence[SavedStep], turn: StepPath, *, same_prompts: bool) -> list[Call]:
    """The calls that the turn has made, with its path moved on past them.

    Other checks sent other steps back, so the saved replies cannot be replayed. The last can, if
    nothing came of it yet: it may hold the very call that waits for approval.
    """
    own = [step for step in steps if step.path.rpartition("/")[0] == turn.path]
    own = [step for step in own if not step.path.startswith(f"{turn.path}/judgement ")]
    calls = [saved.restore(step, Call) for step in own if "observation" in (step.result or {})]
    for call in calls:
        for label in ("tool", "approval"):
            turn.child(f"{label} {call.tool}", Request(tool=call.tool, args=call.args))
    numbers = (re.search(r"/model #(\d+)$", step.path) for step in own)
    replies = [int(found[1]) for found in numbers if found]
    is_unused = bool(replies) and own[-1].path.endswith(f"/model #{max(replies)}")
    turn.counts["model"] = max(replies, default=0) - (is_unused and same_prompts)
    return calls
