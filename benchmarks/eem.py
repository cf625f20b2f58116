"""EEM charges for a library of molecules, beside the chargefw package, on one thread each."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chargefw
import chargefw.io.rdkit
import numpy as np
import typer
from rdkit import Chem, RDConfig, rdBase
from rdkit.Chem import rdDistGeom

from aimtraj.models.eem import Library, eem_charges

SETS = "Bult2004_aim", "Ouy2009"


def drug_like(count: int, distinct: int = 200) -> list[Chem.Mol]:
    """CHNO compounds from RDKit's NCI sample, each in many jittered copies."""
    found, rng = [], np.random.default_rng(0)
    with rdBase.BlockLogs():
        for mol in Chem.SmilesMolSupplier(str(Path(RDConfig.RDDataDir, "NCI", "first_5K.smi")), "\t", titleLine=False):
            if mol and {a.GetSymbol() for a in mol.GetAtoms()} <= set("CNO") and len(Chem.GetMolFrags(mol)) == 1:
                mol = Chem.AddHs(mol)
                if mol.GetNumAtoms() <= 60 and rdDistGeom.EmbedMolecule(mol, 5, randomSeed=1) == 0:
                    Chem.Kekulize(mol, clearAromaticFlags=True)
                    found.append(mol)
            if len(found) == distinct:
                break
    copies = [Chem.Mol(found[k % len(found)]) for k in range(count)]
    for mol in copies:
        conformer = mol.GetConformer()
        conformer.SetPositions(conformer.GetPositions() + rng.normal(0, 0.01, (mol.GetNumAtoms(), 3)))
    return copies


def best(work: Callable[..., Any], *arguments: Any, repeats: int = 3) -> tuple[float, Any]:
    """The least CPU time of some runs, and the result."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = work(*arguments)
        times.append(time.process_time() - began)
    return min(times), result


def peer_library(molecules: list[Chem.Mol]) -> Any:
    return chargefw.MoleculeCollection(map(chargefw.io.rdkit.from_mol, molecules))


def peer_charges(library: Any, name: str) -> list[Any]:
    result = chargefw.calculate(library, method="eem", parameter_set=f"EEM_{name}", threads=1)
    return [assignment.values for assignment in result.assignments]


def main(count: int = 10_000) -> None:
    """Print a table of CPU seconds."""
    molecules = drug_like(count)
    (our_reading, ours), (their_reading, theirs) = (
        best(read, molecules, repeats=1) for read in (Library.from_rdkit, peer_library)
    )
    print(f"{count:,} molecules of {len(ours.numbers) / count:.0f} atoms on average; chargefw {chargefw.__version__}\n")
    print("| Work | aimtraj (s) | chargefw (s) | Ratio | Largest difference (e) |\n|---|---|---|---|---|")
    for name in SETS:
        (our_time, a), (their_time, b) = best(eem_charges, ours, name), best(peer_charges, theirs, name)
        gap = np.abs(np.concatenate(a) - np.concatenate(b)).max()
        cells = f"{our_time:.3f} | {their_time:.3f} | {their_time / our_time:.1f} | {gap:.0e}"
        print(f"| `{name}`, library in memory | {cells} |")
    our_time, their_time = our_time + our_reading, their_time + their_reading
    print(f"| `{name}`, from RDKit molecules | {our_time:.2f} | {their_time:.2f} | {their_time / our_time:.1f} | |")


if __name__ == "__main__":
    typer.run(main)
