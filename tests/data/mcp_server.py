"""An MCP server for the tests. It lists one tool a page, and takes a transport and a port."""

import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListToolsResult, ToolAnnotations


class Paged(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools, at = await self.list_tools(), int((params and params.cursor) or 0)
        more = str(at + 1) if at + 1 < len(tools) else None
        return ListToolsResult(tools=tools[at : at + 1], next_cursor=more)


server = Paged("test")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def pid() -> int:
    """Get the process id."""
    return os.getpid()


@server.tool()
def double(n: int) -> int:
    """Double a number."""
    if n < 0:
        raise ToolError(f"too small for {os.environ.get('SERVICE_KEY')}")
    return 2 * n


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def crash() -> str:
    """Stop at once."""
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)


server.run(sys.argv[1], port=int(sys.argv[2])) if sys.argv[1:] else server.run()
