"""The proxy's routes."""

from collections.abc import Mapping
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from surestep.agent.react_agent import ReActAgent
from surestep.checks.options import profile_for
from surestep.errors import SurestepError
from surestep.proxy.requests import ProxyRequest
from surestep.proxy.stepper import Stepper
from surestep.proxy.transcript import gives_the_answer
from surestep.server import openai_api
from surestep.server.app import find_key, guarded_app
from surestep.server.event_stream import refusal
from surestep.server.held_answer import HeldAnswer
from surestep.server.registry import AgentRegistry
from surestep.system import process
from surestep.system.console import note
from surestep.tools.options import ToolOptions


def create_proxy(
    agent: ReActAgent,
    *,
    declared: Mapping[str, ToolOptions] | None = None,
    api_key: str | None = None,
    max_turns: int = 64,
    max_body: int = 2**20,
    log: bool = False,
) -> Starlette:
    """An ASGI app that takes one step a request, with the model and the options of `agent`."""
    process.check_positive(max_turns=max_turns, max_body=max_body)
    registry = AgentRegistry({agent.model.name: agent}, max_turns, log=log)
    steps = _Steps(agent, Stepper(agent, dict(declared or {})), registry)
    # A program keeps the name of the model that it was written for.
    routes = openai_api.routes(registry.agents, lambda name: name, steps, takes_tools=True)
    return guarded_app(routes, registry, find_key(api_key), max_body)


class _Steps:
    def __init__(self, agent: ReActAgent, stepper: Stepper, registry: AgentRegistry) -> None:
        self._agent, self._stepper, self._registry = agent, stepper, registry
        self._has_warned = False

    async def __call__(
        self, request: Request, body: dict[str, Any], respond: openai_api.Respond
    ) -> Response | None:
        asked, name = ProxyRequest.read(body), self._agent.model.name
        if asked.temperature and not self._has_warned:
            self._has_warned = True
            note("warning: temperature has no effect, as the checks need the likeliest reply.")
        with self._registry.seat(request):
            try:
                step = await self._stepper.step(asked, request.headers)
            except SurestepError as error:
                raise refusal(error) from None
            # Where a call has to come, the model's words are not what is sent.
            by_call = asked.must_call or any(map(gives_the_answer, asked.functions_by_name))
            # A program takes the first text for the answer, and small models' drafts are sent back.
            profile = profile_for(self._agent.profile, await self._agent.model.facts())
            is_checked = bool(asked.tools) and profile.wary
            held = HeldAnswer(
                asked, held=self._agent.strict or bool(by_call), long_drafts=not is_checked
            )
            return await respond(self._registry.watched(name, step), asked, name, held)
