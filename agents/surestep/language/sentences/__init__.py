"""Every fixed sentence. Each TOML file beside this one has a table for each ISO 639-1 code."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@cache
def by_language(file: str = "replies") -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__name__).joinpath(f"{file}.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Language:
    code: str
    is_open: bool = False
    """Whether the answer may rightly be in another."""

    @property
    def _sentences(self) -> dict[str, str]:
        return by_language().get(self.code, {})

    @property
    def name(self) -> str:
        """In English, for a prompt."""
        if self.is_open:
            return "the language asked for"
        return self._sentences.get("name", "the user's language")

    @property
    def thought(self) -> str:
        """A resolve to answer in it. Said in that language, it is kept to far more often."""
        own = None if self.is_open else self._sentences.get("thought")
        return own or f"I answer in {self.name}."

    def start(self, key: str) -> str:
        """Words to begin an answer with, if there are any in this language."""
        return self._sentences.get(f"{key}_start", "")

    def say(self, key: str, /, **values: object) -> str:
        """In English, if this language lacks it. "panel.agree" is in panel.toml."""
        file, _, key = key.rpartition(".")
        tables = by_language(file or "replies")
        return tables.get(self.code, tables["en"])[key].format(**values)
