"""A result whose every value follows from its frame's number, so that any part of a file can be checked."""

import numpy as np

from aimtraj.results import Header
from aimtraj.system.records import Atoms

TERM = np.dtype([("contact", "i4"), ("first", "i4"), ("second", "i4"), ("delocalization", "f4")])


def header(n_atoms=6, **changes):
    indices = np.arange(n_atoms)
    fields = {
        "atoms": Atoms.from_numbers(np.resize(np.array([8, 1, 1], np.int32), n_atoms)),
        "molecules": indices // 3,
        "reported": indices,
        "groups": {"host": indices[:3], "guest": indices[3:]},
        "contacts": [("host", "guest")],
        "pairs": np.zeros((0, 2), np.int64),
        "atom_units": {"charges": "e", "spin/Å": "1/Å"},
        "pair_units": {"delocalization": "e"},
        "model": {"name": "made-up", "fingerprint": "0123", "raw": False},
        "total_charge": 0,
        "position_stride": 4,
        "provenance": {"command": "aimtraj run dimer.xyz"},
    }
    return Header(**fields | changes)


def block(start, stop, n_atoms=6):
    frames = np.arange(start, stop)
    values = (frames[:, None] + np.arange(n_atoms) / 8).astype(np.float32)
    counts = (frames % 3 * 40).astype(np.int32)
    terms = np.zeros(counts.sum(), TERM)
    terms["second"], terms["delocalization"] = 3, np.repeat(frames, counts)
    kept = frames % 4 == 0
    return {
        "frames": frames,
        "times": frames * 0.5,
        "flags": (frames % 5 == 4).astype(np.uint8) * np.uint8(8),
        "boxes": (20 + frames)[:, None, None] * np.eye(3),
        "series/step": frames * 10,
        "atom/charges": values,
        "atom/spin/Å": -values,
        "uncertainty/charges": values / 16,
        "group/charges": values[:, :2] * 3,
        "contact/delocalization": values[:, :1] / 4,
        "com_distance": values[:, :1] + 3,
        "pair/delocalization": values[:, :0],
        "counts/terms": counts,
        "terms": terms,
        "counts/positions": kept.astype(np.int32),
        "positions": np.repeat(values[kept][:, :, None], 3, axis=2),
    }


def assert_holds(results, n_frames, n_atoms=6):
    expected = block(0, n_frames, n_atoms)
    assert list(results.tables) == list(expected)
    for name, table in expected.items():
        np.testing.assert_array_equal(np.asarray(results.tables[name]), table, err_msg=name, strict=True)
