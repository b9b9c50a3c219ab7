"""A real Postgres on loopback. Run as a script, it installs one if the machine has none."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

# Not under the home folder: root runs the server as another user, who has to reach it.
OWN = Path(tempfile.gettempdir()) / f"surestep-postgres-{os.getuid()}"


def programs():
    on_path = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    own = [OWN / "bin"] if OWN.exists() and OWN.stat().st_uid == os.getuid() else []
    places = [*Path("/usr/lib/postgresql").glob("*/bin"), *own, *on_path]
    return next((place for place in places if (place / "postgres").exists()), None)


class Postgres:
    def __enter__(self):
        if programs() is None:
            raise RuntimeError("there is no Postgres. Run `make postgres` to install one.")
        self.folder = tempfile.mkdtemp(prefix="postgres-")
        self.user = "nobody" if os.getuid() == 0 else None  # Postgres refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
        self.start()
        return self

    def run(self, program, *words):
        subprocess.run(
            [programs() / program, *words],
            cwd=self.folder,
            user=self.user,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -N 200"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def fresh_url(self):
        return f"postgresql://postgres:pass-word-1@127.0.0.1:{self.port}/t{uuid.uuid4().hex}"

    def __exit__(self, *exc):
        self.stop()
        shutil.rmtree(self.folder)


async def install():
    import rattler

    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["postgresql"], virtual_packages=system)
    OWN.mkdir(mode=0o755, exist_ok=OWN.exists() and OWN.stat().st_uid == os.getuid())
    await rattler.install(records, OWN, show_progress=False)


if __name__ == "__main__" and programs() is None:
    print(f"Installing Postgres from conda-forge into {OWN}")
    asyncio.run(install())
