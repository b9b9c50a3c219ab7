"""Our own servers and workers, for tests to talk to."""

import subprocess
import threading
import time
from contextlib import contextmanager

import uvicorn

from helpers import SURESTEP
from surestep.server.app import listen, url_of


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def running(make_app):
    """Serve `make_app(url)` on a thread."""
    with listen("127.0.0.1", 0) as held:
        url = url_of(held)
        config = uvicorn.Config(make_app(url), log_config=None, timeout_graceful_shutdown=2)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([held],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(10)


@contextmanager
def process(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SURESTEP, *map(str, words)], **pipes, **options) as child:
        try:
            yield child
        finally:
            child.kill()
