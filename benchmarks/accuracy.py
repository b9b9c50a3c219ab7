"""How often an agent on a small local model does and says the right thing.

    make models
    make accuracy ARGS="--model granite --part unread --report"

Each record is appended to results/MODEL/PART.jsonl, and none is made twice, so an interrupted run
carries on. Delete a file there, or give another --results folder, to measure again.
"""

import argparse
import re
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

import conversations
import folders
import llama_server
import peers
import proxies
import report
from cases import Case, sample
from parts import PARTS, PEERS, UNREAD
from records import Log, Record
from running import Runner
from surestep import SurestepError
from surestep.checks.options import SMALL
from tally import tally

Run = Callable[[list[Case]], Iterator[Record]]


def chosen(cases: list[Case], args: argparse.Namespace) -> list[Case]:
    if args.only:
        cases = [case for case in cases if args.only.search(case.id) or args.only.search(case.kind)]
    return sample(cases, args.sample) if args.sample else cases


def side_by_side(cases: list[Case], jobs: int, run: Run, keep: Callable[[Record], None]) -> None:
    tool_sets: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        tool_sets[case.tool_set].append(case)
    stopping = threading.Event()

    def run_in_order(tool_set: list[Case]) -> None:
        for record in run(tool_set):
            keep(record)
            if stopping.is_set():
                break

    pool = ThreadPoolExecutor(jobs)
    try:
        for job in as_completed([pool.submit(run_in_order, s) for s in tool_sets.values()]):
            job.result()
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)


def contestant(model: str, part: str, url: str, args: argparse.Namespace, stack: ExitStack) -> Run:
    if part in PEERS:
        peers.install()
        peer, proxy = PEERS[part]
        base = url
        if proxy:
            base = stack.enter_context(proxies.before(proxy, url, model, cache=not args.no_cache))
        return lambda cases: peers.run(
            peer, url, base, model, conversations.UNREAD, [case.id for case in cases]
        )
    options = {"checks": False} if part == "no-checks" else {}
    if args.without:
        options["profile"] = SMALL.model_copy(update={"help": SMALL.help - set(args.without)})
    runner = Runner(model, url, cache=not args.no_cache, **options)

    def run(cases: list[Case]) -> Iterator[Record]:
        for case in cases:
            record, transcript = runner.run(case)
            if args.show:
                show(case, transcript, case.score(record).miss)
            yield record

    return run


def measure(model: str, part: str, args: argparse.Namespace) -> None:
    cases = chosen(PARTS[part](), args)
    log = Log(args.results / model / f"{part}.jsonl")

    def keep(record: Record) -> None:
        may_be_cached = part.endswith("-by-surestep") and not args.no_cache
        record.timed &= args.jobs == 1 and not may_be_cached
        log.add(record)
        done = sum(case.id in log.records for case in cases)
        print(f"{model} {part}: {done} of {len(cases)} done", file=sys.stderr)

    if left := [case for case in cases if case.id not in log.records]:
        with ExitStack() as stack:
            url = args.url or stack.enter_context(llama_server.serving(model, args.jobs))
            side_by_side(left, args.jobs, contestant(model, part, url, args, stack), keep)
    print(f"{model} {part}: {tally(cases, log.records) if cases else 'no case matches'}")


def show(case: Case, transcript: list[str], miss: str | None) -> None:
    lines = [f"--- {case.id} ({case.kind})", *transcript, f"MISS {miss}" if miss else "RIGHT"]
    print("\n".join(lines) + "\n", end="", flush=True)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("--model", action="append", choices=llama_server.MODELS, help="may be repeated")
    add("--part", action="append", choices=[*PARTS, "peers"], help="may be repeated")
    add("--url", help="a llama-server that already runs the model; by default, one is started")
    add("--only", type=re.compile, metavar="REGEX", help="only cases whose id or kind matches")
    add("--sample", type=positive, metavar="N", help="a fixed sample of each part")
    add("--jobs", type=positive, default=1, metavar="N", help="tool sets to run side by side")
    add("--results", type=Path, default=folders.RESULTS, metavar="DIR", help="where records go")
    add("--no-cache", action="store_true", help="ask the model even for a prompt seen before")
    add("--without", action="append", choices=sorted(SMALL.help), help="turn that help off")
    add("--show", action="store_true", help="print each conversation as it ends")
    add("--report", action="store_true", help="rewrite the table in docs/benchmarks.md")
    args = parser.parse_args()
    named = args.part or ([] if args.report and not args.model else ["unread"])
    args.part = [part for name in named for part in (PEERS if name == "peers" else [name])]
    if args.show and set(args.part) & set(UNREAD):
        parser.error("the unread conversations are never shown. Use --show with --part tuning.")
    if args.without and args.results == folders.RESULTS:
        parser.error("--without needs a --results folder of its own.")
    if args.url:
        args.url = args.url.rstrip("/").removesuffix("/v1")
        if len(args.model or ()) != 1:
            parser.error("--url needs one --model, to name what that server runs.")
        if not llama_server.is_up(args.url):
            parser.error(f"no llama-server answers at {args.url}. Start it, or leave --url out.")
    return args


def main() -> None:
    args = arguments()
    # Without this, `kill` would leave the server running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped. Run it again to carry on."))
    try:
        for model in args.model or llama_server.MODELS:
            for part in args.part:
                measure(model, part, args)
    except SurestepError as error:
        sys.exit(f"error: {error}")
    if args.report:
        report.write(args.results)


if __name__ == "__main__":
    main()
