"""The tools of MCP servers, over stdio or streamable HTTP."""

import asyncio
import copy
import inspect
import json
import os
import weakref
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from docstring_parser import ParseError, parse
from llama_index.core.tools import FunctionTool, ToolMetadata
from mcp import Client

from surestep_tools.common.errors import ToolError, suggest, warn
from surestep_tools.common.listings import Listing
from surestep_tools.common.making import marked, snake_case, unique
from surestep_tools.common.schemas import model_from_schema
from surestep_tools.common.text import (
    cut,
    short,
    without,
)
from surestep_tools.common.text import expand as expand
from surestep_tools.common.text import read_text as read_text
from surestep_tools.common.text import secrets_in as secrets_in
from surestep_tools.mcp.connection import Connection, Server, all_tools
from surestep_tools.mcp.elicitation import Asker
from surestep_tools.mcp.servers import entries_of, is_off, server_of


def _block_text(block: Any) -> str:
    inner = getattr(block, "resource", block)
    text = getattr(inner, "text", None)
    return text if text is not None else f"({block.type} {getattr(inner, 'uri', 'not shown')})"


def _repeats(data: Any, texts: list[str]) -> bool:
    """Whether the text is this data again, as most servers send it, with or without its wrapper."""
    read: list[Any] = []
    for text in texts:
        try:
            read.append(json.loads(text))
        except (ValueError, RecursionError):
            read.append(text)
    forms = [data, *(data.values() if isinstance(data, dict) and len(data) == 1 else ())]
    return bool(texts) and any(form in (read, texts) or form in (*read, *texts) for form in forms)


def _parts(result: Any) -> list[str]:
    texts, data = [_block_text(block) for block in result.content], result.structured_content
    known = data is None or _repeats(data, texts)
    return texts if known else [*texts, json.dumps(data, ensure_ascii=False)]


def _described(remote: Any) -> tuple[str, dict[str, Any]]:
    """The SDK's own servers leave a docstring whole, with its notes on the arguments."""
    text, schema = (remote.description or "").strip(), copy.deepcopy(remote.input_schema)
    with suppress(ParseError):
        for note in parse(f"\n{inspect.cleandoc(text)}").params:
            own = schema.get("properties", {}).get(note.arg_name)
            if isinstance(own, dict) and note.description:
                own.setdefault("description", note.description)
    return short(text.split("\n\n")[0], 300), schema


class _Link:
    """Held by a server's tools. When the last of them goes, so does the server."""

    def __init__(self, server: Server, seconds: float, characters: int) -> None:
        self.connection, self._seconds, self._characters = Connection(server), seconds, characters
        weakref.finalize(self, self.connection.close).atexit = False

    def _text(self, result: Any) -> str:
        text = without(self.connection.server.secrets, "\n".join(_parts(result)))
        if result.is_error:
            raise ToolError(short(text, 400) or "the tool failed.")
        return cut(text, self._characters)

    def tool(self, name: str, remote: Any, approval: str, listing: Listing) -> FunctionTool:
        def start(args: dict[str, Any], asker: Asker) -> Any:
            work = partial(Client.call_tool, name=remote.name, arguments=args)
            return self.connection.submit(work, self._seconds, asker)

        def call(**args: Any) -> str:
            asker = Asker(None)
            return asker.noted(partial(self._text, start(args, asker).result()))

        async def acall(**args: Any) -> str:
            asker = Asker.of_this_turn()
            return asker.noted(partial(self._text, await asyncio.wrap_future(start(args, asker))))

        hint = remote.annotations and remote.annotations.read_only_hint
        said = remote.annotations and remote.annotations.destructive_hint
        # By the protocol, a tool writes and is destructive unless it says otherwise.
        reads, destroys = bool(hint), not hint and said is not False
        asks = {"destructive": destroys, "writes": not reads, "all": True, "none": False}[approval]
        description, schema = _described(remote)
        metadata = ToolMetadata(description, name, model_from_schema(schema, nulls=True))
        tool = FunctionTool(call, metadata, acall)
        hinted = hint is not None or said is not None
        return marked(read_only=reads if hinted else None, needs_approval=asks, listing=listing)(
            tool
        )


