"""A reply as a notebook shows it. All that a model or a file wrote is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from surestep.text.formatting import as_text, printable
from surestep.text.rows import rows_in
from surestep.text.secrets import hide_keys


def _text(value: object) -> str:
    # The class keeps MathJax from taking two prices for a formula.
    text = escape(printable(hide_keys(str(value))))
    return (
        f'<span class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">{text}</span>'
    )


def _folded(title: str, items: Iterable[object], *, is_open: bool = False) -> str:
    listed = "".join(f"<li>{_text(item)}</li>" for item in items)
    start = f"<details{' open' * is_open}><summary>{_text(title)}</summary>"
    return f"{start}<ul>{listed}</ul></details>" if listed else ""


def _table(rows: Sequence[dict[str, Any]], more: int) -> str:
    head = "".join(f"<th>{_text(name)}</th>" for row in rows[:1] for name in row)
    cells = ("".join(f"<td>{_text(as_text(cell))}</td>" for cell in row.values()) for row in rows)
    rest = f"<p>{more:,} more are in <code>reply.tables</code>.</p>" * bool(more)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>{rest}"


def html_of(reply: Any) -> str:
    parts = [f"<p>{_text(reply.text)}</p>"]
    if reply.pending:
        parts.append("<p><b>Held:</b> call <code>confirm()</code> or <code>decline()</code>.</p>")
    if reply.unsupported:
        parts.append(f"<p><mark>No source: {_text(', '.join(reply.unsupported))}</mark></p>")
    parts += [_table(*rows_in(call.observation)) for call in reply.calls if call.working]
    changes = (f"{change}: {change.outcome}" for change in reply.changes if not change.assumed)
    parts.append(_folded("What changed", changes, is_open=True))
    parts += [_folded(f"Source: {source}", [source.text]) for source in reply.sources]
    parts.append(_folded(f"Calls ({len(reply.calls)})", reply.calls))
    if reply.trace_url:
        parts.append(f'<p><a href="{escape(reply.trace_url)}">Trace in Phoenix</a></p>')
    return f"<div>{''.join(parts)}</div>"
