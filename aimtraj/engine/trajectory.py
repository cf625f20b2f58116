"""Frames in, blocks of a result out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.engine.method import Evaluation, Evaluator, Method
from aimtraj.engine.request import lay_out
from aimtraj.engine.threads import across, in_turn, ordered_map, thread_count
from aimtraj.errors import AimtrajError
from aimtraj.models.protocol import Spread
from aimtraj.observables.centres import Centres
from aimtraj.observables.contacts import ContactSums
from aimtraj.results import MOST_DENSE_CONTACTS, Block, Header
from aimtraj.system.checks import usable
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.records import Flag, Frames, Request, System

_BATCH_ROWS = 3000  # evaluated together: enough to hide Python's overhead, few enough for the allocator to reuse memory
_GPU_SCALE = 32  # a GPU takes batches so many times as large, to hide the launch of each operation
_BATCH_ATOMS = 400_000  # read together
_BATCH_CONTACTS = 1_000_000
_LARGE_FRAME = 100_000  # rows from which threads share one frame, since each frame in flight takes memory


class Engine:
    """Evaluates a request on a system's frames. Everything that can be refused on the first frame is, at once."""

    def __init__(self, system: System, first: Frames, request: Request, method: Method) -> None:
        atoms = system.atoms
        self._request, self._evaluator = request, Evaluator(method)
        self.chemistry = Chemistry(
            system, first.positions[0], first.boxes[0], int(first.frames[0]), self._evaluator.needs_charge
        )
        self._layout = layout = lay_out(request, self.chemistry, self._evaluator.reach.scope)
        state, card = self.chemistry.first, self._evaluator.card
        self._contacts = ContactSums(len(atoms), layout.groups, layout.contacts)
        ends, pairs = np.unique(np.sort(layout.pairs), return_inverse=True)
        pairs, self._pair_columns = np.unique(pairs.reshape(-1, 2), axis=0, return_inverse=True)
        self._pairs = ContactSums(len(atoms), list(ends[:, None]), pairs)
        self._centres = Centres(atoms.numbers, state, layout.groups, layout.contacts, layout.named)
        self._columns = np.searchsorted(layout.centres, layout.reported)
        self._membership = None if request.contacts_only or not layout.groups else layout.membership[:, layout.centres]
        self.header = Header(
            atoms=atoms.take(layout.named),
            molecules=state.molecules[layout.named],
            reported=atoms.indices[layout.reported],
            groups={name: atoms.indices[rows] for name, rows in zip(request.groups, layout.groups, strict=True)},
            contacts=layout.contact_names,
            pairs=atoms.indices[layout.pairs],
            atom_units={} if request.contacts_only else dict(card.atom_units),
            pair_units=dict(card.pair_units),
            model=self._evaluator.description,
            total_charge=self.chemistry.total_charge,
            position_stride=request.position_stride,
        )
        first = replace(first.take(slice(1)), first_row=0)
        block, rows = self._evaluate(first, across(self.threads))
        self._empty = {name: table[:0].copy() for name, table in block.items()}
        pictures = block["positions"].nbytes if request.position_stride else 0
        self.frame_bytes = (
            sum(table.nbytes for table in block.values()) - pictures + pictures // (request.position_stride or 1)
        )
        scale = _GPU_SCALE if method.device.startswith("cuda") else 1
        limits = [scale * _BATCH_ROWS // rows, scale * _BATCH_ATOMS // len(atoms), scale * 512]
        self.batch_size = max(1, min(*limits, _BATCH_CONTACTS // max(len(layout.contacts), 1)))
        self._large = rows >= _LARGE_FRAME
        self._trial = (first, block) if self.batch_size == 1 else None  # too dear to compute again

    @property
    def threads(self) -> int:
        """How many threads work on the frames."""
        return thread_count(self._evaluator.method.threads)

    def empty(self) -> Block:
        """Every table, with no frames."""
        return dict(self._empty)

    def evaluate(self, frames: Frames) -> Block:
        """The results for some frames, on this thread unless a frame is very large."""
        if (trial := self._trial) and frames.first_row == 0 and _same(frames, trial[0]):
            self._trial = None
            return trial[1]
        good = usable(frames.positions) & np.isfinite(frames.boxes).all(axis=(1, 2))
        if frames.flags is not None:
            good &= frames.flags & Flag.INVALID == 0
        spread = across(self.threads) if self._large else in_turn
        if good.all():
            return self._evaluate(frames, spread)[0]
        rows = np.flatnonzero(good)
        block = self._evaluate(frames.take(rows), spread, frames.first_row + rows)[0] if len(rows) else self._empty
        return _pad(block, frames, good)

    def stream(self, batches: Iterable[Frames]) -> Iterator[Block]:
        """The results for each batch in order, computed on threads while the next is read.

        When a frame is refused, the frames before it are yielded first.
        """
        if self.threads == 1 or self._large:
            outcomes: Iterable[tuple[list[Block], AimtrajError | None]] = map(self._salvage, batches)
        else:
            outcomes = ordered_map(self._salvage, batches, self.threads)
        for blocks, refusal in outcomes:
            yield from blocks
            if refusal:
                raise refusal

    def _salvage(self, frames: Frames) -> tuple[list[Block], AimtrajError | None]:
        try:
            return [self.evaluate(frames)], None
        except AimtrajError as refusal:
            if len(frames) == 1:
                return [], refusal
        half = len(frames) // 2
        blocks, error = self._salvage(frames.take(slice(half)))
        later, error = ([], error) if error else self._salvage(frames.take(slice(half, None)))
        return blocks + later, error

    def _evaluate(self, frames: Frames, spread: Spread, result_rows: Any = None) -> tuple[Block, int]:
        """The block for usable frames, and how many rows their graph has."""
        positions = np.require(frames.positions, np.float64, ["C", "W"])
        done = self._evaluator(self.chemistry, positions, frames.boxes, frames.frames, self._layout.centres, spread)
        graph, block = done.batch.graph, _frame_tables(frames)
        block["flags"] |= np.array([state.changed * Flag.BONDS_CHANGED for state in done.batch.states], np.uint8)
        if done.output.outside_domain is not None:
            block["flags"][graph.frames[np.flatnonzero(done.output.outside_domain)]] |= np.uint8(Flag.OUTSIDE_DOMAIN)
        block |= {f"series/{name}": np.asarray(values, np.float32) for name, values in done.output.series.items()}
        block |= self._atom_tables(done) | self._pair_tables(done)
        if stride := self._request.position_stride:
            kept = (frames.first_row + np.arange(len(frames)) if result_rows is None else result_rows) % stride == 0
            pictures = [
                self._centres.whole(positions[k], graph.boxes[k], graph.inverses[k]) for k in np.flatnonzero(kept)
            ]
            block["positions"] = np.array(pictures, np.float32).reshape(-1, len(self._layout.named), 3)
            block["counts/positions"] = kept.astype(np.int32)
        return block, len(graph.atoms)

    def _atom_tables(self, done: Evaluation) -> Block:
        if self._request.contacts_only:
            return {}
        block, rows = {}, done.batch.graph.centre_rows
        reported = rows[:, self._columns]
        for name, values in done.output.atoms.items():
            block[f"atom/{name}"] = values[reported].astype(np.float32)
            sums = np.zeros((len(rows), 0)) if self._membership is None else (self._membership @ values[rows.T]).T
            block[f"group/{name}"] = sums.astype(np.float32, order="C")
        return block | {
            f"uncertainty/{name}": x[reported].astype(np.float32) for name, x in done.output.uncertainties.items()
        }

    def _pair_tables(self, done: Evaluation) -> Block:
        graph, names, indices = (
            done.batch.graph,
            list(self._evaluator.card.pair_units),
            self.chemistry.system.atoms.indices,
        )
        sums, terms = self._contacts(graph, done.output.pairs, len(names), self._request.terms)
        chosen = self._pairs(graph, done.output.pairs, len(names), False)[0][:, self._pair_columns.ravel()]
        distances = self._centres.distances(done.batch.positions, graph.boxes, graph.inverses)

        def by_name(values: NDArray[np.floating], prefix: str = "") -> Block:
            return {prefix + name: values[..., k].astype(np.float32) for k, name in enumerate(names)}

        block = by_name(chosen, "pair/")
        if self._contacts.size > MOST_DENSE_CONTACTS and names:
            frames, contacts = np.nonzero(sums.any(axis=2))
            columns = {"contact": contacts.astype(np.int32), "com_distance": distances[frames, contacts]}
            block |= _ragged("contacts", frames, len(sums), columns | by_name(sums[frames, contacts]))
        else:
            block |= by_name(sums, "contact/") | {"com_distance": distances}
        if self._request.terms and names:
            atoms = {"first": indices[terms.first].astype(np.int32), "second": indices[terms.second].astype(np.int32)}
            block |= _ragged(
                "terms", terms.frames, len(sums), {"contact": terms.contacts} | atoms | by_name(terms.values)
            )
        return block


def _frame_tables(frames: Frames) -> Block:
    flags = np.zeros(len(frames), np.uint8) if frames.flags is None else frames.flags.astype(np.uint8)
    own: Block = {"frames": frames.frames, "times": frames.times, "boxes": frames.boxes, "flags": flags}
    return own | {f"series/{name}": values for name, values in frames.series.items()}


def _same(a: Frames, b: Frames) -> bool:
    one, other = (_frame_tables(frames) | {"positions": frames.positions} for frames in (a, b))
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k], equal_nan=True) for k in one)


def _ragged(name: str, frames: Any, n_frames: int, columns: Mapping[str, NDArray[Any]]) -> Block:
    records = np.empty(len(frames), [(key, column.dtype) for key, column in columns.items()])
    for key, column in columns.items():
        records[key] = column
    return {name: records, f"counts/{name}": np.bincount(frames, minlength=n_frames).astype(np.int32)}


def _pad(block: Block, frames: Frames, good: NDArray[np.bool_]) -> Block:
    """Put the unusable frames back among the rest, flagged and with NaN for values."""
    padded = {}
    for name, table in block.items():
        if f"counts/{name}" in block:
            padded[name] = table
        else:
            padded[name] = np.full((len(good), *table.shape[1:]), np.nan if table.dtype.kind == "f" else 0, table.dtype)
            padded[name][good] = table
    own = _frame_tables(frames)
    own["flags"] |= padded["flags"] | np.where(good, 0, Flag.INVALID).astype(np.uint8)
    return padded | own
