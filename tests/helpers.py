import json
import sys

from surestep import ScriptedLLM, build_agent

SURESTEP = [sys.executable, "-m", "surestep"]


def action(tool, /, **args):
    return f"Action: {tool}\nAction Input: {json.dumps(args)}"


def scripted(tools, *replies, **options):
    return build_agent(tools, ScriptedLLM(*replies), **options)


def sent(chat):
    """The text of every message in one request."""
    return "\n".join(str(message.get("content") or "") for message in chat["messages"])
