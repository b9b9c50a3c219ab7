"""Data and code from the wheel. It is not installed, as it depends on torch and many SDKs."""

import functools
import importlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import folders

VERSION = "2026.3.23"
MODEL = "surestep"


@functools.cache
def _path() -> Path:
    path = folders.CACHE / f"bfcl_eval-{VERSION}-py3-none-any.whl"
    if not path.exists():
        fetch = ["uv", "tool", "run", "pip", "download", "-q", "--no-deps", "-d", str(path.parent)]
        if not shutil.which("uv") or subprocess.call([*fetch, f"bfcl-eval=={VERSION}"]):
            raise SystemExit(
                "error: BFCL's data could not be fetched. That needs uv and a network."
            )
    return path


def lines(name: str) -> list[dict[str, Any]]:
    with zipfile.ZipFile(_path()) as wheel:
        return [json.loads(line) for line in wheel.read(f"bfcl_eval/data/{name}").splitlines()]


def questions(category: str) -> list[dict[str, Any]]:
    return [row for row in lines(f"BFCL_v4_{category}.json") if row["id"].endswith("0")]


def answers(category: str) -> dict[str, Any]:
    rows = lines(f"possible_answer/BFCL_v4_{category}.json")
    return {row["id"]: row["ground_truth"] for row in rows if row["id"].endswith("0")}


def module(name: str) -> ModuleType:
    if str(_path()) not in sys.path:
        # The checker imports every provider's SDK, only to ask if a model's names may hold dots.
        config = ModuleType("bfcl_eval.constants.model_config")
        vars(config)["MODEL_CONFIG_MAPPING"] = {MODEL: SimpleNamespace(underscore_to_dot=False)}
        sys.modules[config.__name__] = config
        sys.path.append(str(_path()))
    return importlib.import_module(f"bfcl_eval.{name}")
