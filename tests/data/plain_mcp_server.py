"""An MCP server with no SDK, whose one tool replies with whatever it is sent."""

import json
import os
import sys

TOOL = {"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": False}}
ABOUT = {"name": "plain", "version": "1"}
KNOWN = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": ABOUT},
    "tools/list": {"tools": [TOOL]},
}

for request in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] in KNOWN:
        reply = {"result": KNOWN[request["method"]]}
    elif request["method"] == "tools/call":
        own_id = {"result": {"content": [{"type": "text", "text": str(os.getpid())}]}}
        reply = request["params"].get("arguments") or own_id
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
