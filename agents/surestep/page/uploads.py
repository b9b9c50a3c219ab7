"""Files that are dropped into a conversation, as tools for that conversation alone."""

import re
import shutil
from pathlib import Path
from typing import Any

from surestep.errors import UsageError
from surestep.language.sentences import Language
from surestep_tools import ToolError, document_tools, table_tools
from surestep_tools.documents import reading
from surestep_tools.tables import files as table_files

LARGEST_MB = 25
_KINDS = {"tables": table_files.KINDS, "documents": reading.KINDS}


def names_in(folder: Path) -> list[str]:
    return sorted(file.name for kind in _KINDS for file in (folder / kind).glob("*"))


def take(file: Path, folder: Path, language: Language) -> None:
    """Copy it, if it can be read. Two people who attach the same file are given one path."""
    name = re.sub(r"[^\w. ()-]", "_", file.name).lstrip(".")
    kind = next((kind for kind, ends in _KINDS.items() if file.suffix.lower() in ends), None)
    try:
        if kind is None:
            ends = dict.fromkeys(end for each in _KINDS.values() for end in each)
            raise UsageError(language.say("page.wrong_kind", name=name, kinds=" ".join(ends)))
        if file.stat().st_size > LARGEST_MB * 2**20:
            raise UsageError(language.say("page.too_large", name=name, size=LARGEST_MB))
        if not (table_tools(file) if kind == "tables" else reading.pages(file)):
            raise UsageError(language.say("page.no_text", name=name))
        (folder / kind).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / kind / name)
    except (ToolError, reading.UnreadableError) as error:
        raise UsageError(f"{name}: {str(error).replace(str(file), name)}") from None
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}. {language.say('page.attach_again')}") from None


def tools_for(folder: Path) -> list[Any]:
    about = f"The files that the user has just given: {', '.join(names_in(folder))}."
    tools: list[Any] = []
    try:
        if (folder / "tables").exists():
            tools += table_tools(folder / "tables", description=about)
        if (folder / "documents").exists():
            options: Any = {
                "description": f"Search for a fact. {about}",
                "index": folder / "index.db",
            }
            tools += document_tools(folder / "documents", **options)
    except ToolError as error:
        raise UsageError(str(error)) from None
    return tools
