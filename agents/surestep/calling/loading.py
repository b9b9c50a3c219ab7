"""Finding the tools that a `--tools` value names."""

import hashlib
import importlib
import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from llama_index.core.tools import BaseTool
from llama_index.core.tools.tool_spec.base import BaseToolSpec

import surestep_tools
from surestep.calling.signatures import underlying
from surestep.core.console import tool_output_to_stderr
from surestep.core.errors import SurestepError, UsageError, describe
from surestep.core.files import expanded
from surestep.core.text import suggest


def tool_sets() -> list[str]:
    modules = pkgutil.iter_modules(surestep_tools.__path__)
    return [module.name for module in modules if not module.name.startswith("_")]


def load_tools(specs: Iterable[str]) -> list[object]:
    """The tools of each built-in set, `.py` file, `file.py:name` or `module:name`."""
    return [tool for spec in dict.fromkeys(specs) for tool in _load(spec)]


def source_stamps(specs: Iterable[str]) -> list[str]:
    """A digest of the file behind each spec that has been loaded, which changes with its code."""
    sources = [_split(spec)[0] for spec in specs]
    paths = [expanded(getattr(sys.modules.get(s), "__file__", None) or s) for s in sources]
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()]


def rebased(spec: str, change: Callable[[Path], object]) -> str:
    """The spec with the path of its file changed, if it names one."""
    source, name = _split(spec)
    if not source.lower().endswith(".py"):
        return spec
    return f"{change(expanded(source))}{f':{name}' if name else ''}"


def _split(spec: str) -> tuple[str, str]:
    source, _, name = spec.rpartition(":")
    return (source, name) if source and name.isidentifier() else (spec, "")


def _load(spec: str) -> list[object]:
    source, name = _split(spec)
    if source.lower().endswith(".py"):
        module = _import_file(expanded(source))
    elif source.lower() in tool_sets():
        module = importlib.import_module(f"surestep_tools.{source.lower()}")
    elif name:
        with _importing(source, Path.cwd()):
            module = importlib.import_module(source)
    else:
        raise UsageError(
            f'there is no tool set "{spec}". {suggest(spec, tool_sets())}\n'
            "Your own tools are given as a .py file or as module:name."
        )
    if not name:
        return _public_tools(module, spec)
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise UsageError(f'{source} has no "{name}". {suggest(name, public)}')
    return [getattr(module, name)]


@contextmanager
def _importing(source: object, folder: Path) -> Iterator[None]:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        with tool_output_to_stderr():
            yield
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(source)]
        where = f" at line {frames[-1].lineno}" if frames else ""
        cause = str(error) if isinstance(error, SurestepError) else describe(error)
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
        if isinstance(value, BaseTool | BaseToolSpec):
            # A tool made from a function of this file stands in for that function.
            found[id(getattr(value, "real_fn", value))] = value
        elif callable(value) and inspect.isfunction(function := underlying(value)):
            defined_here = function.__module__ == module.__name__
            if names is not None or (defined_here and name != "main"):
                found.setdefault(id(value), value)
    if not found:
        raise UsageError(f"{spec} defines no public function. Add one with `def`.")
    return list(found.values())
