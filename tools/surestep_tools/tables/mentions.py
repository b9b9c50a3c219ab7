"""The cell values that a question names, found by code, so that the model need not guess them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from surestep_tools.tables.engine import Engine
from surestep_tools.tables.files import quoted

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"([^\W_{_UNSPACED}]+)|(?=([{_UNSPACED}]{{2}}))")
_LONGEST_NAME = 60
_CANDIDATES = 300
# A word that more of a column's values have names none of them.
_FEW = 3
_MOST = 8
_MOST_WORDS = 200


@dataclass(frozen=True)
class Mention:
    table: str
    column: str
    value: str
    share: float
    """How much of the value the question has."""
    tokens: frozenset[str]


def folded(text: str) -> str:
    apart = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", apart))


def tokens(text: str) -> list[str]:
    """Words without a plural's ending. Chinese has no spaces, so each pair of characters is one."""
    found = (spaced or pair for spaced, pair in _TOKEN.findall(folded(text)))
    return [token.removesuffix("s") if len(token) > 3 else token for token in found]


def _is_telling(token: str, question: str) -> bool:
    """A short word is a name only if it is written like one."""
    is_written_so = re.search(rf"(?<=\s)(?:{token.upper()}|{token.title()})\b", question)
    return not token.isdecimal() and (len(token.encode()) > 3 or bool(is_written_so))


def _in_column(engine: Engine, table: str, column: str, question: str) -> Iterator[Mention]:
    asked = set(tokens(question))
    own = engine.tables[table].columns[column].folded(quoted(column))
    wanted = sorted(token for token in asked if len(token) > 1)[:_MOST_WORDS]
    # A token is only letters and digits.
    sizes = " + ".join(f"contains({own}, '{token}')::INT * {len(token)}" for token in wanted)
    has = f"({sizes or 0}) / length({own})"
    values = (
        f"(SELECT DISTINCT {quoted(column)} FROM {quoted(table)} WHERE regexp_matches({own}, $1))"  # noqa: S608
    )
    best = f"ORDER BY {has} DESC, 1 LIMIT {_CANDIDATES}"
    rows = engine.ask(
        f"FROM {values} WHERE length({own}) <= {_LONGEST_NAME} {best}",
        ["|".join(rf"\b{token}" if token.isascii() else token for token in wanted)],
        _CANDIDATES,
    )
    parts = {row[column]: set(tokens(row[column])) for row in rows if wanted}
    holders = Counter(token for found in parts.values() for token in found & asked)
    for value, found in parts.items():
        shared = frozenset(found & asked)
        telling = [token for token in shared if _is_telling(token, question)]
        if shared and shared == found and (telling or len(value) > 2):
            yield Mention(table, column, value, 1, shared)
        elif any(holders[token] <= _FEW for token in telling):
            yield Mention(table, column, value, len(shared) / len(found), shared)


def mentions(engine: Engine, question: str) -> list[Mention]:
    """The fullest first. Words that a table or a column is called by name no value."""
    tables = engine.tables.values()
    titles = [set(tokens(name)) for table in tables for name in (table.name, *table.columns)]
    names = set[str]().union(*titles)
    found = [
        mention
        for table in tables
        for column in table.columns.values()
        if column.kind == "text"
        for mention in _in_column(engine, table.name, column.name, question)
        if mention.tokens - names or (mention.share == 1 and mention.tokens not in titles)
    ]
    whole = [mention.tokens for mention in found if mention.share == 1]
    best = [
        mention
        for mention in found
        if not any(mention.tokens < other.tokens for other in found)
        and (mention.share == 1 or not mention.tokens <= frozenset().union(*whole))
    ]
    asked = set(tokens(question))

    def rank(mention: Mention) -> tuple[float, ...]:
        """Of the places that have one value, the one that the question is about comes first."""
        table = engine.tables[mention.table]
        is_named = bool(asked & set(tokens(mention.table)))
        return -mention.share, -is_named, -len(asked & set(tokens(" ".join(table.columns))))

    return sorted(best, key=rank)[:_MOST]
