"""The wait for a first answer, with nothing cached or kept, beside that of the last release.

make cold-start ARGS="--model smollm2"
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import folders
import llama_server
from surestep import get_local_ollama

_RELEASE = "02ae1fb"
_QUESTION = "What is 20+(2*4)?"


@contextmanager
def cold(server: str, model: str, home: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The model's spec, and the environment for a server that has only loaded it."""
    if server == "llama-server":
        with llama_server.serving(model, 1) as url:
            yield f"openai:{model}", llama_server.environment(url, home)
        return
    llm = get_local_ollama(f"hf:{folders.MODELS / model}.gguf")
    llm.client.generate(llm.model, keep_alive=0)
    llm.client.generate(llm.model, options={"num_ctx": llm.context_window})
    yield llm.model, {"SURESTEP_HOME": str(home), "OLLAMA_HOST": llm.base_url}


def first_answer(source: Path, server: str, model: str) -> tuple[float, str]:
    """The seconds and the output of `surestep ask`."""
    packages = os.pathsep.join(str(source / name) for name in ("agents", "tools"))
    with tempfile.TemporaryDirectory() as home, cold(server, model, Path(home)) as (spec, settings):
        environment = os.environ | settings | {"PYTHONPATH": packages}
        options = ["--tools", "demo", "--model", spec, "--protocol", "guided"]
        command = [sys.executable, "-m", "surestep", "ask", *options, _QUESTION]
        started = time.perf_counter()
        answer = subprocess.check_output(command, env=environment, cwd=home, text=True)
        return time.perf_counter() - started, answer.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", choices=llama_server.MODELS, required=True)
    parser.add_argument("--server", choices=["ollama", "llama-server"], default="ollama")
    args, root = parser.parse_args(), folders.HERE.parent
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", _RELEASE, "agents", "tools"], cwd=root)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        before, old_answer = first_answer(Path(released), args.server, args.model)
    now, answer = first_answer(root, args.server, args.model)
    print(f"{_RELEASE}: {before:.1f} s for {old_answer!r}")
    print(f"now: {now:.1f} s for {answer!r}, which is {now / before:.2f} of that")


if __name__ == "__main__":
    main()
