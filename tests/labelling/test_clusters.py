from pathlib import Path

import numpy as np
import pytest
from core.structures import from_smiles, water_box
from hypothesis import given
from hypothesis import strategies as st
from openmm import app, unit
from scipy.spatial.distance import pdist

import aimtraj
from aimtraj.labelling.clusters import cut_cluster
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.records import Atoms, System


def system(numbers, positions, box=None):
    box = np.zeros((3, 3)) if box is None else box
    return numbers, positions, box, Chemistry(System(Atoms.from_numbers(numbers)), positions, box).first


@pytest.fixture(scope="module")
def villin():
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    numbers = np.array([atom.element.atomic_number for atom in pdb.topology.atoms()], np.int32)
    box = np.array(pdb.topology.getPeriodicBoxVectors().value_in_unit(unit.angstrom))
    # Moved so that the box's faces pass through the protein.
    return system(numbers, (pdb.getPositions(True).value_in_unit(unit.angstrom) + 22) % box.diagonal(), box)


@pytest.mark.filterwarnings("error::aimtraj.AimtrajWarning")
@given(centre=st.integers(0, 600), size=st.integers(25, 60))
def test_a_cut_from_a_protein_is_a_closed_shell_about_its_centre(villin, centre, size):
    structure, atoms = cut_cluster(*villin, centre, size)
    assert atoms[0] == centre and size - 8 < len(structure.numbers) <= size
    assert structure.numbers.tolist() == [*villin[0][atoms], *[1] * (len(structure.numbers) - len(atoms))]
    assert pdist(structure.positions).min() > 0.9
    # Valences alone give the same charge, so no bond was left open and no charged group was split.
    assert aimtraj.predict(structure.numbers, structure.positions).total_charge == structure.total_charge


def test_a_small_box_lends_its_images():
    structure, atoms = cut_cluster(*system(*water_box((1, 1, 1))), 0, 21)
    assert structure.smiles == ".".join(["H2O"] * 7) and set(atoms) == {0, 1, 2}


def test_rings_stay_whole_but_may_be_parted():
    biphenyl, anthracene = (system(*from_smiles(smiles)) for smiles in ("c1ccccc1-c1ccccc1", "c1ccc2cc3ccccc3cc2c1"))
    biphenyl[1][[*range(6, 12), *range(17, 22)]] += 0.02 * (biphenyl[1][6] - biphenyl[1][5])
    assert cut_cluster(*biphenyl, 0, 20).structure.smiles == "C6H6"
    assert cut_cluster(*anthracene, 0, 20) is None
    assert cut_cluster(*anthracene, 0, 24).structure.smiles == "C14H10"
