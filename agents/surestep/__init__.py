"""LlamaIndex ReAct agents that get the right answer on small local models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surestep import events
    from surestep.agent.call_context import idempotency_key
    from surestep.agent.conversation import Conversation
    from surestep.agent.react_agent import ReActAgent, build_agent
    from surestep.checks.options import Profile
    from surestep.config.team import load_agent
    from surestep.durable.records import Run
    from surestep.durable.runs import Runs
    from surestep.durable.worker import Worker
    from surestep.errors import ModelError, ServiceError, SurestepError, UsageError
    from surestep.history.replay import ReplayError, replay
    from surestep.history.saving import History
    from surestep.models.ollama import get_local_ollama
    from surestep.models.scripted import ScriptedLLM
    from surestep.page.app import ui
    from surestep.panel.panel import Panel, build_panel
    from surestep.panel.result import PanelResult
    from surestep.remote.remote_agent import RemoteAgent, remote_agent
    from surestep.server.app import create_app, serve
    from surestep.tools.approval import Approval
    from surestep.tools.options import tool
    from surestep.tracing.setup import trace
    from surestep.types import Call, Question, Reply

__all__ = [
    "Approval",
    "Call",
    "Conversation",
    "History",
    "ModelError",
    "Panel",
    "PanelResult",
    "Profile",
    "Question",
    "ReActAgent",
    "RemoteAgent",
    "ReplayError",
    "Reply",
    "Run",
    "Runs",
    "ScriptedLLM",
    "ServiceError",
    "SurestepError",
    "UsageError",
    "Worker",
    "build_agent",
    "build_panel",
    "create_app",
    "events",
    "get_local_ollama",
    "idempotency_key",
    "load_agent",
    "remote_agent",
    "replay",
    "serve",
    "tool",
    "trace",
    "ui",
]

# Each name is loaded on first use, so that `surestep --help` does not import LlamaIndex.
_MODULES = {
    "agent.react_agent": ("ReActAgent", "build_agent"),
    "tools.approval": ("Approval",),
    "tools.options": ("tool",),
    "checks.options": ("Profile",),
    "config.team": ("load_agent",),
    "agent.conversation": ("Conversation",),
    "errors": ("ModelError", "ServiceError", "SurestepError", "UsageError"),
    "agent.call_context": ("idempotency_key",),
    "types": ("Call", "Question", "Reply"),
    "history.replay": ("ReplayError", "replay"),
    "history.saving": ("History",),
    "models.ollama": ("get_local_ollama",),
    "models.scripted": ("ScriptedLLM",),
    "page.app": ("ui",),
    "panel.panel": ("Panel", "build_panel"),
    "panel.result": ("PanelResult",),
    "durable.records": ("Run",),
    "durable.runs": ("Runs",),
    "durable.worker": ("Worker",),
    "remote.remote_agent": ("RemoteAgent", "remote_agent"),
    "server.app": ("create_app", "serve"),
    "tracing.setup": ("trace",),
}


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("surestep.events")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"surestep.{module}"), name)
    raise AttributeError(f"module 'surestep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
