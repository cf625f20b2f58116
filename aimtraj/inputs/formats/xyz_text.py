"""Kernels that find and parse the frames in the bytes of an XYZ file."""

from typing import Any

import numpy as np

from aimtraj.kernels.jit import kernel, leaf

_NEWLINE, _SPACE, _ZERO = 10, 32, 48
_POWERS = 10.0 ** np.arange(309)


@kernel
def find_frames(text: Any, n_atoms: int) -> tuple[Any, bool]:
    """Where each whole frame ends, and whether the line after the last is something other than the atom count."""
    breaks = np.flatnonzero(text == _NEWLINE)
    ends = np.empty(len(breaks) // (n_atoms + 2), np.int64)
    found = line = 0
    while line < len(breaks):
        at = _skip_blanks(text, breaks[line - 1] + 1 if line else 0)
        if text[at] == _NEWLINE:
            line += 1
            continue
        count, after = _number(text, at)
        if after < 0 or count != n_atoms:
            return ends[:found], True
        line += n_atoms + 2
        if line <= len(breaks):
            ends[found] = breaks[line - 1] + 1
            found += 1
    return ends[:found], False


@kernel
def parse_frames(text: Any, label_column: int, x_column: int, positions: Any, labels: Any, comments: Any) -> int:
    """Fill in positions (F, N, 3), a hash of each label (F, N) and each comment's span (F, 2), from whole frames.

    Returns -1, or the place in `text` of a line that cannot be read.
    """
    at = 0
    for frame in range(positions.shape[0]):
        while at < len(text) and text[at] <= _SPACE:
            at += 1
        comments[frame, 0] = at = _next_line(text, at)
        comments[frame, 1] = at = _next_line(text, at)
        for atom in range(positions.shape[1]):
            start = at
            for column in range(max(label_column + 1, x_column + 3)):
                at = _skip_blanks(text, at)
                if at >= len(text) or text[at] == _NEWLINE:
                    return start
                if x_column <= column < x_column + 3:
                    positions[frame, atom, column - x_column], at = _number(text, at)
                    if at < 0:
                        return start
                    continue
                label = 0
                while text[at] > _SPACE:
                    label = label * 131 + (text[at] | 32)  # in either case
                    at += 1
                if column == label_column:
                    labels[frame, atom] = label
            at = _next_line(text, at)
    return -1


@leaf
def _skip_blanks(text: Any, at: int) -> int:
    while at < len(text) and text[np.uint64(at)] <= _SPACE and text[np.uint64(at)] != _NEWLINE:
        at += 1
    return at


@leaf
def _next_line(text: Any, at: int) -> int:
    while at < len(text) and text[np.uint64(at)] != _NEWLINE:
        at += 1
    return at + 1


@leaf
def _number(text: Any, at: int) -> tuple[float, int]:
    """The number at a place in a line that ends in a newline, and the place after it: -1 if it is no number."""
    sign = -1.0 if text[at] == 45 else 1.0
    at += text[at] == 45 or text[at] == 43
    value = digits = exponent = 0
    point = False
    while True:
        digit: Any = np.int64(text[np.uint64(at)]) - _ZERO
        if 0 <= digit <= 9:
            digits += 1
            if value < 10**17:
                value = value * 10 + digit
                exponent -= point
            else:
                exponent += not point
        elif digit == 46 - _ZERO and not point:
            point = True
        else:
            break
        at += 1
    letter = text[at] | 32
    if not digits:
        second = text[at + 1] | 32 if text[at] > _SPACE else 0
        if (letter == 110 and second == 97) or (letter == 105 and second == 110):  # nan, inf
            while text[at] > _SPACE:
                at += 1
            return np.nan, at
        return 0.0, -1
    if letter == 101 or letter == 100:  # e, or Fortran's d
        direction = -1 if text[at + 1] == 45 else 1
        at += 1 + (text[at + 1] == 45 or text[at + 1] == 43)
        if not _ZERO <= text[at] <= _ZERO + 9:
            return 0.0, -1
        power = 0
        while _ZERO <= text[at] <= _ZERO + 9:
            power = min(power * 10 + text[at] - _ZERO, 999)
            at += 1
        exponent += direction * power
    scale = _POWERS[min(abs(exponent), 308)]
    return sign * (value / scale if exponent < 0 else value * scale), at if text[at] <= _SPACE else -1
