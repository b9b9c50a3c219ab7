"""What the page says, in the language of the person's browser."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@cache
def _all() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Words:
    code: str = "en"

    @classmethod
    def accepted(cls, header: str) -> "Words":
        """By a request's Accept-Language."""
        codes = (each.strip()[:2].lower() for each in header.split(","))
        return cls(next((code for code in codes if code in _all()), "en"))

    def __call__(self, key: str, /, **values: object) -> str:
        return _all()[self.code][key].format(**values)
