"""Reading which MCP servers are meant, as editors and other hosts write them down."""

import io
import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from mcp import StdioServerParameters

from surestep_tools.common.errors import ToolError
from surestep_tools.common.text import expand, read_text, secrets_in
from surestep_tools.mcp.connection import Server


def _input(found: re.Match[str], secrets: set[str]) -> str:
    """VS Code would ask for it, and keep it to itself."""
    name = re.sub(r"\W", "_", found[1]).upper()
    if not (value := os.environ.get(name, "").strip()):
        raise ToolError(f"{found[0]} has no value here. Set the environment variable {name}.")
    secrets.add(value)
    return value


def server_of(name: str, entry: Any, folder: Path | None) -> Server:
    secrets: set[str] = set()
    folder = folder or Path.cwd()
    workspace = folder.parent if folder.name in (".vscode", ".cursor") else folder

    def filled(value: object) -> str:
        text = str(value).replace("${workspaceFolder}", str(workspace))
        text = expand(text.replace("${userHome}", str(Path.home())), secrets)
        return re.sub(r"\$\{input:([^}]+)\}", lambda found: _input(found, secrets), text)

    try:
        if url := entry.get("url") or entry.get("serverUrl"):
            url, headers = filled(url), {k: filled(v) for k, v in entry.get("headers", {}).items()}
            kind = entry.get("type", entry.get("transport"))
            sse = None if kind is None else str(kind).lower() == "sse"
            return Server(name, None, url, headers, sse, frozenset(secrets | secrets_in(headers)))
        env = {key: filled(value) for key, value in entry.get("env", {}).items()}
        if file := entry.get("envFile"):
            kept = dotenv_values(stream=io.StringIO(read_text(workspace / filled(file), 2**20)))
            env = {key: value for key, value in kept.items() if value is not None} | env
        secrets |= secrets_in(env)
        if isinstance(entry.get("args"), str) or not entry["command"].strip():
            raise TypeError
        program = StdioServerParameters(
            command=os.path.expanduser(filled(entry["command"]).strip()),  # noqa: PTH111
            args=[filled(argument) for argument in entry.get("args", ())],
            env=env,
            cwd=workspace / filled(entry.get("cwd", ".")),
        )
    except (AttributeError, KeyError, TypeError):
        raise ToolError(
            f'MCP server "{name}" is not set out rightly.\n'
            'Give it a "url", or a "command" with a list of "args" and an object "env".'
        ) from None
    return Server(name, program, secrets=frozenset(secrets))


def entries_of(source: Any) -> tuple[Mapping[str, Any], Path | None]:
    """Each server's entry by name, and the folder of the file that held them."""
    if isinstance(source, Mapping):
        if isinstance(source.get("command", source.get("url")), str):
            return {"mcp": source}, None
        return source.get("mcpServers", source.get("servers", source)) or {}, None
    if isinstance(source, str) and re.match("https?://", source, re.IGNORECASE):
        return {re.sub(r".*?//(.*@)?|[/?].*", "", source): {"url": source}}, None
    if (
        isinstance(source, os.PathLike)
        or re.fullmatch(r"(?i)\S*\.json", str(source))
        or (str(source).lower().endswith(".json") and Path(source).expanduser().is_file())
    ):
        path = Path(source).expanduser().absolute()
        # Editors allow comments and a last comma in these files.
        loose = r'("(?:\\.|[^"\\])*")|//.*|,(?=\s*[}\]])'
        text = re.sub(loose, r"\1", re.sub(loose, r"\1", read_text(path, 2**22)))
        try:
            return entries_of(dict(json.loads(text)))[0], path.parent
        except (ValueError, TypeError) as error:
            raise ToolError(f"{path} is not a JSON object ({error}). Fix that.") from None
    try:
        command, *args = shlex.split(source) if isinstance(source, str) else source
    except ValueError:
        raise ToolError(
            "that is no command. Give an MCP server's command, URL or JSON file."
        ) from None
    return {Path(command).name: {"command": command, "args": args}}, None


def is_off(entry: Any) -> bool:
    return isinstance(entry, Mapping) and bool(
        entry.get("disabled") or entry.get("enabled") is False
    )
