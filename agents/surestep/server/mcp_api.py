"""Agents as the tools of an MCP server."""

import asyncio
import re
import secrets
from collections import OrderedDict
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from surestep.agent.base import Thread, reply_of
from surestep.agent.scope import Scope
from surestep.consent.replies import Consent
from surestep.errors import SurestepError, UsageError
from surestep.prompts import say
from surestep.schemas.tool_schema import wire_name
from surestep.server.guard import VISIT
from surestep.server.registry import AgentRegistry, RefusedError
from surestep.text.formatting import suggest
from surestep.text.secrets import hide_keys, redact
from surestep.types import Reply

Context = ServerRequestContext[Any, Any]
Result = types.CallToolResult | types.InputRequiredResult

_KEPT = 256
_YES_OR_NO = {"type": "object", "properties": {}}


@dataclass
class _Talk:
    handle: str
    agent: str
    chat: Thread
    session: str
    """The connection that may reply to its question without naming it."""

    @property
    def ref(self) -> str:
        last = self.chat.last
        return last.waiting.ref if last and last.waiting else ""


def _session(context: Context) -> str:
    """Over stdio there is one client. A stateless request belongs to no session."""
    if context.request is None:
        return "stdio"
    is_stateless = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    return "" if is_stateless else str(context.request.headers.get("mcp-session-id", ""))


def _can_be_asked(context: Context) -> bool:
    ways = (able := context.session.client_capabilities) and able.elicitation
    return bool(ways and (ways.form is not None or ways.url is None))


def _consent(answer: Any) -> Consent:
    return Consent(agreed=getattr(answer, "action", "") == "accept")


async def _while_it_waits(context: Context, work: Awaitable[Result]) -> Result:
    """In a session the SDK would carry on when the client has gone, with nobody to tell."""
    if not (visit := context.request and context.request.scope.get(VISIT)):
        return await work
    working, gone = asyncio.ensure_future(work), asyncio.ensure_future(visit.gone.wait())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise UsageError("the client left, so the turn was stopped.")
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


class AgentTools:
    def __init__(self, registry: AgentRegistry) -> None:
        self._registry, self._talks = registry, OrderedDict[str, _Talk]()
        self._names = {wire_name(re.sub(r"\s+", "_", name)): name for name in registry.agents}
        self.server: Server[Any] = Server(
            "surestep", on_list_tools=self._list, on_call_tool=self._call
        )

    async def serve_stdio(self) -> None:
        async with stdio_server() as (reading, writing):
            await self.server.run(reading, writing, self.server.create_initialization_options())

    async def _list(self, context: Context, params: object) -> types.ListToolsResult:
        fields = {
            "message": {"type": "string", "description": say("task")},
            "conversation": {"type": "string", "description": say("mcp_conversation")},
        }
        schema = {"type": "object", "properties": fields, "required": ["message"]}
        agents = self._registry.agents
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool, description=agents[name].purpose, input_schema=schema)
                for tool, name in self._names.items()
            ]
        )

    async def _call(self, context: Context, params: types.CallToolRequestParams) -> Result:
        if params.name not in self._names:
            hint = suggest(params.name[:80], self._names)
            raise MCPError(types.INVALID_PARAMS, f'there is no tool "{params.name:.80}". {hint}')
        try:
            with self._registry.seat(object()):
                answering = self._answer(context, self._names[params.name], params)
                return await _while_it_waits(context, answering)
        except (SurestepError, RefusedError) as error:
            text = error.body["error"]["message"] if isinstance(error, RefusedError) else error
            said = types.TextContent(text=redact(str(text)))
            return types.CallToolResult(content=[said], is_error=True)

    def _talk(self, context: Context, name: str, handle: object) -> _Talk:
        session = _session(context)
        if handle:
            if not (talk := self._talks.get(str(handle))) or talk.agent != name:
                raise UsageError("that conversation is not kept. Leave it out to start a new one.")
        else:
            own = (
                t for t in reversed(self._talks.values()) if (t.agent, t.session) == (name, session)
            )
            if not (session and (talk := next(own, None)) and talk.ref):
                chat = self._registry.agents[name].conversation()
                talk = _Talk(secrets.token_hex(16), name, chat, session)
        self._talks[talk.handle] = talk
        self._talks.move_to_end(talk.handle)
        if len(self._talks) > _KEPT:
            self._talks.popitem(last=False)
        return talk

    async def _turn(self, talk: _Talk, message: Any, consent: Consent | None = None) -> Reply:
        turn = talk.chat.astream(message, within=Scope(consent=consent))
        return await reply_of(self._registry.watched(talk.agent, turn))

    async def _settled(self, talk: _Talk, answer: object) -> Reply:
        return await self._turn(talk, (consent := _consent(answer)).word, consent)

    async def _answer(self, context: Context, name: str, params: Any) -> Result:
        arguments = params.arguments or {}
        if unknown := arguments.keys() - {"message", "conversation"}:
            raise UsageError(f'there is no argument "{unknown.pop():.80}". Give a message.')
        handle, _, ref = (params.request_state or "").partition(" ")
        talk = self._talk(context, name, handle or arguments.get("conversation"))
        if not handle:
            if _can_be_asked(context) and talk.ref:  # Only the person may say yes, not their model.
                await self._settled(talk, None)
            reply = await self._turn(talk, arguments.get("message", ""))
        elif ref == talk.ref:
            reply = await self._settled(talk, (params.input_responses or {}).get(ref))
        else:
            raise UsageError("that question has had its reply already. Ask again if need be.")
        while reply.pending and _can_be_asked(context):
            question = hide_keys(reply.text)
            if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                form = types.ElicitRequestFormParams(message=question, requested_schema=_YES_OR_NO)
                return types.InputRequiredResult(
                    input_requests={talk.ref: types.ElicitRequest(params=form)},
                    request_state=f"{talk.handle} {talk.ref}",
                )
            answer = await context.session.elicit_form(question, _YES_OR_NO, context.request_id)
            reply = await self._settled(talk, answer)
        return _result(reply, talk.handle)


def _result(reply: Reply, handle: str) -> types.CallToolResult:
    text = hide_keys(reply.text)
    shown = [text, *[say("mcp_reply", conversation=handle)] * bool(reply.pending)]
    changes = [{"call": hide_keys(c.text), "outcome": c.outcome} for c in reply.changes]
    return types.CallToolResult(
        content=[types.TextContent(text=each) for each in shown],
        structured_content={
            "text": text,
            "status": reply.status,
            "changes": changes,
            "conversation": handle,
        },
    )
