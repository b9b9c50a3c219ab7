"""Saying what was left out of a table, in few words, since every result repeats it."""

from collections.abc import Sequence

from surestep_tools.common.text import short

_NAMED = 3


def examples(labels: Sequence[str]) -> str:
    named = ", ".join(f'"{short(label, 40)}"' for label in labels[:_NAMED])
    return named + ", …" * (len(labels) > _NAMED)


def left_out(labels: Sequence[str], kind: str) -> list[str]:
    return [f"Left out as {kind}: {examples(labels)}."] if labels else []


def counted(labels: Sequence[str], kind: str) -> list[str]:
    return [f"Counted, though they may be {kind}: {examples(labels)}."] if labels else []


def doubts_among(notes: Sequence[str]) -> list[str]:
    """Those which say that a figure may be wrong."""
    return [note for note in notes if "Counted, though" in note or "cannot be trusted" in note]
