"""What uses what, and what is proved, trusted or only sampled, drawn as an SVG that needs no program and no script."""

from graphlib import TopologicalSorter
from html import escape
from math import copysign
from statistics import fmean

from proofs_checks.results import Result, Results, Verdict

PER_ROW, COLUMN, ROW = 7, 124, 62
BOX_WIDTH, BOX_HEIGHT = 112, 22
# The fill and the name of each strength. The verdict is in the outline.
_FILLS = {
    "proved": ("#7fd08a", "proved"),
    "proved from": ("#d3f0d0", "proved from"),
    "instances": ("#ffe9a8", "sampled exactly"),
    "numerical": ("#ffd0a0", "sampled"),
    "none": ("#e4e4e4", "not checkable"),
}
_DEFINITION = "#ffffff"
_PLAIN, _CORRECTED = 'stroke="#555"', 'stroke="#c00000" stroke-width="2.5"'
_TRUSTED = 'font-weight="bold" text-decoration="underline"'

Uses = dict[str, list[str]]
Point = tuple[float, float]


def diagram(results: Results) -> str:
    """Return the drawing: a box for each item, below those that it uses, and a legend."""
    ids = [result.id for result in results]
    uses = direct_uses({result.id: [id for id in result.uses if id in ids] for result in results})
    rows = _rows(uses)
    places = _places(rows, uses)
    width, height = PER_ROW * COLUMN, (len(rows) + 2) * ROW
    proved = {result.id for result in results if result.strength.startswith("proved")}
    trusted = {name for result in results for name in result.trusts} - proved
    legend = [
        *((label, fill, _PLAIN, "") for fill, label in _FILLS.values()),
        ("definition", _DEFINITION, _PLAIN, ""),
        ("not as printed", _DEFINITION, _CORRECTED, ""),
        ("taken on trust", _DEFINITION, _PLAIN, _TRUSTED),
    ]
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" font-family="sans-serif" font-size="12" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *(_line(places[used], places[id], [*places.values()], ids.index(used)) for id in ids for used in uses[id]),
        *(_box(places[result.id], result.id, *_style(result), _TRUSTED * (result.id in trusted)) for result in results),
        *(_box(((i % 5 + 1.5) * COLUMN, height - ROW + i // 5 * ROW / 2), *entry) for i, entry in enumerate(legend)),
        "</svg>\n",
    ]
    return "\n".join(shapes)


def direct_uses(uses: Uses) -> Uses:
    """Leave out each use that a longer path implies. Items come after those that they use.

    >>> direct_uses({"c": ["a", "b"], "b": ["a"], "a": []})
    {'a': [], 'b': ['a'], 'c': ['b']}
    """
    reached: dict[str, set[str]] = {}
    direct = {}
    for id in TopologicalSorter(uses).static_order():
        implied = set().union(*(reached[used] for used in uses[id]))
        reached[id], direct[id] = implied | set(uses[id]), [used for used in uses[id] if used not in implied]
    return direct


def _rows(uses: Uses) -> list[list[str]]:
    """Fill the rows from the bottom, so that each item lies just above the first that uses it."""
    rows: list[list[str]] = [[] for _ in uses]
    level: dict[str, int] = {}
    for id in reversed(uses):
        lowest = max((level[user] + 1 for user in level if id in uses[user]), default=0)
        level[id] = next(row for row in range(lowest, len(rows)) if len(rows[row]) < PER_ROW)
        rows[level[id]].append(id)
    return [row for row in reversed(rows) if row]


def _places(rows: list[list[str]], uses: Uses) -> dict[str, Point]:
    """Sort each row by the mean position of its items' neighbours, a few times over, to untangle the lines."""
    neighbours = {id: [id, *uses[id], *(user for user in uses if id in uses[user])] for id in uses}
    places = dict.fromkeys(uses, (PER_ROW * COLUMN / 2, 0.0))
    for _ in range(12):
        for level, row in enumerate(rows):
            ordered = sorted(row, key=lambda id: fmean(places[other][0] for other in neighbours[id]))
            for column, id in enumerate(ordered):
                places[id] = ((column + 0.5) * PER_ROW * COLUMN // len(row), (level + 0.5) * ROW)
    return places


def _line(start: Point, end: Point, boxes: list[Point], lane: int) -> str:
    """Join two boxes. The line passes beside those in between, where it would otherwise seem to end."""
    x, y = start
    path = f"M{x:g} {y + BOX_HEIGHT / 2:g}"
    while y < end[1]:
        before, top = x, y + BOX_HEIGHT / 2
        x, y = round(x + (end[0] - x) * ROW / (end[1] - y)), y + ROW
        for box_x, box_y in boxes:
            if box_y == y < end[1] and abs(x - box_x) < BOX_WIDTH / 2 + 4:
                x = box_x + copysign(BOX_WIDTH / 2 + 3 + 2 * (lane % 3), x - box_x)
        bottom = y - BOX_HEIGHT / 2
        path += f"V{top:g}C{before:g} {top + 24:g} {x:g} {bottom - 24:g} {x:g} {bottom:g}"
    return f'<path d="{path}" fill="none" stroke="#7a8699"/>'


def _style(result: Result) -> tuple[str, str]:
    fill = _DEFINITION if result.verdict == Verdict.DEFINITION else _FILLS[result.strength][0]
    return fill, _CORRECTED if result.verdict in (Verdict.CORRECTED, Verdict.REFUTED) else _PLAIN


def _box(centre: Point, label: str, fill: str, outline: str, lettering: str) -> str:
    x, y = centre
    return (
        f'<rect x="{x - BOX_WIDTH / 2:g}" y="{y - BOX_HEIGHT / 2:g}" width="{BOX_WIDTH}" height="{BOX_HEIGHT}" '
        f'rx="5" fill="{fill}" {outline}/><text x="{x:g}" y="{y + 4:g}" {lettering}>{escape(label)}</text>'
    )
