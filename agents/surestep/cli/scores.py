"""Showing the results of an evaluation."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from surestep.cli.output import say
from surestep.evals.results import Result
from surestep.system.console import styled
from surestep.text.formatting import one_line


def show_misses(results: Sequence[Result]) -> None:
    for result in results:
        misses = [row for row in result.tasks if row.score.miss]
        if misses:
            say(f"Missed by {result.model}, {result.protocol}:")
        for row in misses:
            say(f"  {row.task.id}: {one_line(row.task.question, 100)}")
            say(f"    why:    {row.score.miss}")
            say(f"    calls:  {one_line('; '.join(map(str, row.attempt.calls)), 300) or 'none'}")
            say(f"    answer: {one_line(row.attempt.answer) or 'none'}")


def show_table(results: Sequence[Result]) -> None:
    figures = ("right", "95% interval", "stray", "asked", "s/task", "tokens/task")
    table = Table(
        Column("model", overflow="fold"),
        Column("protocol", overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in figures),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for result in results:
        low, high = result.interval
        table.add_row(
            styled(result.model),
            result.protocol,
            f"{result.right}/{result.total}",
            f"{low:.0%}-{high:.0%}",
            str(result.turns_with_stray_calls),
            str(result.questions),
            f"{result.seconds_per_task:.1f}",
            f"{result.tokens_per_task:,.0f}",
        )
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 160
    console.print(table)
