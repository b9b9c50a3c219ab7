"""A turn's events as the messages of a chat. Whatever a model or a file wrote stays text."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from surestep import events
from surestep.language.sentences import Language
from surestep.page.desk import Turn
from surestep.panel.result import PanelResult
from surestep.text.formatting import as_text, one_line
from surestep.text.markdown import literal
from surestep.text.rows import rows_in
from surestep.types import STATUS_NOTES, Call, Reply

Message = dict[str, Any]
Downloads = Callable[[Call], Sequence[Path]]

_SIGNS = {"done": "✓", "failed": "✗", "unknown": "?"}


def text(said: str) -> str:
    """A bare address would become a link, and an indented line code."""
    lines = (
        re.sub("(?i)(?<=:)(?=//)|(?<=www)(?=\\.)|(?=@)", "<wbr>", literal(line))
        for line in said.splitlines()
    )
    return "\n".join(re.sub("^ +", lambda gap: "&nbsp;" * len(gap[0]), line) for line in lines)


def _answer(said: str, unsupported: Sequence[str] = ()) -> str:
    """Of a model's Markdown, only bold takes effect."""
    shown = re.sub(r"\\\*\\\*(.+?)\\\*\\\*", r"**\1**", text(said))
    shown = re.sub(r"(?m)^\\\* ", "• ", shown)
    for value in sorted(map(text, unsupported), key=len, reverse=True):
        alone = rf"(?<![\d.>]){re.escape(value)}(?!\d|[.,]\d|</)"
        shown = re.sub(alone, lambda found: f"<mark>{found[0]}</mark>", shown)
    return shown


def _said(content: str, title: str = "", *, status: str = "done") -> Message:
    metadata = {"title": title} | ({"status": status} if status else {}) if title else {}
    return {"role": "assistant", "content": content, "metadata": metadata}


def _grid(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = list(head)
    cells = [[text(cell).replace("\n", "<br>") for cell in row] for row in [head, *rows]]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * len(head), *cells[1:]]
    )


def _step(event: events.Event, language: Language) -> str:
    match event:
        case events.Thought(text=said) | events.Notice(text=said):
            return one_line(said, 300)
        case events.ToolFinished(call=call) | events.PeerCalled(call=call):
            words = {
                "call": one_line(call.text),
                "result": one_line(call.error or call.observation),
            }
            return language.say("page.went_wrong" if call.error else "gave", **words)
        case events.Checked(passed=False, reason=reason) | events.Corrected(advice=reason):
            return language.say("page.sent_back", reason=one_line(reason))
        case events.Nested(agent=agent, event=inner) if line := _step(inner, language):
            return f"{agent}: {line}"
    return ""


def _doing(turn: Turn, language: Language) -> str:
    """What is being waited for, and for how long."""
    doing, since = turn.doing or language.say("page.starting"), 0.0
    for event in turn.log:
        match event.innermost if isinstance(event, events.Nested) else event:
            case events.ModelCalled(judges=judges, at=since):
                kind = {"": "reading", "query": "query"}.get(judges, "checking")
                doing = language.say(f"page.{kind}")
            case events.ToolStarted(request=request, at=since):
                doing = language.say("page.running", tool=request.tool)
            case events.ApprovalNeeded():
                doing, since = language.say("page.waiting"), 0.0
    seconds = time.time() - since if since else 0
    return f"{doing}…" + f" {seconds:.0f} s" * (seconds >= 2)


def _streamed(log: Iterable[events.Event]) -> str:
    said = ""
    for event in log:
        if isinstance(event, events.AnswerDelta | events.AnswerWithdrawn):
            said = said + event.text if isinstance(event, events.AnswerDelta) else ""
    return said


def _members(log: Sequence[events.Event]) -> Iterator[Message]:
    """A panel's answers side by side, each as far as it has come."""
    said: dict[str, str] = {}
    for event in log:
        if isinstance(event, events.RoundStarted):
            said |= dict.fromkeys(event.members, "")
        elif isinstance(event, events.MemberFinished) and not event.summariser:
            said[event.answer.name] = event.answer.text or f"✗ {event.answer.error}"
    for name in (name for name, answer in said.items() if not answer):
        own = (e.event for e in log if isinstance(e, events.Nested) and e.under == name)
        said[name] = f"{_streamed(own)}…"
    yield from [_said(_grid(said, [said.values()]))] if said else ()


