"""The table of accuracy in docs/benchmarks.md, scored afresh from the records."""

import functools
from collections.abc import Iterator
from pathlib import Path

import folders
import peers
import proxies
from cases import Case
from llama_server import MODELS
from parts import PARTS, PEERS
from records import Log
from tally import tally

PAGE = folders.HERE.parent / "docs/benchmarks.md"
START, END = "<!-- table -->", "<!-- /table -->"
HEADER = ("Model", "Cases", "Agent", "Right", "Unwanted writes", "False claims")
HEADER += ("Questions", "Stated orders asked about", "Wrong with no flag", "Median calls")
ROWS = {
    "unread": ("unread", "surestep"),
    "beside-peers": ("unread", "surestep, beside the peers"),
    "no-checks": ("unread", "surestep, `checks=False`"),
    **{
        part: ("unread", f"{peers.NAMES[peer]} {proxies.NAMES.get(proxy, '')}".strip())
        for part, (peer, proxy) in PEERS.items()
    },
    "tuning": ("tuning", "surestep"),
    "simple": ("simple, set aside", "surestep"),
    "simple-tuning": ("simple, tuning", "surestep"),
    "simple-built-in": ("simple, built-in sets", "surestep"),
    "tables": ("tables, unread", "surestep"),
    "tables-typed": ("tables, unread", "surestep, typed"),
    "offices": ("offices", "surestep"),
    "untaught": ("in-house tools", "surestep"),
    "taught": ("in-house tools", "surestep, taught"),
    "bfcl-live": ("BFCL live", "surestep"),
    "bfcl-multi-turn": ("BFCL multi-turn", "surestep"),
}


@functools.cache
def _cases(part: str) -> list[Case]:
    return PARTS[part]()


def _rows(folder: Path, model: str) -> Iterator[tuple[str, ...]]:
    for part in ROWS:
        label, agent = ROWS[part]
        records = Log(folder / f"{part}.jsonl").records
        if not records or not (done := [case for case in _cases(part) if case.id in records]):
            continue
        if len(done) < len(_cases(part)):
            label += f", {len(done)} of {len(_cases(part))}"
        if notes := sorted({record.note for record in records.values()} - {""}):
            agent += f" ({'; '.join(notes)})"
        yield (model, label, agent, *tally(done, records))[: len(HEADER)]


def table(results: Path) -> str:
    rows = [row for key, name in MODELS.items() for row in _rows(results / key, name)]
    lines = [HEADER, ("---",) * len(HEADER), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else "Not measured yet."


def write(results: Path) -> None:
    page, text = PAGE.read_text(encoding="utf-8"), table(results)
    before, after = page[: page.index(START)], page[page.index(END) :]
    PAGE.write_text(f"{before}{START}\n\n{text}\n\n{after}", encoding="utf-8")
    print(text)
