"""Finding the tools that a `--tools` value names."""

import hashlib
import importlib
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from llama_index.core.tools import BaseTool
from llama_index.core.tools.tool_spec.base import BaseToolSpec

import surestep_tools
from surestep.errors import SurestepError, UsageError, describe
from surestep.system.console import tool_output_to_stderr
from surestep.system.files import expanded
from surestep.text.formatting import suggest
from surestep.tools.signatures import checked_options, underlying
from surestep_tools import ToolError
from surestep_tools.common.text import expand

_WITH_SOURCE = ("documents", "mcp", "openapi", "tables")


def tool_sets() -> list[str]:
    modules = pkgutil.iter_modules(surestep_tools.__path__)
    return [module.name for module in modules if module.name != "common"]


@dataclass(frozen=True)
class ToolSpec:
    """A built-in set, a `.py` file or a module; perhaps one name in it; and its options."""

    source: str
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = field(default_factory=Path.cwd)

    @classmethod
    def parse(cls, entry: str | Mapping[str, Any], folder: Path | None = None) -> "ToolSpec":
        """From a `--tools` value, or a table with that as its `set`. Paths start at `folder`."""
        folder = folder or Path.cwd()
        options = {"set": entry} if isinstance(entry, str) else dict(entry)
        if not isinstance(text := options.pop("set", None), str):
            raise UsageError('a table of tools has no set. Write { set = "documents", ... }.')
        first, _, rest = text.strip().partition(":")
        source, _, name = text.strip().rpartition(":")
        if first.lower() in _WITH_SOURCE:
            source, name = first.lower(), ""
            options |= {"source": rest} if rest else {}
            given = options.get("source")
            if isinstance(given, str) and os.path.exists(folder / expanded(given)):  # noqa: PTH110
                options["source"] = str(folder / expanded(given))
        elif not (source and name.isidentifier()):
            source, name = text.strip(), ""
        if source.lower().endswith(".py"):
            source = str(folder / expanded(source))
        elif source.lower() in tool_sets():
            source = source.lower()
        elif not name:
            raise UsageError(
                f'there is no tool set "{text}". {suggest(first, tool_sets())}\n'
                "Your own tools are given as a .py file or as module:name."
            )
        return cls(source, name, options, folder)

    @property
    def is_built_in(self) -> bool:
        return self.source in tool_sets()

    @property
    def is_costly(self) -> bool:
        """Whether loading it starts a program, or fetches or builds something."""
        is_url = "://" in str(self.options.get("source"))
        return self.source in ("documents", "mcp") or (self.source == "openapi" and is_url)

    def __str__(self) -> str:
        return ":".join(
            filter(None, [self.source, self.name or str(self.options.get("source", ""))])
        )

    def load(self) -> list[object]:
        if self.source.lower().endswith(".py"):
            module = _import_file(Path(self.source))
        else:
            with _importing(self.source, None if self.is_built_in else self.folder):
                module = importlib.import_module("surestep_tools." * self.is_built_in + self.source)
        name = self.name or ("tools" if self.is_built_in and hasattr(module, "tools") else "")
        if name and not hasattr(module, name):
            public = [key for key in vars(module) if not key.startswith("_")]
            raise UsageError(f'{self.source} has no "{name}". {suggest(name, public)}')
        found = getattr(module, name) if name else None
        is_spec = inspect.isclass(found) and issubclass(found, BaseToolSpec)
        if callable(found) and (is_spec or (self.is_built_in and name == "tools")):
            return [self._make(found)]
        if self.options:
            raise UsageError(
                f'{self.source} takes no options. Remove "{next(iter(self.options))}".'
            )
        return [found] if name else _public_tools(module, self.source)

    def _make(self, factory: Callable[..., object]) -> object:
        title = self.name or self.source
        options = checked_options(factory, self.options, title, strict=self.is_built_in)
        try:
            if not self.is_built_in:
                options = {k: expand(v) if isinstance(v, str) else v for k, v in options.items()}
            # An MCP server's command is relative to the config too.
            with tool_output_to_stderr(), chdir(self.folder):
                return factory(**options)
        except ToolError as error:
            raise UsageError(str(error)) from None
        except Exception as error:
            raise UsageError(
                f"{title} failed to start: {describe(error)}\nCheck its options."
            ) from error


def load_tools(specs: Iterable[str]) -> list[object]:
    return [tool for spec in dict.fromkeys(specs) for tool in ToolSpec.parse(spec).load()]


def source_stamps(specs: Iterable[str]) -> list[str]:
    """A digest of the file behind each spec that has been loaded, which changes with its code."""
    sources = [ToolSpec.parse(spec).source for spec in specs]
    paths = [Path(getattr(sys.modules.get(s), "__file__", None) or s) for s in sources]
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()]


def rebased(spec: str, change: Callable[[Path], object]) -> str:
    """The spec with its path changed, if it has one."""
    first, colon, rest = spec.partition(":")
    if first.lower() in _WITH_SOURCE:
        moved = change(expanded(rest))
        is_path = rest and (os.path.exists(expanded(rest)) or os.path.exists(str(moved)))  # noqa: PTH110
        return f"{first}{colon}{moved}" if is_path else spec
    found = re.fullmatch(r"(.*\.py)(:\w+)?", spec, re.IGNORECASE)
    return f"{change(expanded(found[1]))}{found[2] or ''}" if found else spec


@contextmanager
def _importing(source: object, folder: Path | None) -> Iterator[None]:
    if folder and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        with tool_output_to_stderr():
            yield
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(source)]
        where = f" at line {frames[-1].lineno}" if frames else ""
        cause = str(error) if isinstance(error, SurestepError | ToolError) else describe(error)
        fix = "Install the missing package" if isinstance(error, ImportError) else "Fix it"
        raise UsageError(
            f"{source} failed to import{where}: {cause}\n{fix} and try again."
        ) from error


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError(f"there is no tools file at {path}. Check the path.")
    path = path.resolve()
    # Never the file's own name, which could replace a module such as `calendar`.
    module = ModuleType(f"surestep_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _importing(path, path.parent):
        source = path.read_bytes()
        if source.startswith((b"\xff\xfe", b"\xfe\xff")):  # What Windows PowerShell writes.
            source = source.decode("utf-16").encode()
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))  # noqa: S102
    return module


def _public_tools(module: ModuleType, spec: str) -> list[object]:
    names = getattr(module, "__all__", None)
    found: dict[int, object] = {}
    for name, value in vars(module).items():
        if (name.startswith("_") if names is None else name not in names) or inspect.isclass(value):
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, BaseTool | BaseToolSpec):
                # A tool made from a function of this file stands in for that function.
                found[id(getattr(item, "real_fn", item))] = item
        if isinstance(value, BaseTool | BaseToolSpec):
            continue
        if callable(value) and inspect.isfunction(function := underlying(value)):
            defined_here = function.__module__ == module.__name__
            if names is not None or (defined_here and name != "main"):
                found.setdefault(id(value), value)
    if not found:
        raise UsageError(f"{spec} defines no public function. Add one with `def`.")
    return list(found.values())
