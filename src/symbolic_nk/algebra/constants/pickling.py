"""Pickling chains of named numbers. Pickle itself would recurse along a chain, past Python's limit."""

import io
import pickle
from collections.abc import Iterable
from typing import Any

import sympy


def packed(value: Any, numbers: Iterable[Any]) -> bytes:
    """Return `value` as bytes, given the named `numbers` under it, each after those that it rests on."""
    places: dict[sympy.Basic, int] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, item: Any) -> int | None:
            return places.get(item) if isinstance(item, sympy.Basic) else None

    writer = Writer(stream := io.BytesIO())
    for number in numbers:
        writer.dump((type(number), number.parts))
        places[number] = len(places)
    writer.dump((None, value))
    return stream.getvalue()


def unpacked(data: bytes) -> Any:
    """Return the value that `packed` was given."""
    numbers: list[sympy.Basic] = []

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> sympy.Basic:
            return numbers[place]

    reader = Reader(io.BytesIO(data))
    while (entry := reader.load())[0] is not None:
        numbers.append(entry[0](*entry[1]))
    return entry[1]
