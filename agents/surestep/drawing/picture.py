"""A graph laid out from left to right, as SVG or PNG."""

import math
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from surestep.drawing.graph import Arrow, Box, Graph
from surestep.errors import UsageError, writing

Point = tuple[float, float]

_FONT, _LINE, _PAD, _GAP_X, _GAP_Y = 14, 18, 10, 56, 12
_INK = "#33404d"
_FILLS = {"agent": "#dbe9f7", "tool": "#f1f1f1", "step": "#fbeccb"}
# Pillow's own font has no Chinese, so these are tried first.
_FONTS = ("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "PingFang.ttc", "msyh.ttc")


@dataclass(frozen=True)
class _Placed:
    box: Box
    left: float
    top: float
    right: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def lines(self) -> Iterator[tuple[str, float, float]]:
        for index, line in enumerate(self.box.lines):
            yield line, (self.left + self.right) / 2, self.top + _PAD + _LINE * (index + 0.5)


def _width(box: Box) -> float:
    def of(character: str) -> float:
        wide = unicodedata.east_asian_width(character) in "WF" or character in "mwMW"
        return _FONT * (1 if wide else 0.72 if character.isupper() else 0.6)

    return max(sum(map(of, line)) for line in box.lines) + 2 * _PAD


def _place(graph: Graph) -> list[_Placed]:
    """A box's column is its longest path from the start. Tools sit a row below their agent."""
    depth = [0] * len(graph.boxes)
    forward = [arrow for arrow in graph.arrows if arrow.start < arrow.end]
    for arrow in sorted(forward, key=lambda arrow: arrow.start):
        depth[arrow.end] = max(depth[arrow.end], depth[arrow.start] + 1)
    columns = range(max(depth) + 1)
    widths = [max(_width(b) for i, b in enumerate(graph.boxes) if depth[i] == c) for c in columns]
    placed: list[_Placed] = []
    floor: float = _PAD
    for index, box in enumerate(graph.boxes):
        height = 2 * _PAD + _LINE * len(box.lines)
        left = _PAD + sum(widths[: depth[index]]) + _GAP_X * depth[index]
        before = [placed[a.start] for a in forward if a.end == index and not a.dotted]
        if len(before) > 1:  # Where flows join, it sits between them.
            top = (before[0].middle + before[-1].middle - height) / 2
        else:
            top, floor = floor, floor + height + _GAP_Y
        placed.append(_Placed(box, left, top, left + widths[depth[index]], top + height))
    return placed


class Picture:
    """It shows inline in Jupyter, and `save` writes it to a file."""

    def __init__(self, graph: Graph) -> None:
        self._placed = _place(graph)
        self._arrows = graph.arrows
        self._size = (
            math.ceil(max(p.right for p in self._placed) + _PAD),
            math.ceil(max(p.bottom for p in self._placed) + _PAD),
        )

    def _route(self, arrow: Arrow) -> tuple[list[Point], list[Point]]:
        """The corners of an arrow's line, and of its head."""
        start, end = self._placed[arrow.start], self._placed[arrow.end]
        x, y = end.left, end.middle
        if start.bottom < y and (arrow.dotted or start.box.kind == "step") and start.right < x:
            foot = (start.left + start.right) / 2
            line = [(foot, start.bottom), (foot, y), (x, y)]
        else:
            bend = x - _GAP_X / 2
            line = [(start.right, start.middle), (bend, start.middle), (bend, y), (x, y)]
        return line, [(x, y), (x - 8, y - 4), (x - 8, y + 4)]

    @property
    def svg(self) -> str:
        def points(corners: list[Point]) -> str:
            return " ".join(f"{x:.0f},{y:.0f}" for x, y in corners)

        width, height = self._size
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="{_FONT}">',
            '<rect width="100%" height="100%" fill="white"/>',
        ]
        for arrow in self._arrows:
            line, head = self._route(arrow)
            colour = _colour(arrow)
            parts.append(f'<polyline points="{points(line)}" fill="none" stroke="{colour}"/>')
            parts.append(f'<polygon points="{points(head)}" fill="{colour}"/>')
        for p in self._placed:
            parts.append(
                f'<rect x="{p.left:.0f}" y="{p.top:.0f}" width="{p.right - p.left:.0f}" rx="8" '
                f'height="{p.bottom - p.top:.0f}" fill="{_FILLS[p.box.kind]}" stroke="{_INK}"/>'
            )
            parts += [
                f'<text x="{x:.0f}" y="{y + 5:.0f}" text-anchor="middle">{escape(text)}</text>'
                for text, x, y in p.lines()
            ]
        return "\n".join([*parts, "</svg>"])

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it as SVG or PNG, by the ending of the name."""
        target = Path(path).expanduser()
        if target.suffix.lower() not in (".svg", ".png"):
            raise UsageError(f"cannot save a picture as {target.name}. End it in .svg or .png.")
        with writing(target):
            if target.suffix.lower() == ".svg":
                target.write_text(self.svg, encoding="utf-8")
            else:
                self._raster().save(target, "PNG")
        return target

    def _raster(self, scale: int = 2) -> Any:
        from PIL import Image, ImageDraw

        def scaled(corners: list[Point]) -> list[Point]:
            return [(x * scale, y * scale) for x, y in corners]

        image = Image.new("RGB", (self._size[0] * scale, self._size[1] * scale), "white")
        pen, font = ImageDraw.Draw(image), _font(_FONT * scale)
        for arrow in self._arrows:
            line, head = self._route(arrow)
            pen.line(scaled(line), _colour(arrow), scale)
            pen.polygon(scaled(head), _colour(arrow))
        for p in self._placed:
            corners = scaled([(p.left, p.top), (p.right, p.bottom)])
            pen.rounded_rectangle(corners, 8 * scale, _FILLS[p.box.kind], _INK, scale)
            for text, x, y in p.lines():
                pen.text((x * scale, y * scale), text, "black", font, anchor="mm")
        return image


def _colour(arrow: Arrow) -> str:
    return "#a3adb8" if arrow.dotted else _INK


def _font(size: int) -> Any:
    from PIL import ImageFont

    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
