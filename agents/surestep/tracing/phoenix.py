"""Starting Phoenix as a process of its own. Importing it here would cost 10 s and 400 MB."""

import sys
from pathlib import Path

from surestep.system import daemons
from surestep.system.home import home

READY_PATH = "/healthz"
START_SECONDS = 300
_USUAL_PORT = 6006


def start() -> daemons.Daemon:
    """Our Phoenix, which may not be ready yet."""
    return daemons.start("phoenix", _launch, _USUAL_PORT)


def _launch(port: int) -> daemons.Launch:
    # -P keeps this folder off the path, where this very file would hide the phoenix package.
    command = [sys.executable, "-P", str(Path(__file__).with_name("phoenix_main.py")), "serve"]
    return command, {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_WORKING_DIR": str(home("phoenix")),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
        "PHOENIX_ENABLE_MCP_SERVER": "false",
        "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