def _verdict(result: PanelResult) -> str:
    sides = [f"- {text(', '.join(p.members))}: {text(one_line(p.claim))}" for p in result.positions]
    return "\n\n".join([_answer(result.summary), f"**{text(result.verdict)}**", "\n".join(sides)])


def _tables(reply: Reply, downloads: Downloads, language: Language) -> Iterator[Message]:
    for call in (call for call in reply.calls if set(call.working) & set(reply.working)):
        rows, more = rows_in(call.observation)
        cells = (["" if cell is None else as_text(cell) for cell in row.values()] for row in rows)
        links = " · ".join(
            f"[{file.suffix[1:].upper()}](download/{file.parts[-3]}/{file.name})"
            for file in downloads(call)
        )
        parts = [
            rows and _grid(rows[0], cells),
            more and language.say("page.more_rows", count=f"{more:,}"),
        ]
        parts.append(links and f"{language.say('page.download')}: {links}")
        if rows:
            yield _said("\n\n".join(str(part) for part in parts if part))


def _ending(reply: Reply, downloads: Downloads, language: Language) -> Iterator[Message]:
    is_a_panel_s = isinstance(reply, PanelResult) and not reply.pending
    notes = [_verdict(reply) if is_a_panel_s else _answer(reply.text, reply.unsupported)]  # type: ignore[arg-type]
    if reply.unsupported:
        notes.append(
            f"⚠ {text(language.say('page.unsupported', values=', '.join(reply.unsupported)))}"
        )
    notes += [f"⚠ {STATUS_NOTES[reply.status]}"] if reply.status in STATUS_NOTES else []
    yield _said("\n\n".join(notes))
    yield from _tables(reply, downloads, language)
    for source in reply.sources:
        name = re.sub(r"[^\w .,()-]", " ", str(source))
        yield _said(text(source.text), f"{language.say('page.sources')}: {name}")


def messages(
    turn: Turn, downloads: Downloads, language: Language, *, has_card: bool
) -> Iterator[Message]:
    if turn.question:
        pressed = {"yes": language.say("page.confirm"), "no": language.say("page.decline")}
        said = pressed[turn.question] if turn.is_a_button else turn.question
        yield {"role": "user", "content": text(said)}
    last = turn.log[-1] if turn.log else None
    reply = last.reply if isinstance(last, events.TurnFinished) else None
    is_a_note = isinstance(last, events.Notice) and len(turn.log) == 1
    steps = [f"- {text(line)}" for event in turn.log if (line := _step(event, language))]
    if reply and reply.trace_url:
        steps.append(f"\n[{language.say('page.trace')}]({reply.trace_url})")
    if not turn.is_over:
        yield _said(
            "\n".join(steps), re.sub(r"[<>\[\]!`]", "", _doing(turn, language)), status="pending"
        )
    elif steps:
        yield (
            _said(steps[0][2:])
            if is_a_note
            else _said("\n".join(steps), language.say("page.steps"))
        )
    yield from _members(turn.log)
    if reply and not has_card:
        yield from _ending(reply, downloads, language)
    elif not turn.is_over and (draft := _streamed(turn.log)):
        yield _said(_answer(draft))
    elif turn.is_over and not (reply or is_a_note):
        yield _said(f"⚠ {text(turn.error or language.say('page.stopped'))}")
    changes = [change for change in turn.changes if turn.is_over and not change.assumed]
    told = [
        f"- {_SIGNS[c.outcome]} {language.say('page.' + c.outcome)}: {text(c.text)}"
        for c in changes
    ]
    yield from [_said("\n".join(told), language.say("page.changed"), status="")] if told else ()


def chart_rows(turn: Turn) -> list[dict[str, Any]]:
    """Those of the turn's last query, if each has a label of its own and a figure."""
    last = turn.log[-1] if turn.log else None
    calls = last.reply.calls if isinstance(last, events.TurnFinished) else []
    rows = next((rows_in(call.observation)[0] for call in reversed(calls) if call.working), [])
    if len(rows) < 2 or len(rows[0]) > 4:
        return []
    label, *others = rows[0]
    figure = next((n for n in others if all(isinstance(r[n], int | float) for r in rows)), None)
    labels = [n for n in rows[0] if n == label or isinstance(rows[0][n], str)]
    named = {" · ".join(str(row[n]) for n in labels): row[figure] for row in rows if figure}
    pairs = named.items() if len(named) == len(rows) else ()
    return [{"label": name, "value": value, "of": figure} for name, value in pairs]
