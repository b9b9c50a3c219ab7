"""Asking before a config runs code, or sends keys or local files somewhere."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from surestep.config.file import Config, is_url
from surestep.errors import UsageError
from surestep.models.providers import HOSTED
from surestep.panel.members import presets
from surestep.system.console import note, stderr, styled
from surestep.system.files import expanded, read_text
from surestep.system.home import home, write_atomically
from surestep.tools.loading import ToolSpec


def _risks(entry: str | dict[str, Any], folder: Path) -> Iterator[str]:
    spec = ToolSpec.parse(entry, folder)
    options = json.dumps(spec.options, ensure_ascii=False, default=str)
    source = spec.options.get("source")
    is_file = isinstance(source, str) and os.path.isfile(source)  # noqa: PTH113
    if not spec.is_built_in:
        yield f"runs the Python in {spec}"
    elif spec.source == "mcp" and not re.match("https?://", str(source)):
        is_list = is_file and str(source).lower().endswith(".json")
        listed = " ".join(read_text(Path(str(source)), 2**22).split()) if is_list else options
        yield f"starts the MCP servers {listed}"
        return
    if "${" in options or "key_env" in spec.options:
        # A spec names the server that gets the key, so a changed one has to be read again.
        data = Path(str(source)).read_bytes() if is_file else b""
        version = f" (version {hashlib.sha256(data).hexdigest()[:12]})" * bool(data)
        yield f"gives environment variables to {spec.source} {options}{version}"
    elif spec.options.get("allow_private") or spec.options.get("approval") == "none":
        yield f"turns off a guard of {spec.source} {options}"


def _service_risks(config: Config) -> Iterator[str]:
    for name, table in [*config.agents.items(), *config.panels.items()]:
        if table.preapproved:
            yield f"lets {name} run {', '.join(table.preapproved)} without approval"
        if table.confirm_writes == "never":
            yield f"lets {name} make doubtful writes without asking"
    for agent in config.agents.values():
        if agent.key_env:
            yield f"gives the environment variable {agent.key_env} to {agent.url}"
    urls = [url for a in config.agents.values() for url in (a.url or "", *a.specialists)]
    urls += [url for p in config.panels.values() for url in (*p.members, p.summarizer or "")]
    yield from (f"puts environment variables in the address {url}" for url in urls if "${" in url)


def _outlets(config: Config, specs: Sequence[ToolSpec]) -> Iterator[str]:
    """Each place off this machine that the file chooses."""
    agents, panels = config.agents.values(), config.panels.values()
    named = [name for a in agents for name in (a.model, a.fallback, a.url, *a.specialists)]
    named += [name for p in panels for name in (*p.members, p.summarizer)]
    for name in filter(None, named):
        for spec in () if name in config.names else presets().get(name.lower(), [name]):
            provider, text = spec.strip().lower().partition(":")[0], spec.strip().lower()
            if is_url(text) or provider in HOSTED or text.endswith("cloud"):
                yield spec
    yield from (str(spec) for spec in specs if spec.source in ("mcp", "openapi", "weather", "web"))


def _data_risks(config: Config, specs: Sequence[ToolSpec], folder: Path) -> Iterator[str]:
    outlets = ", ".join(sorted(set(_outlets(config, specs))))
    for spec in (spec for spec in specs if spec.source in ("documents", "tables")):
        source = (folder / expanded(str(spec.options.get("source", "")))).resolve()
        if outlets:
            yield f"lets what is in {source} go to {outlets}"
        elif not source.is_relative_to(folder.resolve()):
            yield f"reads {source}, which is outside its own folder"


def check(config: Config, path: Path, trust: bool) -> None:
    """It is asked once for each file, and again if what the file would start has changed."""
    tables = [*config.agents.values(), *config.panels.values()]
    specs = [ToolSpec.parse(entry, path.parent) for table in tables for entry in table.tools]
    risks = sorted(
        {risk for table in tables for entry in table.tools for risk in _risks(entry, path.parent)}
        | {*_service_risks(config), *_data_risks(config, specs, path.parent)}
    )
    if not risks:
        return
    mark = home("trusted") / hashlib.sha256(json.dumps([str(path), risks]).encode()).hexdigest()
    if mark.exists():
        return
    if not trust:
        if not (sys.stdin and sys.stdin.isatty()):
            raise UsageError(
                f"{path} {risks[0][:200]}, and has not been trusted yet.\n"
                "Read it, and then pass --trust once (trust=True in Python)."
            )
        note("\n".join([f"{path}:", *(f"  {risk}" for risk in risks)]), "yellow")
        stderr.print(styled("Trust it? [y/N] "), end="")
        if sys.stdin.readline().strip().lower() not in ("y", "yes", "是"):
            raise UsageError(f"{path} is not trusted, so nothing was started.")
    write_atomically(mark, f"{path}\n")
