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
