"""Serving the chat page."""

import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import uvicorn
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response

from surestep.agent.roster import Agents, by_name
from surestep.errors import UsageError
from surestep.page.desk import folder_of
from surestep.page.guard import PERSON, PageGuard
from surestep.page.uploads import LARGEST_MB
from surestep.server import app as server
from surestep.system import process
from surestep.system.home import home
from surestep_tools.common.errors import install_command

_SHORTEST_PASSWORD = 8
_GRACE = 2
# Gradio's own bin would clear the screen, and delete nothing.
_STYLE = """#conversations label { width: 100% } #chat td { vertical-align: top }
#chat .icon-button-wrapper.top-panel { display: none }"""


def create_page(
    agents: Agents, logins: Mapping[str, str] | None = None, *, is_framed: bool = False
) -> Any:
    """The page as an ASGI app."""
    for name, password in (logins or {}).items():
        if not (name and isinstance(password, str) and len(password) >= _SHORTEST_PASSWORD):
            raise UsageError(
                f'the login "{name}" needs a password of {_SHORTEST_PASSWORD} characters or more.'
            )
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    os.environ["GRADIO_TEMP_DIR"] = str(home("page", "incoming"))
    try:
        import gradio as gr
        from fastapi import FastAPI

        from surestep.page.layout import Page
    except ImportError as error:
        cause = f"the page needs a package that is not installed ({error.name})."
        raise UsageError(f"{cause}\nRun: {install_command('ui')}") from None

    def person_of(request: Any) -> str:
        return f"login {request.username}" if logins else str(request.request.scope[PERSON])

    async def download(request: Request) -> Response:
        person = request.scope[PERSON]
        if logins:
            own = app.routes[-1].app  # type: ignore[attr-defined]
            kinds = ("access-token", "access-token-unsecure")
            tokens = (request.cookies.get(f"{kind}-{own.cookie_id}") for kind in kinds)
            person = next((f"login {own.tokens[t]}" for t in tokens if t in own.tokens), "")
        named = re.fullmatch(r"([0-9a-f]{32})/([0-9a-f]{16}\.\w+)", request.path_params["name"])
        if (
            person
            and named
            and (file := folder_of(person) / named[1] / "downloads" / named[2]).exists()
        ):
            return FileResponse(file, filename=f"table{file.suffix}")
        return PlainTextResponse("You have no such download.", 404)

    app = FastAPI(openapi_url=None)
    app.add_route("/download/{name:path}", download)
    gr.mount_gradio_app(
        app,
        Page(by_name(agents), person_of).blocks,
        "/",
        auth=list(logins.items()) if logins else None,
        max_file_size=f"{LARGEST_MB}mb",
        theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        css=_STYLE,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
    )
    return PageGuard(app, has_logins=bool(logins), is_framed=is_framed)


def check_host(host: str, logins: Mapping[str, str] | None) -> None:
    if not (logins or process.is_loopback(host.strip("[]"))):
        raise UsageError(
            f"a page on {host or 'every address'} would let the whole network in.\n"
            "Give each person a login (--logins FILE, or logins= in Python), or use 127.0.0.1."
        )


def _is_a_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def ui(
    agents: Agents,
    host: str = "127.0.0.1",
    port: int | None = None,
    *,
    logins: Mapping[str, str] | None = None,
    ready: Callable[[str], object] = print,
) -> str:
    """Serve a chat page until Ctrl-C, and give its URL. A notebook shows it inline, and goes on.

    Args:
        agents: One, a list, or a dict by name.
        port: By default 7860, or any that is free in a notebook.
        logins: Each person's password, by name. Any host but loopback needs them.
        ready: It is given the URL.
    """
    check_host(host, logins)
    is_framed = _is_a_notebook()
    app = create_page(agents, logins, is_framed=is_framed)
    held = server.bind(host, (0 if is_framed else 7860) if port is None else port)
    url = server.url_of(held)
    if not is_framed:
        server.run(app, held, _GRACE, lambda: ready(url))
        return url
    serving = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    threading.Thread(target=serving.run, args=([held],), daemon=True).start()
    display = sys.modules["IPython.display"]
    display.display(display.IFrame(url, "100%", 640))
    return url
