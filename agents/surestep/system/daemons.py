"""Servers that surestep starts. They outlive the command, until `surestep stop`.

A loaded model and a link to a trace are both worth more after the command has ended.
"""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import httpx
import psutil
from filelock import FileLock

from surestep.errors import ServiceError, writing
from surestep.system.home import home, write_atomically
from surestep.text.formatting import one_line
from surestep.text.secrets import is_secret_name

Launch = tuple[Sequence[str], Mapping[str, str]]


@dataclass(frozen=True)
class Daemon:
    name: str
    url: str
    pid: int
    created: float

    @property
    def log(self) -> Path:
        return home("run") / f"{self.name}.log"

    def process(self) -> psutil.Process | None:
        """The process, unless it has ended and its pid is gone or is now another's."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.created) < 2
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def wait_until_ready(self, path: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not answers(self.url + path):
            if self.process() is None or time.monotonic() > deadline:
                lines = self.log.read_text(errors="replace").strip().splitlines() or ["no output"]
                raise ServiceError(
                    f"{self.name} did not start ({one_line(lines[-1])}).\n"
                    f"See {self.log}, then run `surestep stop` and try again."
                )
            time.sleep(0.25)


def answers(url: str) -> bool:
    """Whether a server on this machine answers there."""
    try:
        # Plain HTTP, so the time to load certificates is saved.
        return httpx.get(url, timeout=2, trust_env=False, verify=False).is_success  # noqa: S501
    except httpx.HTTPError:
        return False


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def running(name: str) -> Daemon | None:
    with suppress(OSError, ValueError, TypeError):
        daemon = Daemon(**json.loads((home("run") / f"{name}.json").read_text()))
        return daemon if daemon.process() else None
    return None


def start(name: str, launch: Callable[[int], Launch], preferred_port: int = 0) -> Daemon:
    """Start the server unless it is running. `launch` gives its command and environment."""
    folder = home("run")
    with writing(folder), FileLock(folder / f"{name}.lock"):
        if daemon := running(name):
            return daemon
        port = free_port(preferred_port)
        command, settings = launch(port)
        inherited = {k: v for k, v in os.environ.items() if not is_secret_name(k)}
        with (folder / f"{name}.log").open("wb") as log:
            child = psutil.Popen(
                list(command),
                env=inherited | dict(settings),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C in the terminal must not reach it.
            )
        daemon = Daemon(name, f"http://127.0.0.1:{port}", child.pid, child.create_time())
        try:
            write_atomically(folder / f"{name}.json", json.dumps(asdict(daemon)))
        except ServiceError:
            child.kill()  # Nothing could find it again to stop it.
            raise
        return daemon


def stop_all() -> list[str]:
    """Stop every server that was started from this SURESTEP_HOME, and give their names."""
    stopped = []
    for record in sorted(home("run").glob("*.json")):
        daemon = running(record.stem)
        if daemon and (process := daemon.process()):
            family = [process, *process.children(recursive=True)]
            process.terminate()
            psutil.wait_procs([process], timeout=10)
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            stopped.append(daemon.name)
        record.unlink()
    return stopped
