"""Reading each model family's own markup for a call, by the table in prompts/markup.toml."""

import re
from dataclasses import dataclass

from surestep import prompts
from surestep.protocols.literals import (
    Arguments,
    CutShortError,
    Scanner,
    UnreadableError,
    WrittenCall,
    read_value,
)

_TABLE = prompts.load("markup")
CALL_TAG = re.compile(rf"(?<![`\"'])(?:{'|'.join(_TABLE['tags'])})", re.IGNORECASE)
CLOSING = re.compile(rf"(?:[\s~;.]|`(?!``tool_code))*(?:(?:{_TABLE['closers']})\s*)*")
_LEFTOVER = re.compile(rf"(?<![`\"'])(?:{_TABLE['leftovers']})")
_CODE = re.compile(r"```(?!tool_code).*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_WRAPPER = re.compile(_TABLE["wrappers"])
_THINKING = [re.compile(rf"\A\s*{a}(.*?)(?:{b}|\Z)", re.DOTALL) for a, b in _TABLE["thinking"]]
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class _Form:
    start: re.Pattern[str]
    pair: re.Pattern[str] | None = None
    end: re.Pattern[str] | None = None
    quote: re.Pattern[str] | None = None


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text.replace("NAME", r"([\w.-]{1,128})"), re.DOTALL)


_FORMS = [_Form(**{k: _pattern(v) for k, v in form.items()}) for form in _TABLE["forms"].values()]


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def is_cut_short(text: str) -> bool:
    """Whether its last call, in one of the forms, breaks off."""
    for tag in list(CALL_TAG.finditer(text))[-1:]:
        try:
            read_form(text, tag.end())
        except UnreadableError as error:
            return isinstance(error, CutShortError)
    return False


def read_form(text: str, at: int) -> tuple[WrittenCall, int] | None:
    """The call at `at` and where it ends, if it is in one of the forms."""
    at = skip(_SPACE, text, at)
    for form in _FORMS:
        if start := form.start.match(text, at):
            if form.pair and form.end:
                arguments, end = _pairs(text, start.end(), form.pair, form.end)
            else:
                scanner = Scanner(text, skip(_SPACE, text, start.end()), form.quote)
                arguments, end = Arguments([scanner.value()]), scanner.at
            return WrittenCall(next(filter(None, start.groups())), arguments), skip(
                CLOSING, text, end
            )
    return None


def _pairs(
    text: str, at: int, pair: re.Pattern[str], closer: re.Pattern[str]
) -> tuple[Arguments, int]:
    if not (end := closer.search(text, at)):
        raise CutShortError("it ends too soon")
    named: dict[str, str] = {}
    while found := pair.match(text, at := skip(_SPACE, text, at), end.start()):
        # A value that is not closed runs on to the end of the next one.
        if has_leftovers(found[2]) or named.setdefault(found[1], found[2]) != found[2]:
            raise UnreadableError("a parameter is not closed, or is given twice")
        at = found.end()
    if not (rest := text[at : end.start()].strip()):
        return Arguments(named=dict(named)), end.end()
    if named or rest.startswith("<"):
        raise UnreadableError("a parameter is not closed")
    return Arguments([read_value(rest)]), end.end()


def has_leftovers(text: str) -> bool:
    return bool(_LEFTOVER.search(_CODE.sub("", text)))


def without_channels(text: str) -> tuple[str, str]:
    """A reply's private thinking in a family's own markup, and the rest."""
    found = next(filter(None, (pattern.match(text) for pattern in _THINKING)), None)
    return found[1].strip() if found else "", _WRAPPER.sub("", text[found.end() if found else 0 :])
