"""The same tasks on several models and protocols."""

from collections.abc import Sequence

from surestep.agent.react_agent import ReActAgent
from surestep.evals.results import Result
from surestep.evals.running import Journal, fingerprint, run_tasks
from surestep.evals.tasks import Task
from surestep.system.console import note, tool_output_to_stderr
from surestep.system.home import home
from surestep.system.loops import run_blocking

UNTAUGHT = ", without examples"


def compare(
    agents: Sequence[ReActAgent],
    tasks: Sequence[Task],
    *,
    sources: object = (),
    fresh: bool = False,
) -> list[Result]:
    """Carries on from an interrupted run, if nothing that bears on its results has changed.

    `sources` stands for the tools' code. A run that finishes leaves nothing to carry on from.
    """
    names, settings = [], []
    for agent in agents:
        facts = run_blocking(agent.model.facts())
        protocol = agent.protocol_for(facts).name
        label = f"auto ({protocol})" if agent.protocol == "auto" else protocol
        names.append((facts.name, label + UNTAUGHT * (agent.examples is False)))
        tools = [tool.line for tool in agent.tool_schemas]
        limits = (agent.system_prompt, agent.max_steps, agent.tool_timeout, agent.max_tools)
        helps = (agent.checks, agent.fallback and agent.fallback.metadata.model_name)
        settings.append(
            (facts, agent.model.identity(), tools, limits, helps, agent.taught_examples())
        )
    path = home("evals") / f"{fingerprint(names, settings, tasks, sources)}.jsonl"
    if fresh:
        path.unlink(missing_ok=True)
    journal = Journal(path)
    if journal.attempts:
        note(f"Carrying on after {len(journal.attempts)} finished tasks. --fresh starts again.")
    with tool_output_to_stderr():
        results = [
            Result.of(*name, tasks, run_tasks(agent, tasks, journal, ", ".join(name)))
            for name, agent in zip(names, agents, strict=True)
        ]
    path.unlink(missing_ok=True)
    return results
