"""The agents that a server or a worker offers, by name."""

from collections.abc import Iterable, Mapping

from surestep.agent.base import Agent
from surestep.errors import UsageError

Agents = Agent | Iterable[Agent] | Mapping[str, Agent]


def by_name(agents: Agents) -> dict[str, Agent]:
    """The first is the default."""
    if isinstance(agents, Mapping):
        pairs = list(agents.items())
    else:
        many = isinstance(agents, Iterable) and not isinstance(agents, Agent | str)
        given = list(agents) if many else [agents]  # type: ignore[arg-type]
        pairs = [(getattr(agent, "name", ""), agent) for agent in given]
    found: dict[str, Agent] = {}
    for name, agent in pairs:
        if not isinstance(agent, Agent):
            raise UsageError(f"{agent!r:.60} is not an agent. Pass agents or panels.")
        if name.lower() in map(str.lower, found):
            raise UsageError(f'two agents are named "{name}". Give each its own name.')
        found[name] = agent
    if not found:
        raise UsageError("there is no agent to run. Pass at least one.")
    return found


def named(agents: Mapping[str, Agent], wanted: str) -> str | None:
    """The name as it is spelt here."""
    return next((name for name in agents if name.lower() == wanted.lower()), None)
