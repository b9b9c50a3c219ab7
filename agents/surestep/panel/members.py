"""From specs, presets and agents to a panel's members."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from llama_index.core.llms import LLM

from surestep.agent.base import Agent
from surestep.agent.react_agent import UNNAMED, build_agent
from surestep.errors import SurestepError, UsageError
from surestep.models.access import access_for
from surestep.models.local import ollama_models, ollama_server
from surestep.models.providers import HOSTED, PROVIDERS, NoKeyError
from surestep.models.specs import resolve_llm
from surestep.system.console import note
from surestep.system.files import read_text
from surestep.system.home import home_path
from surestep.text.secrets import redact

MOST_MEMBERS = 64
SUMMARISER = "summariser"
_EVERY_LOCAL = "ollama:*"
_MOST_LOCAL = 3


@dataclass(frozen=True)
class Member:
    name: str
    agent: Agent | None
    error: str | None = None
    """Why it could not be set up. It is then reported as failed, and the rest carry on."""


def presets() -> dict[str, list[str]]:
    path = home_path() / "presets.toml"
    try:
        own = tomllib.loads(read_text(path, 2**20)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Fix that line.") from error
    tables = [value for name, value in own.items() if name.lower() == "presets"]
    own = tables[0] if len(own) == len(tables) == 1 and isinstance(tables[0], dict) else own
    for name, specs in own.items():
        if not (isinstance(specs, list) and specs and all(isinstance(s, str) for s in specs)):
            raise UsageError(
                f'preset "{name}" in {path} is not a list of model specs.\n'
                f'Write it as: {name} = ["openai:ID", "qwen3.5:4b"]'
            )
    return {name.lower(): specs for name, specs in (PROVIDERS["presets"] | own).items()}


def _local_specs() -> list[str]:
    names = ollama_models.suitable_models(ollama_server.find_or_start(), smallest=0)
    if not names:
        raise UsageError(
            "Ollama has no chat model for a local panel.\n"
            "Name the members, which are then fetched, or use the preset strong or light."
        )
    return [f"ollama:{name}" for name in names[:_MOST_LOCAL]]


def _preset(name: str, specs: list[str]) -> list[str]:
    kept, lacking = [], []
    for spec in specs:
        provider, _, model = spec.partition(":")
        try:
            if provider.lower() in HOSTED:
                access_for(provider.lower(), model)
        except NoKeyError as error:
            lacking.append(f"{spec} ({error.variable} is not set)")
            continue
        except UsageError:
            pass  # It is reported as that member's failure.
        kept += _local_specs() if spec == _EVERY_LOCAL else [spec]
    if not kept:
        raise UsageError(
            f'no member of preset "{name}" has a key: {", ".join(lacking)}.\n'
            'Set one in the environment or a .env file, or use the preset "local".'
        )
    for member in lacking:
        note(f"Skipping {member}.", "yellow")
    return kept


def _expanded(given: object) -> Iterator[tuple[str, object]]:
    """Each member with the name that the user gave it, if any."""
    if isinstance(given, Mapping):
        yield from ((str(name), item) for name, item in given.items())
        return
    given = re.split(r"\s*,\s*", given) if isinstance(given, str) else given
    many = isinstance(given, Iterable) and not isinstance(given, str | Agent | LLM)
    for item in given if many else [given]:  # type: ignore[attr-defined]
        word = item.strip().lower() if isinstance(item, str) else None
        if word and word in (known := presets()):
            yield from (("", spec) for spec in _preset(word, known[word]))
        else:
            yield "", item


def _member(name: str, item: object, options: Mapping[str, Any], window: int | None) -> Member:
    if isinstance(item, Agent):
        own = item.own_model.name if item.own_model and item.name == UNNAMED else item.name
        return Member(name or own, item)
    if not isinstance(item, str | LLM) or (isinstance(item, str) and not item.strip()):
        raise UsageError(f"{item!r:.60} is not a member. Pass a model spec, an LLM or an agent.")
    if isinstance(item, str):
        name = name or item.strip().removeprefix("ollama:")
    try:
        llm = resolve_llm(item, window)
    except SurestepError as error:
        near = difflib.get_close_matches(name.lower(), presets(), 1, 0.75)
        return Member(name, None, str(error) + "".join(f" Or did you mean {n}?" for n in near))
    agent = build_agent(llm=llm, **options)
    return Member(name or agent.model.name, agent)


def members_from(given: object, options: Mapping[str, Any], window: int | None) -> list[Member]:
    """`options` and the context `window` are for the agents that are built round bare models."""
    items = list(_expanded(given))
    if not 0 < len(items) <= MOST_MEMBERS:
        raise UsageError(f"a panel has {len(items)} members. Give it 1 to {MOST_MEMBERS}.")
    members: dict[str, Member] = {}
    for member in (_member(name, item, options, window) for name, item in items):
        base = name = " ".join(redact(member.name).split())
        count = 1
        while name in members or name == SUMMARISER:
            count += 1
            name = f"{base} ({count})"
        members[name] = Member(name, member.agent, member.error)
    if not any(member.agent for member in members.values()):
        raise UsageError(all_failed({name: member.error for name, member in members.items()}))
    return list(members.values())


def all_failed(causes: Mapping[str, str | None]) -> str:
    lines = [f"- {name}: {' '.join((cause or '').split())}" for name, cause in causes.items()]
    return "\n".join(["no member of the panel could answer.", *lines])
