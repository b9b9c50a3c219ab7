"""Ready-made tool sets. They are plain functions and LlamaIndex tools, and work with any agent.

Each module but `common` is a set for `--tools`. One with a function `tools` takes options.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surestep_tools.common.errors import ToolError

if TYPE_CHECKING:
    from surestep_tools.calculator import calculate
    from surestep_tools.clock import current_time
    from surestep_tools.documents import document_tools
    from surestep_tools.mcp import mcp_tools
    from surestep_tools.openapi import openapi_tools
    from surestep_tools.tables import table_tools
    from surestep_tools.weather import get_weather
    from surestep_tools.web import web_tools

__all__ = [
    "ToolError",
    "calculate",
    "current_time",
    "document_tools",
    "get_weather",
    "mcp_tools",
    "openapi_tools",
    "table_tools",
    "web_tools",
]

_MODULES = {
    "calculate": "calculator",
    "current_time": "clock",
    "document_tools": "documents",
    "get_weather": "weather",
    "mcp_tools": "mcp",
    "openapi_tools": "openapi",
    "table_tools": "tables",
    "web_tools": "web",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'surestep_tools' has no attribute {name!r}")
    return getattr(import_module(f"surestep_tools.{_MODULES[name]}"), name)
