"""A saved conversation beside another model's run of it."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from surestep.cli import drawing, output
from surestep.errors import SurestepError
from surestep.history.replay import rerun
from surestep.history.store import Store
from surestep.system.console import stderr, styled, usage_line
from surestep.types import Call, Reply


def _cell(calls: Sequence[Call], answer: str, reply: Reply | None) -> Text:
    lines = [styled(str(call), "red" if call.error else "cyan") for call in calls]
    lines.append(drawing.marked(reply) if reply else styled(answer, "red"))
    return Text("\n").join([*lines, *([styled(usage_line(reply.usage), "dim")] if reply else [])])


def show(
    store: Store, conversation: str, model: str | None, protocol: str, *, as_json: bool
) -> None:
    rows, failure = [], None
    with stderr.status("Running it again"):
        for turn, now in rerun(store, conversation, model, protocol):
            details = store.details(turn)
            reply = now if isinstance(now, Reply) else None
            failure = failure or (now if isinstance(now, SurestepError) else None)
            before = (
                details.reply.model_dump(mode="json") if details.reply else {"error": turn.answer}
            )
            after = reply.model_dump(mode="json") if reply else {"error": str(now)}
            rows.append({"turn": turn.id, "question": turn.question, "saved": before, "now": after})
            if not as_json:
                table = Table(box=box.ROUNDED, expand=True, title_justify="left")
                table.title = styled(f"> {turn.question}", "bold")
                for title in (
                    f"saved: {details.setup and details.setup.facts.name}",
                    f"now: {model}",
                ):
                    table.add_column(styled(title.replace(": None", "")), ratio=1, overflow="fold")
                saved = _cell(turn.calls, turn.answer, details.reply)
                table.add_row(saved, _cell(now.calls, str(now), reply))
                Console(highlight=False).print(table)
    if as_json:
        output.show_json(rows)
    if failure:
        raise failure
