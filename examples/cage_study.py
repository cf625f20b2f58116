"""CO2 in the calix[4]arene cage 13P, after Gallegos et al., Nat. Commun. 15, 4345 (2024).

    python examples/cage_study.py FOLDER

FOLDER holds 300K_trj.xyz and 900K_trj.xyz from github.com/m-gallegos/SchNet4AIM. The groups are found by SMARTS,
which needs RDKit. Writes cage_study.png and cage_900K.html to the working folder.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import MDAnalysis as mda

import aimtraj

CAGE = "index 3:94"
groups = {
    "CO2": "index 0:2",
    "cage": CAGE,
    "NH2": aimtraj.per_match("[NH2]", CAGE),
    "OH": aimtraj.per_match("[OH]", CAGE),
    "ring": aimtraj.per_match("c1ccccc1", CAGE),
    "linker": aimtraj.per_match("[OX2H0]", CAGE),
}
runs = {}
for temperature in ("300K", "900K"):
    universe = mda.Universe(Path(sys.argv[1]) / f"{temperature}_trj.xyz")
    analysis = aimtraj.QTAIMAnalysis(universe, groups, [("CO2", name) for name in groups if name != "CO2"])
    runs[temperature] = analysis.run().results
cold, hot = runs.values()

# When is it bound?
events = {temperature: aimtraj.binding_events(run, ("CO2", "cage")) for temperature, run in runs.items()}
for temperature, table in events.items():
    print(temperature, table[["start", "end", "mean_delocalization", "open_end"]].round(3), sep="\n")

# Which amine holds it, and through which atoms?
amines = aimtraj.binding_sites(cold, "CO2", [f"NH2_{k}" for k in (1, 2, 3, 4)], least=0.04)
print(amines[["site", "start", "end", "mean_delocalization"]].round(3))
amine = amines.groupby("site")["duration"].sum().idxmax()
for site in (amine, "OH_1"):
    print(site, aimtraj.explain(cold, ("CO2", site), by="element").head(2).round(3), sep="\n")

# Which of those approaches does the distance between centres of mass see?
extrema = aimtraj.compare_extrema(cold, ("CO2", amine))
print(extrema.query("seen_by != 'distance'")[["time", "seen_by", "delocalization", "offset"]].round(3))

figure, ax = plt.subplot_mosaic("AB;AC", figsize=(10.5, 4.8), width_ratios=(1, 1.3), layout="constrained")
aimtraj.plot.molecule(cold, frame=74, turn=(62, 0), ax=ax["A"])
aimtraj.plot.contact(hot, ("CO2", "cage"), events=events["900K"], ax=ax["B"])
aimtraj.plot.contact(cold, ("CO2", amine), extrema=extrema, window=0, ax=ax["C"])
ax["A"].set_title("CO₂ in the cage 13P")
ax["B"].set_title("900 K", loc="right")
ax["C"].set_title("300 K", loc="right")
figure.savefig("cage_study.png", dpi=110)
aimtraj.Report(hot, title="CO₂ leaves 13P at 900 K").save("cage_900K.html", overwrite=True)
