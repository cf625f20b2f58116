"""Where each molecule's integer charge comes from, and what is refused."""

import numpy as np
import pytest
from core.structures import WATER, from_smiles, water_box
from rdkit import Chem

import aimtraj
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.records import Atoms, System


def molecule_charges(smiles, **stated):
    numbers, positions = from_smiles(smiles)
    state = Chemistry(System(Atoms.from_numbers(numbers), **stated), positions, np.zeros((3, 3))).first
    return np.bincount(state.molecules, state.reference).round(6).tolist()


SPECIES = """
[OH3+] [OH-] [NH4+] [Na+] [K+] [Cl-] [Br-] [F-] [C-]#N [C-]#[O+] O=C=O N#N [H][H] FF O=[O+][O-] O=S=O [N-]=[N+]=[N-]
CN=[N+]=[N-] C=[N+]=[N-] [O-][N+]#N C[N+](=O)[O-] [O-][N+](=O)[O-] [O-]N=O CC(=O)[O-] [O-]C(=O)C(=O)[O-] [O-]C(=O)[O-]
NC(N)=[NH2+] c1c[nH+]c[nH]1 c1cc[nH+]cc1 [O-][n+]1ccccc1 [O-]c1ccccc1 Nc1ccc([O-])cc1
[O-]c1ccc(cc1)[N+](=O)[O-]
O=C1C=CC(=O)C=C1 c1nnn[n-]1 CS(C)=O CS(C)(=O)=O C[S+](C)C C[S-] CS(=O)(=O)[O-] [O-]S(=O)(=O)[O-] CS(=O)(=O)[N-]C
[O-]P(=O)([O-])[O-]
COP(=O)([O-])OP(=O)([O-])[O-] C[P+](C)(C)C [O-][Cl+3]([O-])([O-])[O-] [NH3+]CC(=O)[O-] C[N+](C)(C)[O-]
Cn1cnc2c1c(=O)n(C)c(=O)n2C c1ccc2cccc2cc1 C[N+]#[C-] c1cc[o+]cc1 c1ccccc1[N+]#N C1CC1 CC#CC C=C=C
NC(=O)c1cc[nH+]cc1 NC(=O)c1ccc[n+](C)c1 Nc1nnn[n-]1 c1c[n-]cn1 Nc1[nH+]cnc2c1nc[nH]2 C[n+]1ccc(cc1)-c1cc[n+](C)cc1
CN(C)c1ccc2c(c1)sc1cc(=[N+](C)C)ccc1n2 O=c1ccn(C)c(=O)[n-]1 CC(=O)C=C(C)[O-] N#CC(C#N)=C1C=CC(C=C1)=C(C#N)C#N
"""


@pytest.mark.parametrize("smiles", SPECIES.split())
def test_valences_give_the_charge(smiles):
    p = aimtraj.predict(*from_smiles(smiles))
    assert p.total_charge == Chem.GetFormalCharge(Chem.MolFromSmiles(smiles)) == round(p.charges.sum(), 5)


def test_resonance_partners_share_the_reference_charge():
    numbers, positions = from_smiles("NC(=[NH2+])NCC(=O)[O-]")
    reference = Chemistry(System(Atoms.from_numbers(numbers)), positions, np.zeros((3, 3))).first.reference
    np.testing.assert_allclose(reference[:8], [1 / 3, 0, 1 / 3, 1 / 3, 0, 0, -0.5, -0.5], atol=1e-4)


def test_a_total_goes_to_the_molecule_that_can_take_it():
    assert molecule_charges("O.[O-]c1ccc([O-])cc1.[Na+]", total_charge=-1) == [0, -2, 1]
    assert molecule_charges("O.C[C+](C)C.[Cl-]", total_charge=0) == [0, 1, -1]
    assert molecule_charges("[Na+].[cH-]1cccc1.O", total_charge=0) == [1, -1, 0]


def test_the_topology_outranks_valences_and_the_user_outranks_both():
    charges = np.zeros(7)
    charges[:4] = -0.25
    assert molecule_charges("[CH3+].O", topology_charges=charges) == [-1, 0]
    assert molecule_charges("[CH3+].O", topology_charges=charges, molecule_charges=[(np.array([2]), 1)]) == [1, 0]
    assert molecule_charges("[CH3+].O", topology_charges=charges, total_charge=1) == [1, 0]


