"""`device="cuda"` beside the same machine's cores. Without a GPU there are no rows."""

import os
import tempfile
from functools import partial

import MDAnalysis as mda
import numpy as np
import openmm
import torch
from network import water_batch
from reporter import reporter
from timing import LABELS, best, cells
from trajectories import analyse, liquid, tiled

import aimtraj
from aimtraj.labels import read_labels

CORES = f"{os.process_cpu_count()} cores"


def row(work, atoms, ours, theirs, peer=CORES):
    rates = [f"{atoms / seconds / 1e6:.3g} million a second" for seconds in (ours, theirs)]
    cells(f"{work}, atom-frames", rates[0], peer, rates[1], f"{theirs / ours:.3g} times as fast", "10 million")


def molecule(frames):
    """A labelled structure, shaken, in memory."""
    label = max(read_labels(LABELS / "starter.npz"), key=lambda x: len(x.numbers))
    u = mda.Universe.empty(len(label.numbers))
    u.add_TopologyAttr("elements", [openmm.app.Element.getByAtomicNumber(z).symbol for z in label.numbers])
    u.load_new(label.positions + np.random.default_rng(0).normal(0, 0.01, (frames, *label.positions.shape)))
    return u, label.total_charge


def gpu():
    if not torch.cuda.is_available():
        return
    model, devices = aimtraj.load_model(), ("cuda", "cpu")
    with tempfile.TemporaryDirectory() as folder:
        medium = tiled(liquid(), (4, 3, 3), folder, 60)
        times = (best(partial(model.evaluate, water_batch(medium, device))) for device in devices)
        row(
            f"The network and its search in {len(medium.atoms):,} atoms of water", len(medium.atoms), *times, "one core"
        )
        for u in (tiled(liquid(), (2, 1, 1), folder, 1000), medium, tiled(liquid(), (6, 6, 6), folder, 10)):
            times = (analyse(u.atoms, device=device, repeats=2, warm=False) for device in devices)
            row(f"{len(u.trajectory):,} frames of {len(u.atoms):,} atoms of water from XTC", len(u.atoms), *times)
    u, charge = molecule(50_000)
    times = (analyse(u.atoms, charge=charge, device=device, repeats=2, warm=False) for device in devices)
    row(f"{len(u.trajectory):,} frames of {len(u.atoms)} atoms in memory", len(u.atoms), *times)
    if "CUDA" in (openmm.Platform.getPlatform(k).getName() for k in range(openmm.Platform.getNumPlatforms())):
        reporter("CUDA", frames=100)
