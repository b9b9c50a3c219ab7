"""Running a recorded turn again with no model, and a saved conversation with another."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

from llama_index.core.llms import LLM

from surestep import events
from surestep.agent import own_tools
from surestep.agent.base import reply_of
from surestep.agent.react_agent import build_agent
from surestep.agent.scope import Scope
from surestep.agent.toolbox import check_tools
from surestep.errors import ModelError, SurestepError, UsageError
from surestep.events import Event
from surestep.history.records import SavedTurn, Setup, ToolRecord, steps_in
from surestep.history.stand_ins import StandIns
from surestep.history.store import Store
from surestep.models.recorded import RecordedLLM
from surestep.models.specs import resolve_llm
from surestep.protocols.choosing import PROTOCOLS
from surestep.protocols.steps import Acted, Exchange
from surestep.sources import working
from surestep.system.files import read_text
from surestep.system.loops import iterate_blocking, run_blocking
from surestep.text.formatting import call_text, clip, printable, to_json
from surestep.text.secrets import REDACTED, redact
from surestep.tools.loading import load_tools, rebased
from surestep.tools.wrapping import CheckedTool
from surestep.types import Completion, Record, Reply

VERSION = 1


class ReplayError(SurestepError, AssertionError):
    """A replay did not go as the recording did."""


class Recording(Record):
    version: int
    question: str
    answer: str
    steps: tuple[Acted, ...] = ()
    completions: list[Completion]
    history: tuple[Exchange, ...] = ()
    setup: Setup
    today: date | None = None
    steered: bool = False
    """Whether a check or a fallback took part, so that the completions alone do not tell it."""

    @classmethod
    def read(cls, path: Path) -> "Recording":
        try:
            data = json.loads(read_text(path, 64 * 2**20))
            if data["version"] > VERSION:
                raise UsageError(f"{path} is from a newer release of surestep. Upgrade surestep.")
            return cls.model_validate(data)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UsageError(f"{path} is not a recording. Make one with /keep.") from error


def _by_its_tools_alone(kept: Recording) -> Recording:
    """Without the calls that the agent served itself, or the working that code adds."""
    own = own_tools.SCHEMAS.keys() - {tool.name for tool in kept.setup.tools}
    parts = ([call for call in step.calls if call.tool not in own] for step in kept.steps)
    pairs = zip(kept.steps, parts, strict=True)
    steps = tuple(step.model_copy(update={"calls": tuple(c)}) for step, c in pairs if c)
    steered = kept.steered or steps != kept.steps
    answer = working.without(kept.answer)
    return kept.model_copy(update={"steps": steps, "steered": steered, "answer": answer})


def _as_react(kept: Recording) -> list[Completion]:
    """The replies that lead to the recorded calls and answer."""
    texts = [
        "\n".join(f"Action: {c.tool}\nAction Input: {to_json(c.args)}" for c in step.calls)
        for step in kept.steps
    ]
    return [Completion(text=text) for text in (*texts, f"Answer: {kept.answer}")]


def _lines(steps: Iterable[Acted], real: Iterable[str]) -> Iterator[str]:
    """What has to be the same. The prompts need not be, as they change with the tools' wording."""
    for step in steps:
        yield from (redact(f"calls {call_text(c.tool, c.args)}") for c in step.calls)
        yield from (redact(f"{c.tool} gives {c.observation}") for c in step.calls if c.tool in real)


def _compare(path: Path, wanted: Sequence[str], got: Sequence[str], log: Sequence[Event]) -> None:
    for number, pair in enumerate(zip(wanted, got, strict=False), 1):
        if pair[0] != pair[1]:
            skip = max(len(os.path.commonprefix(pair)) - 200, 0)  # noqa: RUF071
            before, now = (clip("…" * bool(skip) + text[skip:], 600) for text in pair)
            lines = [f"diverges at step {number}.", f"  recorded: {before}", f"  now:      {now}"]
            told = [event.advice for event in log if isinstance(event, events.Corrected)]
            lines += [f"  the model's last correction: {advice}" for advice in told[-1:]]
            lines.append("Fix the tool, or keep the turn again if the change is meant.")
            lines.append("If results vary, or rest on earlier turns, pass real_tools=False.")
            raise ReplayError(printable(f"{path.name} " + "\n".join(lines)))


