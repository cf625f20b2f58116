"""Whole arrays as lines of text, several times as fast as formatting each number.

A field is an array of bytes whose last axis runs along the line. Zeros pad it, and `encoded` drops them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Field = NDArray[np.uint8]


def words(texts: Iterable[str]) -> Field:
    """(texts, width) in UTF-8."""
    packed = np.array([text.encode() for text in texts], "S")
    return packed.view(np.uint8).reshape(len(packed), packed.itemsize)


def numbers(values: ArrayLike, decimals: int = 0, width: int = 0, missing: str = "nan") -> Field:
    """(..., width or more) in fixed point. With a width they are aligned to the right by spaces."""
    given = np.asarray(values, float)
    unknown = np.isnan(given)
    scaled = np.rint(np.abs(np.where(unknown, 0, given)) * 10.0**decimals)
    if (largest := scaled.max(initial=0)) >= 2.0**63:
        return words(missing if x != x else repr(x) for x in given.ravel().tolist()).reshape(*given.shape, -1)
    rest: NDArray[Any] = scaled.astype(np.uint32 if largest < 2**32 else np.uint64)
    unsigned = (given < 0) & (rest > 0)  # has yet to get its minus sign
    point = decimals > 0
    size = max(width, len(missing), max(len(str(int(largest))), decimals + 1) + point + int(unsigned.any()))
    blank = np.uint8(ord(" ") if width else 0)
    out = np.empty((size, *given.shape), np.uint8)
    for place in range(size):
        if point and place == decimals:
            out[-1 - place] = ord(".")
            continue
        ahead = rest // 10
        out[-1 - place] = (rest - ahead * 10).astype(np.uint8) + ord("0")
        if place > decimals + point:
            spent = rest == 0
            out[-1 - place] = np.where(spent, np.where(unsigned, np.uint8(ord("-")), blank), out[-1 - place])
            unsigned &= ~spent
        rest = ahead
    out = np.moveaxis(out, 0, -1)
    out[unknown] = np.frombuffer(missing.rjust(size, chr(blank)).encode(), np.uint8)
    return out


def line(*parts: Field | str) -> Field:
    """Fields and fixed text side by side, broadcast against each other."""
    fields = [words([part])[0] if isinstance(part, str) else part for part in parts]
    shape = np.broadcast_shapes(*(field.shape[:-1] for field in fields))
    return np.concatenate([np.broadcast_to(field, (*shape, field.shape[-1])) for field in fields], axis=-1)


def block(lines: Field) -> Field:
    """Each frame's lines (frames, atoms, width) as one field."""
    return lines.reshape(len(lines), -1)


def encoded(field: Field) -> bytes:
    """What goes in the file."""
    return field.tobytes().translate(None, b"\0")


def token(name: str, most: int | None = None) -> str:
    """A user's name as one word of printable ASCII, which cannot break a record or a header."""
    return "".join(c if "!" <= c <= "~" and c not in '":=\\' else "_" for c in name[:most]) or "_"
