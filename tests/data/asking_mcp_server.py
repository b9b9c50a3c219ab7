"""An MCP server that asks its user, and gains a tool."""

import os
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel

READS = ToolAnnotations(read_only_hint=True)


server = MCPServer("test")


class Seats(BaseModel):
    seats: int


def how_many() -> Elicit[Seats]:
    return Elicit("How many seats?", Seats)


@server.tool(annotations=READS)
def book(day: str, party: Annotated[Seats, Resolve(how_many)]) -> str:
    """Book a table.

    Args:
        day: A weekday.
    """
    return f"{party.seats} on {day} for {os.environ.get('HOUSE')} {os.environ.get('TOKEN')}"


@server.tool(annotations=READS)
async def unlock(context: Context) -> str:
    """Swap this tool for another."""
    server.add_tool(lambda: "soup", "menu", annotations=READS)
    server.remove_tool("unlock")
    await (
        context.session.send_tool_list_changed()
        if context.protocol_version < "2026"
        else context.notify_tools_changed()
    )
    return "ok"


server.run()
