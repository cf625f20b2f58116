"""NNAIMQ on chignolin, Trp-cage and cyclopamine, after Gallegos et al., doi:10.1021/acs.jcim.3c00597.

    python examples/published_proteins.py FOLDER

FOLDER holds NNAIMQ/ and structures/ from github.com/m-gallegos/NNAIMGUI. Writes published_proteins.png to the
working folder.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import aimtraj

folder, rows = Path(sys.argv[1]), {}
# Valences give each charge, except in tc5b.xyz as it stands: it has five hydrogens added to a complete Trp-cage.
cases = {
    "chignolin": ("chignolin.xyz", {}),
    "Trp-cage, as given": ("tc5b.xyz", {"charge": 0}),
    "Trp-cage": ("tc5b.xyz", {"exclude": "index 304:308"}),
    "cyclopamine": ("cyclopamine_md.xyz", {}),
}
figure, axes = plt.subplots(1, len(cases), figsize=(13, 3.4), layout="constrained")
for (name, (file, known)), ax in zip(cases.items(), axes, strict=True):
    universe = aimtraj.open_universe(str(folder / "structures" / file))
    options = {"model": folder / "NNAIMQ", "raw": True}, {"model": folder / "NNAIMQ"}, {}
    raw, mended, bundled = (aimtraj.QTAIMAnalysis(universe, **known, **own).run().results for own in options)
    rows[name] = {
        "atoms": len(raw.atom_indices),
        "frames": len(raw),
        "charge": raw.header.total_charge,
        "raw sum": raw.charges.sum(axis=1).mean(),
        "mended sum": mended.charges.sum(axis=1).mean(),
        "count error per atom": np.mean(raw["electron_count_error_per_atom"]),
        "frames flagged": np.count_nonzero(mended.flags & aimtraj.Flag.OUTSIDE_DOMAIN),
        "from the bundled model": np.abs(mended.charges - bundled.charges).mean(),
    }
    ax.plot(raw.charges[0], mended.charges[0] - raw.charges[0], ".")
    ax.set(title=name, xlabel="raw charge (e)", ylabel="correction (e)")

print(pd.DataFrame.from_dict(rows, orient="index").round(4).to_string())
figure.savefig("published_proteins.png", dpi=150)
