"""EEM charges for a library of molecules, beside the chargefw package."""

from functools import partial
from pathlib import Path
from typing import Any

import chargefw
import chargefw.io.rdkit
import numpy as np
from rdkit import Chem, RDConfig, rdBase
from rdkit.Chem import rdDistGeom
from timing import best, faster

from aimtraj.models.eem import Library, eem_charges

SET = "Ouy2009"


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


def peer_library(molecules: list[Chem.Mol]) -> Any:
    return chargefw.MoleculeCollection(map(chargefw.io.rdkit.from_mol, molecules))


def peer_charges(library: Any, name: str) -> list[Any]:
    result = chargefw.calculate(library, method="eem", parameter_set=f"EEM_{name}", threads=1)
    return [assignment.values for assignment in result.assignments]


def eem() -> None:
    """The rows of the table. The two programs must agree."""
    molecules, peer = drug_like(10_000), f"chargefw {chargefw.__version__}"
    ours, theirs = Library.from_rdkit(molecules), peer_library(molecules)
    np.testing.assert_allclose(
        *(np.concatenate(x) for x in (eem_charges(ours, SET), peer_charges(theirs, SET))), atol=1e-6
    )
    for count, repeats in ((10, 20), (len(molecules), 1)):
        own = molecules[:count]
        times = (
            best(partial(eem_charges, own, SET), repeats),
            best(lambda own=own: peer_charges(peer_library(own), SET), repeats, False),
        )
        faster(f"EEM charges of {count:,} RDKit molecules", times[0], peer, times[1])
    times = best(partial(eem_charges, ours, SET)), best(partial(peer_charges, theirs, SET), 2)
    faster("The same from a `Library`", times[0], "from its own collection", times[1])
