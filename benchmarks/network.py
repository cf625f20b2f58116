"""The network by itself: one small structure, its arithmetic, and training it."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import LABELS, best, cells, faster, longer

import aimtraj
from aimtraj.labels import read_labels

# Multiplications and additions for each channel of an edge, counted in models/moment/fused.py. A spline takes five.
FIRST_EDGE, LATER_EDGE, PAIR = 36, 61, 70


def single():
    from peer import Bodies

    labels = [x for x in read_labels(LABELS / "starter.npz") if len(x.numbers) == 20]
    label, body = labels[0], Bodies((128,))
    ours = best(lambda: aimtraj.predict(label.numbers, label.positions), 2000)
    new = [best(partial(aimtraj.predict, x.numbers, x.positions, x.total_charge), 1, False) for x in labels[1:]]
    theirs = best(partial(body, body.inputs(label.numbers, label.positions[None])), 200)
    faster("`predict` on 20 atoms, warm", ours, "one SchNetPack body", theirs, "10")
    longer("`predict` on 20 atoms whose bonds and charges are new to it", np.median(new), "warm", ours)


def operations(model, graph):
    """The floating-point operations on every atom of a graph. The search and the activations count as none."""
    arrays, cutoffs, n = model.stored.arrays, model.stored.settings["cutoffs"], len(graph.atoms)
    total = 2 * n * sum(array.size for name, array in arrays.items() if name.endswith("weight"))
    for k, cutoff in enumerate(cutoffs[:-1]):
        for mix in (arrays[f"layers.{k}.mix"], arrays[f"layers.{k}.send"]):
            total += 2 * n * mix[0].size * (3, 8)[len(mix) - 1]
        channels = arrays[f"layers.{k}.mix"].shape[1]
        total += len(graph.edges(cutoff).centres) * channels * (LATER_EDGE if k else FIRST_EDGE)
    hidden = arrays["pairs.hidden"]
    return total + len(graph.edges(cutoffs[-1], half=True).centres) * (2 * hidden.size + PAIR * hidden.shape[1])


def water_batch(u, device="cpu"):
    """The first frame of a box of water, as the model is given it."""
    from aimtraj.engine.method import Evaluator, Method
    from aimtraj.system.chemistry import Chemistry
    from aimtraj.system.records import Atoms, System

    numbers = np.where(u.atoms.names == "O", 8, 1).astype(np.int32)
    positions, boxes = u.atoms.positions[None].astype(float), np.diag(u.dimensions[:3]).astype(float)[None]
    chemistry = Chemistry(System(Atoms.from_numbers(numbers)), positions[0], boxes[0])
    return Evaluator(Method(device=device))(chemistry, positions, boxes, [None]).batch


def arithmetic():
    from trajectories import liquid

    model, batch = aimtraj.load_model(), water_batch(liquid())
    ours = operations(model, batch.graph) / best(partial(model.evaluate, batch), 40) / 1e9
    matrix = np.ones((1024, 1024), np.float32)
    with threadpool_limits(1):
        theirs = 2 * 1024**3 / best(lambda: matrix @ matrix, 20) / 1e9
    figures = f"{ours:.0f} GFLOP/s", "NumPy's float32 product of 1024 by 1024", f"{theirs:.0f} GFLOP/s"
    cells("The network in water on one thread, search included", *figures, f"{ours / theirs:.0%} of it", "")


def training():
    import torch
    from peer import Bodies

    labels, steps = read_labels(LABELS), 300

    def train(data):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "m.safetensors")
            aimtraj.train(data=data, output=output, steps=steps, device="cpu", patience=0)

    aimtraj.predict(labels[0].numbers, labels[0].positions, labels[0].total_charge)
    small, large = best(partial(train, labels[:100]), 1), best(partial(train, labels), 1, False)
    torch.set_num_threads(1)
    label = next(x for x in labels if len(x.numbers) == 16)
    [body], inputs = Bodies((128,)).bodies, Bodies.inputs(label.numbers, np.stack([label.positions] * 8))
    theirs = steps * best(lambda: body(dict(inputs))["scalar_representation"].sum().backward(), 30)
    work = f"`train` on 100 labels: {steps} steps of 128 atoms, with validation and the figure"
    longer(work, small, "as many passes forward and back through one SchNetPack body", theirs)
    longer(f"The same on {len(labels):,} labels", large, "100", small)
