"""Who calls whom, as boxes and arrows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from surestep.text.formatting import one_line, printable
from surestep.text.secrets import redact

Kind = Literal["agent", "tool", "step"]
Ends = tuple[int, int]
"""The boxes where work enters and leaves a part of a graph."""

_SHAPES: dict[Kind, str] = {"agent": '["{}"]', "tool": '(["{}"])', "step": '{{{{"{}"}}}}'}


@dataclass(frozen=True)
class Box:
    lines: tuple[str, ...]
    kind: Kind


@dataclass(frozen=True)
class Arrow:
    start: int
    end: int
    dotted: bool
    """A call that may be made, and not the flow of the work."""


@dataclass
class Graph:
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    drawn: dict[int, Ends] = field(default_factory=dict)
    """By the id of each agent so far, so that a shared one is drawn once."""

    def box(self, kind: Kind, *lines: str) -> int:
        self.boxes.append(Box(_shown(lines), kind))
        return len(self.boxes) - 1

    def retitle(self, index: int, title: str) -> None:
        """Put a title on a box, and drop the lines that the title repeats."""
        box = self.boxes[index]
        rest = [line for line in box.lines if line.lower() not in title.lower()]
        self.boxes[index] = Box(_shown([title, *rest]), box.kind)

    def arrow(self, start: int, end: int, *, dotted: bool = False) -> None:
        self.arrows.append(Arrow(start, end, dotted))

    def mermaid(self) -> str:
        lines = ["flowchart LR"]
        for index, box in enumerate(self.boxes):
            label = "<br/>".join(map(_escaped, box.lines))
            lines.append(f"    n{index}{_SHAPES[box.kind].format(label)}")
        lines += [f"    n{a.start} {'-.->' if a.dotted else '-->'} n{a.end}" for a in self.arrows]
        return "\n".join(lines)


def _shown(lines: Iterable[str]) -> tuple[str, ...]:
    kept = (line for line in dict.fromkeys(lines) if line)
    return tuple(printable(one_line(redact(line), 48)) for line in kept) or ("",)


def _escaped(text: str) -> str:
    return re.sub(r"[^\w .,:/()-]", lambda match: f"#{ord(match[0])};", text)