def _real_tools(path: Path, setup: Setup, given: Iterable[Any] | None) -> dict[str, CheckedTool]:
    if given is None and setup.tools and not setup.sources:
        raise UsageError(
            f"{path} does not say where its tools are. Pass them, or use real_tools=False."
        )
    specs = [rebased(spec, lambda file: path.parent / file) for spec in setup.sources]
    return check_tools(load_tools(specs) if given is None else given, 60)


def replay(
    recording: str | os.PathLike[str],
    tools: Iterable[Any] | None = None,
    *,
    real_tools: bool | None = None,
) -> Reply:
    """Run a kept turn with the model's recorded replies, and raise if it goes another way.

    Args:
        tools: By default, those that the recording names.
        real_tools: False gives the recorded results and runs nothing. That is the default if no
            tools are given or named. Specialists, `ask_tables` and tools that need approval
                never run.
    """
    __tracebackhide__ = True
    path = Path(recording).expanduser()
    kept = Recording.read(path)
    setup, kept = kept.setup, _by_its_tools_alone(kept)
    stand_ins = StandIns([call for step in kept.steps for call in step.calls])
    offered = {record.name: stand_ins.tool(record) for record in setup.tools}
    real: list[str] = []
    if real_tools or (real_tools is None and (tools is not None or setup.sources)):
        now = _real_tools(path, setup, tools)
        # A call that was refused, or whose key was hidden, cannot be made as it was.
        calls = (call for step in kept.steps for call in step.calls)
        unsafe = {c.tool for c in calls if c.refused or REDACTED in to_json(c.args)}
        unsafe |= {n for n, tool in now.items() if tool.specialist or tool.options.needs_approval}
        unsafe |= {name for name, tool in now.items() if tool.options.asks_model}
        real = [name for name in now if name not in unsafe]
        offered = {n: t if n in real else stand_ins.tool(ToolRecord.of(t)) for n, t in now.items()}
    completions, options = kept.completions, {"protocol": setup.protocol, **setup.options}
    # A reply that was started for the model fits only the prompt of the release that recorded it.
    if kept.steered or (setup.protocol in PROTOCOLS and PROTOCOLS[setup.protocol].starts_replies):
        completions = _as_react(kept)
        options |= {"protocol": "react", "strict": False, "max_steps": len(completions)}
        options["max_tools"] = len(offered) or None
    llm = RecordedLLM.of(setup.facts, completions)
    agent = build_agent(
        offered.values(),
        llm,
        **options | {"checks": False, "examples": False, "confirm_writes": "never"},
    )
    wanted = [*_lines(kept.steps, real), f"answers {kept.answer}"]
    log: list[Event] = []
    asking = agent.conversation(kept.history).astream(kept.question, within=Scope(today=kept.today))
    with closing(iterate_blocking(asking)) as turn:
        try:
            for event in turn:
                log.append(event)
                if isinstance(event, events.ModelCalled):  # No tool runs after a divergence.
                    _compare(path, wanted, list(_lines(steps_in(log), real)), log)
        except ModelError as error:
            _compare(path, wanted, [*_lines(steps_in(log), real), f"fails: {error}"], log)
    reply = next(event.reply for event in log if isinstance(event, events.TurnFinished))
    _compare(
        path,
        wanted,
        [*_lines(steps_in(log), real), redact(f"answers {working.without(reply.text)}")],
        log,
    )
    return reply


def rerun(
    store: Store, conversation: str, llm: str | LLM | None, protocol: str = "auto"
) -> Iterator[tuple[SavedTurn, Reply | SurestepError]]:
    """Each saved turn, with what another model makes of it. No tool is run."""
    turns = store.turns(conversation)
    setups = [store.details(turn).setup for turn in turns]
    if not any(setups):
        raise UsageError("that is not a conversation with an agent, so it cannot be run again.")
    model, stand_ins = resolve_llm(llm), StandIns()
    history: list[Exchange] = []
    for turn, setup in zip(turns, setups, strict=True):
        if setup is None:
            continue
        stand_ins.expect(turn.calls)
        tools = [stand_ins.tool(record) for record in setup.tools]
        chat = build_agent(tools, model, protocol=protocol, **setup.options).conversation(history)
        try:
            then = Scope(today=date.fromtimestamp(turn.at))
            yield turn, run_blocking(reply_of(chat.astream(turn.question, within=then)))
        except SurestepError as error:
            yield turn, error
        history = chat.history
