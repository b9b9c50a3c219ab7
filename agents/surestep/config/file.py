"""Reading surestep.toml, and saying exactly what is wrong with it."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from surestep.checks.options import CHECKS, by_name
from surestep.errors import UsageError
from surestep.system.files import read_text
from surestep.text.formatting import suggest
from surestep.tools.options import Confirming

NAME = "surestep.toml"
ProtocolName = Literal["auto", "react", "guided", "native"]
_REMOTE_KEYS = {"url", "key_env", "timeout"}


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class _WithTools(_Table):
    description: str | None = None
    instructions: str | None = None
    tools: Annotated[list[str | dict[str, Any]], BeforeValidator(_listed)] = []
    preapproved: Names = []
    confirm_writes: Annotated[Confirming, BeforeValidator(_lower)] = "doubtful"


class AgentTable(_WithTools):
    model: str | None = None
    protocol: Annotated[ProtocolName, BeforeValidator(_lower)] = "auto"
    specialists: Names = []
    needs_approval: Names = []
    max_steps: Count = 10
    max_tools: Count | None = None
    tool_timeout: Positive = 60
    deadline: Positive | None = None
    context_window: Count | None = None
    max_tokens: Count | None = None
    strict: bool = False
    checks: bool | dict[str, bool] | None = None
    profile: Annotated[Literal["auto", "small", "strong"], BeforeValidator(_lower)] = "auto"
    fallback: str | None = None
    examples: str | None = None
    url: str | None = None
    key_env: str | None = None
    timeout: Positive = 300


class PanelTable(_WithTools):
    members: Annotated[Names, Field(min_length=1)]
    summarizer: str | None = None
    rounds: Count = 1
    timeout: Positive = 300


class Config(_Table):
    default: str | None = None
    agents: dict[str, AgentTable] = {}
    panels: dict[str, PanelTable] = {}

    @property
    def names(self) -> list[str]:
        return [*self.agents, *self.panels]

    def called_by(self, name: str) -> list[str]:
        if name in self.agents:
            return [other for other in self.agents[name].specialists if not is_url(other)]
        panel = self.panels[name]
        return [other for other in (*panel.members, panel.summarizer or "") if other in self.names]


def find(path: str | os.PathLike[str] | None = None) -> Path | None:
    """The file that is named, or else the one in the working folder, in any letter case."""
    place = Path(path or ".").expanduser().resolve()
    if not place.is_dir():
        return place
    return next(
        (file for file in sorted(place.iterdir(), reverse=True) if file.name.lower() == NAME), None
    )


def _problem(error: ValidationError) -> str:
    errors = error.errors()
    first = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
    parts = [str(part) for part in first["loc"]]
    where = ".".join(parts[:3])
    if first["type"] == "extra_forbidden":
        table = Config if len(parts) == 1 else AgentTable if parts[0] == "agents" else PanelTable
        return f"there is no key {where}. {suggest(parts[-1], table.model_fields)}"
    if parts[2:3] == ["checks"]:
        return f"{where} should be true, false or a table such as {{ asked = false }}."
    if first["type"] == "missing":
        return f"{where} is missing. Add it."
    if first["type"] == "literal_error":
        known = re.findall(r"'(\w+)'", first["ctx"]["expected"])
        return f"{where} is {first['input']!r:.40}. {suggest(str(first['input']), known)}"
    wanted = re.sub(r"^\w+ should|(?<=dictionary).*", "", first["msg"]).replace(
        "dictionary", "table"
    )
    return f"{where} is {first['input']!r:.40}. It should{wanted.replace('a valid ', 'of type ')}."


def _link_problems(config: Config) -> Iterator[str]:
    names = config.names
    if not names:
        yield "it declares no agent. Add a table such as [agents.helper]."
    for name in config.agents.keys() & config.panels.keys():
        yield f'"{name}" is both an agent and a panel. Rename one.'
    for name, agent in config.agents.items():
        for check in by_name(agent.checks).keys() - set(CHECKS):
            yield f'agents.{name}.checks has no check "{check}". {suggest(check, CHECKS)}'
        keys = agent.model_fields_set - {"description"}
        if agent.url is None and (wrong := sorted(keys & _REMOTE_KEYS)):
            other = ", or write tool_timeout or deadline" * (wrong[0] == "timeout")
            yield f"agents.{name}.{wrong[0]} is for a remote agent. Add its url{other}."
        if agent.url is not None and (wrong := sorted(keys - _REMOTE_KEYS)):
            yield f"agents.{name} has a url, so its {wrong[0]} is set where it runs. Remove one."
    links = [(f"agents.{n}.specialists", o) for n in config.agents for o in config.called_by(n)]
    for where, name in [*links, *([("default", config.default)] if config.default else [])]:
        if name not in names:
            yield f'{where} names "{name}", which is not declared. {suggest(name, names)}'
    cleared: set[str] = set()

    def cycles(path: list[str]) -> Iterator[str]:
        for other in config.called_by(path[-1]):
            if other in path:
                cycle = " -> ".join([*path[path.index(other) :], other])
                yield f"agents call each other in a cycle ({cycle}). Remove one of those links."
            elif other not in cleared:
                yield from cycles([*path, other])
        cleared.add(path[-1])

    for name in names:
        yield from cycles([name])


def _is_table(name: str, value: Any, depth: int) -> bool:
    return isinstance(value, dict) and (depth < 2 or name.lower() == "checks")


def _folded(table: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Keys in any case, and with - for _. The names of agents and tools' options stay."""

    def key(text: str) -> str:
        return (
            text
            if depth == 1
            else text.lower().replace("-", "_").replace("summariser", "summarizer")
        )

    return {
        key(name): _folded(value, depth + 1) if _is_table(name, value, depth) else value
        for name, value in table.items()
    }


def read(path: Path) -> Config:
    text = read_text(path, 2**20)
    try:
        config = Config.model_validate(_folded(tomllib.loads(text)))
        problem = next(_link_problems(config), None)
    except tomllib.TOMLDecodeError as error:
        curly = ' Use straight quotes, such as ".' if re.search("= *\\[?[“‘]", text) else ""
        slash = " Put a path with \\ in 'single quotes'." if "\\" in text else ""
        problem = f"it is not valid TOML: {error}.{curly or slash or ' Fix that line.'}"
    except ValidationError as error:
        problem = _problem(error)
    if problem:
        raise UsageError(f"{path}: {problem}")
    return config
