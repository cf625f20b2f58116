"""The tables of docs/speed.md: `python benchmarks/speed.py [PART ...]`. Each row is timed beside its peer.

Needs the `bench` and `label` extras and the reference data (AIMTRAJ_REFERENCE). Run it on a quiet machine. Each part
runs in a process of its own, so that one library's threads do not spin through another's timing.
"""

import subprocess
import sys
import warnings
from importlib import import_module

PARTS = {  # each is the function of that name in this module of the folder
    "cage": "trajectories",
    "water": "trajectories",
    "solvent": "trajectories",
    "residues": "trajectories",
    "reporter": "reporter",
    "single": "network",
    "threads": "trajectories",
    "startup": "trajectories",
    "findings": "findings",
    "arithmetic": "network",
    "training": "network",
    "labelling": "labelling",
    "eem": "eem",
    "pka": "pka",
    "gpu": "gpu",
}

if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--rows", name]:
            warnings.simplefilter("ignore")
            getattr(import_module(PARTS[name]), name)()
        case names if set(names) <= set(PARTS):
            print("| Work | aimtraj | Beside | Its figure | Ratio | Goal |\n|---|--:|---|--:|---|---|", flush=True)
            for name in names or PARTS:
                subprocess.run([sys.executable, __file__, "--rows", name], check=True)
        case _:
            sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
