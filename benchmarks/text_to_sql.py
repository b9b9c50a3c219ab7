"""How often `ask_tables` gives the right rows on a public text-to-SQL set.

    python benchmarks/text_to_sql.py PATH --model granite

PATH holds Spider's dev.json and database/ (Yu and others, EMNLP 2018), and stays outside.
A third of its databases are for tuning, and the rest are only counted.
"""

import argparse
import hashlib
import json
import os
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path
from typing import Any

import llama_server
import replies
from surestep import build_agent, events
from surestep.models.specs import resolve_llm
from surestep_tools import table_tools

Case = dict[str, str]


def _lot(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _gold(file: Path, sql: str) -> list[tuple[Any, ...]]:
    with closing(sqlite3.connect(file)) as db:
        db.text_factory = lambda data: data.decode(errors="replace")
        return db.execute(sql).fetchall()


def _file(folder: Path, case: Case) -> Path:
    return folder / "database" / case["db_id"] / f"{case['db_id']}.sqlite"


def chosen(folder: Path, size: int, *, tuning: bool) -> list[Case]:
    """A fixed sample of those that have rows, since a wrong query can have none too."""
    cases = json.loads((folder / "dev.json").read_bytes())
    names = sorted({case["db_id"] for case in cases}, key=_lot)
    own = [case for case in cases if (case["db_id"] in names[: len(names) // 3]) == tuning]
    own.sort(key=lambda case: _lot(case["question"]))
    with_rows = [case for case in own[: size * 2] if _gold(_file(folder, case), case["query"])]
    return sorted(with_rows[:size], key=lambda case: case["db_id"])


def _cell(value: Any) -> Any:
    text = str(value).strip().removesuffix(" 00:00:00")
    try:
        return round(float(text), 2)
    except ValueError:
        return None if text in ("None", "NaT", "<NA>", "") else text


def _values(column: Any) -> frozenset[Any]:
    return frozenset(None if cell != cell else cell for cell in map(_cell, column))


def is_right(gold: list[tuple[Any, ...]], frame: Any) -> bool:
    """Each wanted column is there with just its values. Order, repeats and other columns may be."""
    given = [_values(frame.iloc[:, at]) for at in range(frame.shape[1])]
    return all(_values(column) in given for column in zip(*gold, strict=True))


def outcomes(folder: Path, cases: list[Case], llm: Any, args: argparse.Namespace) -> list[str]:
    """For the cases of one database."""
    file, found = _file(folder, cases[0]), []
    agent = build_agent(table_tools(file), llm, examples=False, checks={"sources": False})
    replies.cap_and_keep(agent, args.model, reuse=True)
    for case in cases:
        with closing(agent.conversation().stream(case["question"])) as turn:
            calls = (event.call for event in turn if isinstance(event, events.ToolFinished))
            call = next(calls, None)
        if not (call and call.working):
            found.append("no query")
        else:
            is_same = is_right(_gold(file, case["query"]), call.result.whole())
            found.append("right" if is_same else "wrong")
        if args.tuning and found[-1] != "right":
            made = call.working[0].sql if call and call.working else call and call.error
            print(f"{case['question']}\n  wanted: {case['query']}\n  made:   {made}", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", type=Path)
    parser.add_argument("--model", choices=llama_server.MODELS, default="granite")
    parser.add_argument("--url", help="a llama-server that already runs the model")
    parser.add_argument("--sample", type=int, default=67, metavar="N")
    parser.add_argument("--tuning", action="store_true", help="use that third, and show misses")
    args = parser.parse_args()
    cases = chosen(args.path, args.sample, tuning=args.tuning)
    sets = [list(own) for _, own in groupby(cases, lambda case: case["db_id"])]
    with ExitStack() as stack:
        url = args.url or stack.enter_context(llama_server.serving(args.model, 1))
        os.environ.update(llama_server.environment(url))
        llm = resolve_llm(f"openai:{args.model}")
        done = (outcomes(args.path, own, llm, args) for own in sets)
        counts = Counter(outcome for each in done for outcome in each)
    print(f"{args.model}: {dict(counts.most_common())} of {len(cases)}")


if __name__ == "__main__":
    main()
