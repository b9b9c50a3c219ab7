"""The wait for a first answer, with nothing cached or kept, beside that of the last release.

make cold-start ARGS="--model smollm2"
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import folders
import llama_server

_RELEASE = "4c47e3f"
_QUESTION = "What is 20+(2*4)?"


def first_answer(source: Path, model: str) -> tuple[float, str]:
    """The seconds and the output of `surestep ask`, on a server that has only loaded the model."""
    options = ["--tools", "demo", "--model", f"openai:{model}", "--protocol", "guided"]
    with llama_server.serving(model, 1) as url, tempfile.TemporaryDirectory() as home:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(source / name) for name in ("agents", "tools")),
            "SURESTEP_HOME": home,
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "none",
        }
        command = [sys.executable, "-m", "surestep", "ask", *options, _QUESTION]
        started = time.perf_counter()
        answer = subprocess.check_output(command, env=environment, cwd=home, text=True)
        return time.perf_counter() - started, answer.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", choices=llama_server.MODELS, required=True)
    model, root = parser.parse_args().model, folders.HERE.parent
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", _RELEASE, "agents", "tools"], cwd=root)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        before, old_answer = first_answer(Path(released), model)
    now, answer = first_answer(root, model)
    print(f"{_RELEASE}: {before:.1f} s for {old_answer!r}")
    print(f"now: {now:.1f} s for {answer!r}, which is {now / before:.2f} of that")


if __name__ == "__main__":
    main()