def test_scaled_ion_charges_are_not_the_ions():
    assert molecule_charges("[Na+].[Cl-]", topology_charges=np.array([0.75, -0.75])) == [1, -1]


def test_a_charge_that_valences_contradict_is_used_with_a_warning():
    for _ in range(2):
        with pytest.warns(aimtraj.AimtrajWarning, match="valences give"):
            assert aimtraj.predict(["O", "H", "H"], WATER, charge=1).charges.sum() == pytest.approx(1)


def test_a_transition_state_needs_only_its_total_charge():
    star = [[0, 1.07 * np.cos(angle), 1.07 * np.sin(angle)] for angle in (0, 2.094, 4.189)]
    elements, positions = ["C", "Cl", "Cl", "H", "H", "H"], [[0, 0, 0], [2.32, 0, 0], [-2.32, 0, 0], *star]
    with pytest.raises(aimtraj.AimtrajError, match=r"atom 0 \(C\).*total charge"):
        aimtraj.predict(elements, positions)
    charges = aimtraj.predict(elements, positions, charge=-1).charges
    assert charges.sum() == pytest.approx(-1)
    assert charges[1] == pytest.approx(charges[2], abs=1e-5)


def test_an_earlier_isomer_leaves_no_trace():
    numbers, positions = from_smiles("[NH4+].[OH-]")
    assert aimtraj.predict(numbers, positions).charges[:5].sum() == pytest.approx(1)
    positions[1] = positions[5] + np.cross(positions[6] - positions[5], [0.6, 0.6, 0.6])
    positions[1] = positions[5] + 0.97 * (positions[1] - positions[5]) / np.linalg.norm(positions[1] - positions[5])
    assert aimtraj.predict(numbers, positions).charges[[0, 2, 3, 4]].sum() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("smiles", ["CO", "c1ccccc1", "CCCC", "CC(=O)NC"])
@pytest.mark.parametrize("charge", [None, 0])
def test_missing_hydrogens_are_refused(smiles, charge):
    numbers, positions = from_smiles(smiles)
    on_carbon = (numbers == 1) & (
        np.linalg.norm(positions[:, None] - positions[numbers == 6], axis=2).min(axis=1) < 1.2
    )
    with pytest.raises(aimtraj.AimtrajError, match="hydrogens are missing"):
        aimtraj.predict(numbers[~on_carbon], positions[~on_carbon], charge)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"positions": WATER / 10}, "overlap.*not nm"),
        ({"positions": WATER / 0.529177, "charge": 0}, "bohr"),
        ({"positions": WATER[[0, 1, 1]]}, "atom 1 .* atom 2 .* overlap"),
        ({"positions": WATER * [1, np.nan, 1]}, "finite"),
        ({"positions": WATER[:2]}, r"shape \(2, 3\)"),
        ({"positions": "here"}, "not an array"),
        ({"elements": ["O", "H", "Hx"]}, "Atom 2 is 'Hx'"),
        ({"elements": "OHH"}, "flat list"),
        ({"elements": [], "positions": np.zeros((0, 3))}, "0 atoms"),
        ({"elements": ["Se", "H", "H"], "positions": WATER * 1.5}, "lacks Se"),
        ({"charge": 0.5}, "whole number"),
        ({"charge": {7: 1}}, "atom 7"),
        ({"box": [1.2, 1.2, 1.2]}, "too small"),
        ({"box": [[9, 0, 0], [0, 9, 0], [9, 9, 0]]}, "no volume"),
        ({"box": [9, 9]}, "wrong shape"),
        ({"model": "absent.safetensors"}, "absent.safetensors"),
        ({"device": "abacus"}, "no device"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(aimtraj.AimtrajError, match=message):
        aimtraj.predict(**{"elements": ["O", "H", "H"], "positions": WATER} | change)


def test_forms_of_elements_and_boxes_agree():
    numbers, positions, box = water_box((2, 2, 2))
    expected = aimtraj.predict(numbers, positions, 0, box).charges
    for form in ([7.2] * 3, [7.2] * 3 + [90] * 3):
        np.testing.assert_allclose(
            aimtraj.predict(["o", "D", "1"] * 8, positions.tolist(), 0, form).charges, expected, atol=1e-6
        )
    assert aimtraj.predict([8, 1, 1], WATER, box=np.eye(3)).box is None
