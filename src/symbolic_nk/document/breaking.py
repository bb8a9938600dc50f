"""How wide a LaTeX formula is, and how to write a wide one so that TeX can break it across lines.

TeX breaks a formula only outside its groups, fractions, roots and growing brackets. Those that are too wide are
rewritten with plain brackets. Widths are in em, and err on the wide side.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from symbolic_nk.document.characters import NO_GLYPH, command

_TOKEN = re.compile(
    r"\\(?:text|operatorname|math[a-z]+)\{(?:\\.|[^{}\\]|\{[^{}]*\})*\}|\\(?:begin|end)\{\w+\}|\\sqrt\[[^]]*\]"
    r"|\\(?:left|right|middle)(?![a-z])\s*(?:\\[a-zA-Z]+|\\.|.)|\\[a-zA-Z]+ ?|\\.|[0-9.]+|\s+|."
)
_ENDS = re.compile(r"\}|\\right(?![a-z])|\\end\{")
_STARTS = re.compile(r"\{|\\left(?![a-z])|\\begin\{")
_OPERATOR = re.compile(r"[-+=<>:]|\\(?:cdot|times|pm|mp|sim|cong|approx|[lgn]eq?|in|cap|oplus|wedge|vee|to|ldots)\b")
_TIED = re.compile(r"[\s,()]|\\bigr")  # what should not begin a line
_FUNCTION = re.compile(r"\\(?:(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|exp|log|max|min)\b")
_COMMANDS = {r"\,": 0.2, r"\:": 0.25, "\\ ": 0.35, r"\quad": 1.0, r"\qquad": 2.0, r"\displaystyle": 0.0}
_SCRIPT_SCALE = 0.82
_WIDEST_PART, _LONGEST_RUN = 0.9, 0.25  # Shares of a line: a part that stays whole, and a run without a break.


class _Part(NamedTuple):
    """A token with the `groups` that it governs, the token that closes it, and its exponent and index."""

    head: str
    groups: tuple[list["_Part"], ...] = ()
    tail: str = ""
    scripts: tuple[tuple[str, "_Part"], ...] = ()


def text_width(text: str) -> float:
    """Return the width of plain text."""
    return sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if not character.isascii():
        return 5.0 if NO_GLYPH in command(character) else 1.0
    return (
        0.4 if character in " fijlrt.,;:()[]'" else 0.9 if character.isupper() or character in "mw%&#@+=<>~|" else 0.56
    )


def width(latex: str) -> float:
    """Return the width of a formula on one line."""
    return _total(_parsed(latex))


def breakable(latex: str, room: float) -> str:
    r"""Return a formula that TeX can set in lines of `room` em. One that fits on a line stays as it is.

    >>> print(breakable(r"\frac{a + b + c}{2}", 4).replace(r"\allowbreak ", ""))
    \frac{1}{2}\cdot \bigl(a + b + c\bigr)
    """
    if _total(parts := _parsed(latex)) <= room:
        return latex
    written, run = "", 0.0
    for part in _opened(parts, _WIDEST_PART * room):
        is_tied = written.endswith(("(", "[")) or _TIED.match(part.head) or _OPERATOR.match(part.head)
        if (run > _LONGEST_RUN * room and not is_tied) or (run and run + _width(part) > _WIDEST_PART * room):
            written, run = written + r"\allowbreak ", 0
        written, run = written + _written([part]), run + _width(part)
    return written


def _parsed(latex: str) -> list[_Part]:
    return _sequence(_TOKEN.findall(latex)[::-1])


def _sequence(stack: list[str]) -> list[_Part]:
    """Read parts up to the end of their group. The next token is the last on the stack."""
    parts: list[_Part] = []
    while stack and not _ENDS.match(stack[-1]):
        if stack[-1] in "^_" and len(stack) > 1:
            base, script = parts.pop() if parts else _Part(""), (stack.pop(), _part(stack))
            parts.append(base._replace(scripts=(*base.scripts, script)))
        else:
            parts.append(_part(stack))
    return parts


def _part(stack: list[str]) -> _Part:
    if _STARTS.match(head := stack.pop()):
        return _Part(head, (_sequence(stack),), stack.pop() if stack else "")
    count = 2 if head == r"\frac" else int(head.startswith(r"\sqrt"))
    return _Part(head, tuple(_inside(_part(stack)) for _ in range(count)))


def _inside(part: _Part) -> list[_Part]:
    return part.groups[0] if part.head == "{" else [part]


def _written(parts: list[_Part]) -> str:
    return "".join(
        head
        + "".join(_written(group) if tail else f"{{{_written(group)}}}" for group in groups)
        + tail
        + "".join(mark + _written([script]) for mark, script in scripts)
        for head, groups, tail, scripts in parts
    )


def _total(parts: list[_Part]) -> float:
    return sum(map(_width, parts))


def _width(part: _Part) -> float:
    head, groups, _, scripts = part
    if head.startswith(r"\begin"):
        own = 2.5 + sum(max(map(_total, column)) for column in zip(*_cells(groups[0]), strict=False))
    elif groups:
        own = max(map(_total, groups)) + {"{": 0, r"\frac": 0.3}.get(head, 1.1 if head.startswith(r"\sqrt") else 1.7)
    elif head.endswith("}") and "{" in head:
        own = text_width(head[head.index("{") + 1 : -1]) + 0.3 * head.startswith(r"\op")
    elif _OPERATOR.match(head):
        own = 0.8 if head.startswith(r"\cdot") else 1.35
    elif _FUNCTION.match(head):
        own = text_width(head[1:]) + 0.3
    else:
        own = _COMMANDS.get(head.strip() or head, 0.75) if head.startswith("\\") else 1.03 * text_width(head.strip())
    return own + _SCRIPT_SCALE * max((_script_width(script) for _, script in scripts), default=0)


def _script_width(script: _Part) -> float:
    return 0.1 + sum(0.8 if part.head in ("+", "-") else _width(part) for part in _inside(script))


def _cells(parts: list[_Part]) -> list[list[list[_Part]]]:
    rows: list[list[list[_Part]]] = [[[]]]
    for part in parts:
        if part.head == "\\\\":
            rows.append([[]])
        elif part.head == "&":
            rows[-1].append([])
        else:
            rows[-1][-1].append(part)
    return rows


def _opened(parts: list[_Part], room: float) -> Iterator[_Part]:
    """Yield the same formula in parts that are no wider than `room`."""
    for part in parts:
        if part.head.startswith(r"\middle"):
            yield part._replace(head=part.head.replace("middle", "bigm"))
        elif part.head.startswith(r"\text{") and len(words := re.findall(r" *[^ ]+ *", part.head[6:-1])) > 1:
            yield from _opened([_Part(rf"\text{{{word}}}") for word in words], room)
        elif _width(part) <= room or not (pieces := _pieces(part, room)):
            yield part
        else:
            yield from _opened(pieces, room)


def _pieces(part: _Part, room: float) -> list[_Part]:
    """Take one part apart, or return nothing if it cannot be."""
    head, groups, tail, scripts = part
    if scripts:
        mark, script = max(scripts, key=lambda pair: _width(pair[1]))
        if _width(script) > room / 2 and _width(script) > 3:
            base = part._replace(scripts=tuple(pair for pair in scripts if pair[0] != mark))
            is_exponential = base == _Part("e") and mark == "^"
            sign = _Part(r"\text{\textasciicircum}" if mark == "^" else r"\_")
            return [*([_Part(r"\exp ")] if is_exponential else [base, sign]), *_bracketed(_inside(script))]
        *first, last = _pieces(part._replace(scripts=()), room) or [None]  # type: ignore[list-item]
        if last is None:
            return []
        return [*first, last._replace(scripts=scripts)] if not last.scripts else _bracketed([*first, last], scripts)
    if head == r"\frac":
        top, bottom = groups
        top = _bracketed(top) if any(p.head in ("+", "-") for p in top) else top
        if _total(bottom) <= room / 2 and _written(top) != "1":
            return [_Part(head, ([_Part("1")], bottom)), _Part(r"\cdot "), *top]
        return [*top, _Part(r"\cdot "), *_bracketed(bottom, _power("-1"))][2 * (_written(top) == "1") :]
    if head.startswith(r"\sqrt"):
        return _bracketed(groups[0], _power(f"1/{head[6:-1] or 2}"))
    if head.startswith(r"\begin"):
        rows = [[part for cell in row for part in (*cell, _Part("\\ "))][:-1] for row in _cells(groups[0])]
        return [
            _Part(r"\bigl\{"),
            *[p for row in rows for p in (*row, _Part(";"), _Part("\\ "))][:-2],
            _Part(r"\bigr\}"),
        ]
    if groups:
        return groups[0] if head == "{" else [_Part(r"\bigl" + head[5:]), *groups[0], _Part(r"\bigr" + tail[6:])]
    font, text = re.fullmatch(r"(\\\w+\{)?(.*?)(?(1)\})", head).groups("")  # type: ignore[union-attr]
    letters = re.findall(r"\\\W\{.\}|\\\w+\{.\}|\{[^{}]*\}|\\[a-zA-Z]+ ?|\\.|.", text)  # a long name or a long number
    return (
        [_Part(font + letter + "}" * bool(font)) for letter in letters]
        if len(letters) > 1 and head[:4] != r"\big"
        else []
    )


def _bracketed(parts: list[_Part], scripts: tuple[tuple[str, _Part], ...] = ()) -> list[_Part]:
    return [_Part(r"\bigl("), *parts, _Part(r"\bigr)", scripts=scripts)]


def _power(exponent: str) -> tuple[tuple[str, _Part], ...]:
    return (("^", _Part("{", ([_Part(exponent)],), "}")),)