def _offered(links: list[_Link], seconds: float, *, all_needed: bool) -> list[tuple[_Link, Any]]:
    """A server that fails is left out with a warning, as long as another works."""
    listings = {link: link.connection.submit(all_tools, seconds) for link in links}
    errors = {link: error for link, listing in listings.items() if (error := listing.exception())}
    for error in errors.values():
        if all_needed or len(errors) == len(links):
            raise error
        warn(f"{error} Its tools are left out.")
    return [(link, t) for link in links if link not in errors for t in listings[link].result()]


class _Offer:
    """The tools of several servers, which are made again whenever one changes its list."""

    def __init__(
        self, found: list[tuple[_Link, Any]], only: list[str] | None, approval: str
    ) -> None:
        self._found, self._only, self._approval = found, only, approval
        self.listing = self._made(Listing(owner=self))
        for link in dict(found):
            # The connection's loop must not keep the tools, and so the server, alive.
            link.connection.on_change = partial(_changed, weakref.ref(self), weakref.ref(link))

    def change(self, link: _Link, remotes: list[Any]) -> None:
        others = [pair for pair in self._found if pair[0] is not link]
        self._found, before = [*others, *((link, remote) for remote in remotes)], self.listing
        self.listing = before.later = self._made(Listing(owner=self))

    def _made(self, listing: Listing) -> Listing:
        names = [remote.name for _, remote in self._found]
        for link, remote in self._found:
            if not self._only or remote.name in self._only:
                server = snake_case(link.connection.server.name)
                name = unique(
                    f"{server}_" * (names.count(remote.name) > 1) + remote.name, listing.names
                )
                listing.tools.append(link.tool(name, remote, self._approval, listing))
        return listing


def _changed(offer: "weakref.ref[_Offer]", link: "weakref.ref[_Link]", remotes: list[Any]) -> None:
    if (own := offer()) and (server := link()):
        own.change(server, remotes)


def mcp_tools(
    source: str | os.PathLike[str] | list[str] | dict[str, Any],
    *,
    servers: list[str] | None = None,
    only: list[str] | None = None,
    approval: Literal["destructive", "writes", "all", "none"] = "destructive",
    seconds: float = 60,
    characters: int = 4000,
) -> list[FunctionTool]:
    """The tools of one or more servers. Each stays connected for as long as its tools are in use.

    Args:
        source: A URL; a command, as text or a list; or `mcpServers` JSON, as a file or a dict.
        servers: Start only the servers of these names.
        only: Keep the tools of these names.
        approval: Which calls need it: those that the server marks as "destructive", or "writes",
            which are all that it does not mark as read-only.
        seconds: The limit for one call.
        characters: How much of a result the model is shown.
    """
    if approval not in ("destructive", "writes", "all", "none"):
        raise ToolError(f'approval is "{approval}". Choose from: destructive, writes, all, none.')
    entries, folder = entries_of(source)
    if absent := [name for name in servers or () if name not in entries]:
        raise ToolError(f'no MCP server is called "{absent[0]}". {suggest(absent[0], entries)}')
    wanted = servers or [name for name, entry in entries.items() if not is_off(entry)]
    links = [_Link(server_of(name, entries[name], folder), seconds, characters) for name in wanted]
    try:
        found = _offered(links, seconds, all_needed=bool(servers))
        names = [remote.name for _, remote in found]
        if missing := [name for name in only or () if name not in names]:
            raise ToolError(
                f'the MCP server has no tool "{missing[0]}". {suggest(missing[0], names)}'
            )
        if not found:
            raise ToolError(
                "no MCP server offers a tool. Check that one is listed and not disabled."
            )
    except BaseException:
        for link in links:
            link.connection.close().result()
        raise
    return [*_Offer(found, only, approval).listing.tools]


tools = mcp_tools
