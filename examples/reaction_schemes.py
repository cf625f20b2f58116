"""The equilibration schemes along three reaction paths, after Gallegos et al., doi:10.1021/acs.jcim.3c00597.

    python examples/reaction_schemes.py FOLDER

FOLDER holds NNAIMQ/ from github.com/m-gallegos/NNAIMGUI, and reactions/*.npz with `numbers`, `positions` and the
quantum charges `qm` of each path. Writes reaction_schemes.png to the working folder.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import aimtraj
from aimtraj.training import Structure

folder, errors = Path(sys.argv[1]), {}
model = aimtraj.load_model(folder / "NNAIMQ")
for file in sorted(folder.glob("reactions/*.npz")):
    path = np.load(file)
    frames = zip(path["positions"], path["qm"], strict=True)
    structures = [
        Structure(path["numbers"], positions, {"charges": charges}, charge=0) for positions, charges in frames
    ]
    errors[file.stem] = aimtraj.compare_equilibration(structures, model)["mae"]

table = pd.DataFrame(errors)
print("Mean absolute error of the charges, in e", table.round(4).to_string(), sep="\n")
ax = (table / table.loc["none"]).iloc[:0:-1].plot.barh(figsize=(7, 6), xlabel="error, relative to the raw charges'")
ax.axvline(1, color="0.3", linewidth=0.8)
ax.legend(loc="lower center", bbox_to_anchor=(0.4, 1), ncols=3, frameon=False, fontsize="small")
plt.savefig("reaction_schemes.png", dpi=150, bbox_inches="tight")
