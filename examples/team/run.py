"""Three agents in three processes: this one is the front, and it serves the other two.

python examples/team/run.py [QUESTION...]
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from surestep.cli.main import main

HERE = Path(__file__).parent
QUESTION = "What is the weather in New York, and what is 12 times 34?"


def run(questions: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as servers:
        for name in ("weather", "maths"):
            command = [sys.executable, "-m", "surestep", "serve", "--port", "0", "--agent", name]
            command += ["--config", str(HERE / "specialists.toml"), "--trust", "--trace"]
            server = servers.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)  # noqa: S603
            )
            servers.callback(server.terminate)
            if not (url := server.stdout and server.stdout.readline().strip()):
                return 1
            os.environ[f"{name.upper()}_URL"] = url
        front = ["--config", str(HERE / "front.toml"), "--trust", "--trace"]
        return max(main(["ask", *front, question]) for question in questions or [QUESTION])


if __name__ == "__main__":
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
