"""Results with known answers, built without a model."""

import numpy as np

from aimtraj.results import Header, Results
from aimtraj.system.records import Atoms, Flag

CONTACT = ("host", "guest")
WATER = np.array([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]])
TERM = np.dtype([("contact", "i4"), ("first", "i4"), ("second", "i4"), ("delocalization", "f4")])
SPARSE = np.dtype([("contact", "i4"), ("com_distance", "f4"), ("delocalization", "f4")])
SHARES = np.array([0.7, 0.3])  # of each contact: the host's H, then its O, with the guest's O


def waters(delta, times=None, distance=None, *, names=None, series=None, sparse=False, stride=1, box=0.0, frames=None):
    """One water against each of some others; `delta` is (frames,) or (frames, contacts). Indices skip 0 to 9."""
    delta = np.asarray(delta, np.float32)
    delta = delta[:, None] if delta.ndim == 1 else delta
    count, contacts = delta.shape
    names = names or (CONTACT if contacts == 1 else ("host", *(f"guest{k}" for k in range(contacts))))
    distance = 6 - 10 * np.minimum(delta, 0.3) if distance is None else np.reshape(distance, delta.shape)
    residues = np.repeat(np.arange(contacts + 1), 3)
    size, invalid = len(residues), np.isnan(delta).any(axis=1)
    indices = np.arange(size) + 10
    atoms = Atoms(
        indices,
        np.tile(np.int32([8, 1, 1]), contacts + 1),
        np.tile(["OW", "HW1", "HW2"], contacts + 1),
        np.full(size, "HOH"),
        residues + 1,
        np.full(size, "A"),
        residues,
    )
    header = Header(
        atoms=atoms,
        molecules=residues,
        reported=indices,
        groups={name: indices[residues == k] for k, name in enumerate(names)},
        contacts=[(names[0], name) for name in names[1:]],
        pairs=np.array([[10, 11]]),
        atom_units={"charges": "e", "localization": "e"},
        pair_units={"delocalization": "e"},
        model={"name": "synthetic"},
        total_charge=0,
        position_stride=stride,
    )
    charges = np.tile(np.float32([-1.2, 0.6, 0.6]), (count, contacts + 1))
    charges[:, 0] -= delta[:, 0] / 4
    charges[:, 3] += delta[:, 0] / 4
    charges[invalid] = np.nan
    rows, columns = np.nonzero((delta > 0) & ~invalid[:, None])
    terms = np.zeros((len(rows), 2), TERM)
    terms["contact"], terms["first"], terms["second"] = columns[:, None], [11, 10], 13 + 3 * columns[:, None]
    terms["delocalization"] = delta[rows, columns, None] * SHARES
    kept = (np.arange(count) % stride == 0) & ~invalid if stride else np.zeros(count, bool)
    angles = 2 * np.pi * np.arange(contacts) / contacts
    centres = np.zeros((kept.sum(), contacts + 1, 1, 3))
    centres[:, 1:, 0] = distance[kept, :, None] * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    tables = {
        "frames": np.arange(count) if frames is None else np.asarray(frames),
        "times": np.arange(count, dtype=float) if times is None else np.broadcast_to(times, count).astype(float),
        "flags": (invalid * Flag.INVALID).astype(np.uint8),
        "boxes": np.broadcast_to(np.eye(3) * box, (count, 3, 3)),
        "atom/charges": charges,
        "atom/localization": atoms.numbers.astype(np.float32) - charges - np.float32(0.3),
        "uncertainty/charges": np.abs(charges) / 100,
        "group/charges": charges.reshape(count, contacts + 1, 3).sum(axis=2),
        "pair/delocalization": 0.65 - delta[:, :1],
        "terms": terms.ravel(),
        "counts/terms": 2 * np.bincount(rows, minlength=count),
        "positions": (centres + WATER).reshape(-1, size, 3).astype(np.float32),
        "counts/positions": kept.astype(int),
        **{f"series/{name}": np.asarray(values) for name, values in (series or {}).items()},
    }
    if sparse:
        records = np.zeros(len(rows), SPARSE)
        records["contact"], records["com_distance"] = columns, distance[rows, columns]
        records["delocalization"] = delta[rows, columns]
        tables |= {"contacts": records, "counts/contacts": np.bincount(rows, minlength=count)}
    else:
        tables |= {"contact/delocalization": delta, "com_distance": distance.astype(np.float32)}
    return Results(header, tables)


def pattern(text):
    """δ from a picture: # bound, - between the thresholds, . apart, ? NaN."""
    return np.array([{"#": 0.1, "-": 0.02, ".": 0.0, "?": np.nan}[mark] for mark in text])


def telegraph(count, bound, unbound, seed=0):
    """δ that switches at random, with these mean dwell times in frames."""
    rng = np.random.default_rng(seed)
    cycles = int(2 * count / (bound + unbound)) + 20
    dwells = rng.geometric([1 / unbound, 1 / bound], (cycles, 2)).ravel()
    return np.repeat(np.tile([0, 1], cycles), dwells)[:count] * rng.uniform(0.06, 0.14, count)
