"""The published models in this engine: their speed beside SchNetPack's bare bodies, and what each mend does.

    python benchmarks/published.py speed [--reference FOLDER]    # needs schnetpack
    python benchmarks/published.py mends [--reference FOLDER] [--labels FILE]

FOLDER holds schnet4aim/ and nnaimgui/. Speeds are on one thread, in CPU time, and the best of three runs.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import aimtraj
from aimtraj.labels import read_labels

ROOT = Path(__file__).parents[1]


def best_time(task):
    task()
    times = []
    for _ in range(3):
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def speed(reference, _):
    import torch
    from peer import Bodies

    torch.set_num_threads(1)
    universe = aimtraj.open_universe(str(reference / "schnet4aim/trajectories/300K_trj.xyz"))
    first = aimtraj.QTAIMAnalysis(universe).run(stop=1).results.header.atoms.numbers
    frames, bodies = np.array([step.positions.copy() for step in universe.trajectory[::60][:8]]), Bodies()
    peer = np.inf
    for size in (1, 8):  # the peer gets the better of two batch sizes
        batches = [Bodies.inputs(first, frames[k : k + size]) for k in range(0, len(frames), size)]
        peer = min(peer, best_time(lambda batches=batches: list(map(bodies, batches))) / len(frames))
    print(f"{'SchNetPack, three bare bodies':34}{1e3 * peer:7.2f} ms a frame")
    cases = (
        ("SchNet4AIM trio", "schnet4aim/electronic", False),
        ("SchNet4AIM trio, raw", "schnet4aim/electronic", True),
        ("NNAIMQ", "nnaimgui/NNAIMQ", False),
    )
    for name, folder, raw in cases:
        options = {"groups": {"CO2": "index 0:2", "cage": "index 3:94"}, "model": reference / folder, "raw": raw}
        own = best_time(lambda options=options: aimtraj.QTAIMAnalysis(universe, threads=1, **options).run())
        own /= len(universe.trajectory)
        print(f"{name:34}{1e3 * own:7.2f} ms a frame, {peer / own:.1f} times as fast")


def mends(reference, path):
    labels = [x for x in read_labels(path) if set(x.numbers) <= {1, 6, 7, 8}]
    flagged = [
        aimtraj.predict(x.numbers, x.positions, x.total_charge, model=reference / "schnet4aim/electronic")
        for x in labels
    ]
    neutral = [x for x, found in zip(labels, flagged, strict=True) if not found.outside_domain.any()]
    sets = {"neutral": neutral, "charged": [x for x in labels if x not in neutral]}
    print({name: len(own) for name, own in sets.items()}, "structures of H, C, N and O\n")
    rows = {}
    for name, folder in {"SchNet4AIM": "schnet4aim/electronic", "NNAIMQ": "nnaimgui/NNAIMQ"}.items():
        for kind, own in sets.items():
            for scope in ("molecule", "system"):
                table = aimtraj.compare_equilibration(own, reference / folder, [0, 6], scope=scope)
                rows[name, kind, "raw"], rows[name, kind, f"by {scope}"] = table.iloc[0], table.iloc[1]
    print(pd.DataFrame(rows).T[["mae", "sum_error"]].round(4), end="\n\n")
    pairs = pd.concat(
        [pair_table(x, reference / "schnet4aim/electronic").assign(label=k) for k, x in enumerate(neutral)],
        ignore_index=True,
    )
    steps = ["raw", "raw, atoms reversed", "symmetric", "and not negative", "and zero beyond range"]
    errors = pairs[steps].sub(pairs["true"], axis=0)
    between = errors[pairs["between"]].groupby(pairs["label"][pairs["between"]]).sum()
    columns = {"all pairs": errors, "bonded": errors[pairs["true"] > 0.3], "summed between molecules": between}
    print(pd.DataFrame({name: own.abs().mean() for name, own in columns.items()}).round(4))


def pair_table(label, model):
    """A label's δ and the model's, with one more mend in each column."""

    def delta(step, raw):
        found = aimtraj.predict(
            label.numbers[::step], label.positions[::step], label.total_charge, model=model, raw=raw
        )
        return found.delocalization.toarray()[::step, ::step][i, j]

    i, j = np.triu_indices(len(label.numbers), 1)
    ahead, back, heavy = delta(1, True), delta(-1, True), (label.numbers > 1).astype(float)
    symmetric = back + (ahead - back) * (0.5 + 0.5 * (heavy[i] - heavy[j]))
    return pd.DataFrame(
        {
            "true": label.delocalization,
            "between": label.molecule[i] != label.molecule[j],
            "raw": ahead,
            "raw, atoms reversed": back,
            "symmetric": symmetric,
            "and not negative": symmetric.clip(min=0),
            "and zero beyond range": delta(1, False),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["speed", "mends"])
    parser.add_argument("--reference", type=Path, default=ROOT.parent / "shared" / "reference")
    parser.add_argument("--labels", type=Path, default=ROOT / "recipes" / "labels" / "starter.npz")
    arguments = parser.parse_args()
    {"speed": speed, "mends": mends}[arguments.task](arguments.reference, arguments.labels)
