"""LlamaIndex ReAct agents that get the right answer on small local models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surestep.agent import ReActAgent, build_agent
    from surestep.calling.approval import Approval
    from surestep.calling.options import tool
    from surestep.config.team import load_agent
    from surestep.conversation import Conversation
    from surestep.core import events
    from surestep.core.errors import ModelError, ServiceError, SurestepError, UsageError
    from surestep.core.journal import idempotency_key
    from surestep.core.reply import Call, Reply
    from surestep.history.replay import ReplayError, replay
    from surestep.history.saving import History
    from surestep.models.ollama import get_local_ollama
    from surestep.models.scripted import ScriptedLLM
    from surestep.panel.panel import Panel, build_panel
    from surestep.panel.result import PanelResult
    from surestep.services.durable.records import Run
    from surestep.services.durable.runs import Runs
    from surestep.services.durable.worker import Worker
    from surestep.services.remote import RemoteAgent, remote_agent
    from surestep.services.server.app import create_app, serve
    from surestep.tracing.setup import trace

__all__ = [
    "Approval",
    "Call",
    "Conversation",
    "History",
    "ModelError",
    "Panel",
    "PanelResult",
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
]

# Each name is loaded on first use, so that `surestep --help` does not import LlamaIndex.
_MODULES = {
    "agent": ("ReActAgent", "build_agent"),
    "calling.approval": ("Approval",),
    "calling.options": ("tool",),
    "config.team": ("load_agent",),
    "conversation": ("Conversation",),
    "core.errors": ("ModelError", "ServiceError", "SurestepError", "UsageError"),
    "core.journal": ("idempotency_key",),
    "core.reply": ("Call", "Reply"),
    "history.replay": ("ReplayError", "replay"),
    "history.saving": ("History",),
    "models.ollama": ("get_local_ollama",),
    "models.scripted": ("ScriptedLLM",),
    "panel.panel": ("Panel", "build_panel"),
    "panel.result": ("PanelResult",),
    "services.durable.records": ("Run",),
    "services.durable.runs": ("Runs",),
    "services.durable.worker": ("Worker",),
    "services.remote": ("RemoteAgent", "remote_agent"),
    "services.server.app": ("create_app", "serve"),
    "tracing.setup": ("trace",),
}


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("surestep.core.events")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"surestep.{module}"), name)
    raise AttributeError(f"module 'surestep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
