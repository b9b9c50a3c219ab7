"""Building what a config declares."""

import difflib
import os
from pathlib import Path
from typing import Any

from surestep.agent.base import Agent
from surestep.agent.react_agent import build_agent
from surestep.agent.toolbox import check_tools, set_approval
from surestep.checks.options import merged
from surestep.config import file, trust
from surestep.errors import UsageError
from surestep.panel.members import presets
from surestep.panel.panel import build_panel
from surestep.system import settings
from surestep.system.files import expanded
from surestep.text.formatting import suggest
from surestep.tools.loading import ToolSpec
from surestep.tools.wrapping import CheckedTool
from surestep_tools import ToolError
from surestep_tools.common.text import expand


class Team:
    """Each agent is built once, when it is first needed."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, trusted: bool = False
    ) -> None:
        if (found := file.find(path)) is None:
            folder = Path(path or ".").resolve()
            raise UsageError(f"there is no {file.NAME} in {folder}. `surestep init` writes one.")
        self.path, self.config = found, file.read(found)
        try:
            trust.check(self.config, found, trusted)
        except UsageError as error:
            raise self._placed(error) from None
        self._built: dict[str, Agent] = {}
        self.unattended = False
        """Nobody is there to approve, so `preapproved` applies."""
        self.flags: dict[str, Any] = {}
        """Options that replace those of every local agent."""

    def _placed(self, error: UsageError) -> UsageError:
        return error if str(self.path) in str(error) else UsageError(f"{self.path}: {error}")

    def name(self, wanted: str | None) -> str:
        names = self.config.names
        wanted = wanted or self.config.default or names[0]
        if found := [n for n in names if n == wanted] or [
            n for n in names if n.lower() == wanted.lower()
        ]:
            return found[0]
        raise UsageError(f'{self.path} declares no agent "{wanted}". {suggest(wanted, names)}')

    def tools(self, name: str) -> list[CheckedTool]:
        agent = self.config.agents.get(name)
        table = agent or self.config.panels[name]
        try:
            loaded = [
                tool
                for entry in table.tools
                for tool in ToolSpec.parse(entry, self.path.parent).load()
            ]
            helpers = [self._specialist(other) for other in (agent.specialists if agent else ())]
            tools = check_tools([*loaded, *helpers], agent.tool_timeout if agent else 60)
            set_approval(tools, agent.needs_approval if agent else (), name, needed=True)
            set_approval(tools, table.preapproved if self.unattended else (), name, needed=False)
        except UsageError as error:
            raise self._placed(error) from None
        return list(tools.values())

    def _specs(self, name: str) -> list[ToolSpec]:
        return [ToolSpec.parse(entry, self.path.parent) for entry in self.config.agents[name].tools]

    def costly(self, name: str) -> list[str]:
        """An agent's tool sets and specialists that would start or fetch something."""
        sets = [spec.source for spec in self._specs(name) if spec.is_costly]
        return [*sets, *self.config.agents[name].specialists]

    def free_tools(self, name: str) -> list[CheckedTool]:
        """Its other tools."""
        loaded = [tool for spec in self._specs(name) if not spec.is_costly for tool in spec.load()]
        tools = check_tools(loaded, None)
        set_approval(
            tools, tools.keys() & self.config.agents[name].needs_approval, name, needed=True
        )
        return list(tools.values())

    def options(self, name: str) -> dict[str, Any]:
        """An agent's or a panel's options, with an agent's model as `llm`."""
        table = self.config.agents.get(name) or self.config.panels[name]
        left_out = {"tools", "specialists", "needs_approval", "preapproved"}
        found = table.model_dump(exclude=left_out, exclude_unset=True) | {"name": name}
        if found.get("examples"):
            found["examples"] = self.path.parent / expanded(found["examples"])
        return {"llm" if key == "model" else key: value for key, value in found.items()}

    def is_remote(self, name: str) -> bool:
        return name in self.config.agents and self.config.agents[name].url is not None

    def _remote(self, url: str, key_env: str | None = None, **options: Any) -> Agent:
        from surestep.remote.remote_agent import remote_agent

        key = settings.find_key(key_env)[0] if key_env else None
        if key_env and not key:
            raise UsageError(f"{self.path}: {key_env} is not set. Set it to the key of {url}.")
        options.pop("approve", None)  # Its own server decides.
        try:
            return remote_agent(expand(url), api_key=options.pop("api_key", key), **options)
        except (ToolError, UsageError) as error:
            raise UsageError(f"{self.path}: {error}") from None

    def _specialist(self, name: str) -> Agent:
        return self._remote(name) if file.is_url(name) else self.build(name)

    def _member(self, name: str) -> str | Agent:
        if name in self.config.names or file.is_url(name):
            return self._specialist(name)
        near = difflib.get_close_matches(name, self.config.names, 1, 0.8)
        if near and ":" not in name and name.lower() not in presets():
            raise UsageError(
                f'{self.path}: "{name}" is not declared. Did you mean {near[0]}, or ollama:{name}?'
            )
        return name

    def build(self, name: str, /, **overrides: Any) -> Agent:
        if name in self._built and not overrides:
            return self._built[name]
        options = self.options(name) | overrides
        if self.is_remote(name):
            self._built[name] = self._remote(**options)
            return self._built[name]
        tools = options.pop("tools") if "tools" in options else self.tools(name)
        if name in self.config.agents:
            checks = merged(options.get("checks"), self.flags.get("checks"))
            options |= self.flags | {"checks": checks}
            self._built[name] = build_agent(tools, **options)
            return self._built[name]
        members = [self._member(member) for member in options.pop("members")]
        summarizer = options.pop("summarizer", None)
        self._built[name] = build_panel(
            members, summarizer and self._member(summarizer), tools=tools, **options
        )
        return self._built[name]


def load_agent(
    name: str | None = None,
    path: str | os.PathLike[str] | None = None,
    *,
    trust: bool = False,
    **options: Any,
) -> Any:
    """The agent or panel of that name in surestep.toml, or else its default one.

    Args:
        path: The file or its folder. By default, the working folder.
        trust: Allow it to start programs without asking, now and later.
        options: These replace what the file says, such as `llm` or `approve`.
    """
    team = Team(path, trusted=trust)
    return team.build(team.name(name), **options)
