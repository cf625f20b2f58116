import pickle

import MDAnalysis as mda
import numpy as np
import pytest
from eem.structures import arrays, built, plain_eem
from MDAnalysis.lib.mdamath import triclinic_box
from rdkit import Chem

import aimtraj
from aimtraj.models.eem import EemModel, Library, ParameterSet, load_parameters, parameter_sets
from aimtraj.models.eem.orders import BondOrders
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Atoms, System

MOLECULES = ["Oc1ccccc1", "CC(=O)Nc1ccc[nH]1", "C[NH3+]", "[O-]c1ccccc1", "CC#N", "OC(=O)CF", "ClCCSc1ccc(Br)cc1"]
DRAWINGS = """
    C=C=C C=C=C=C C#CC=C N#Cc1ccco1 O=C=O C[N+](=O)[O-] [O-][N+](=O)c1cccc([N+](=O)[O-])c1 CC(=O)[O-] c1cc[nH+]cc1
    CS(C)=O CS(=O)(=O)[O-] COP(=O)(O)O COP(=S)(OC)OC CN=[N+]=[N-] C[N+]#[C-] NC(N)=[NH2+] c1ccsc1 C[S+](C)C
    [O-][n+]1ccccc1 C[n+]1ccc(cc1)-c1cc[n+](C)cc1
"""
PUBLISHED = [name for name in parameter_sets() if name != "aimtraj"]
WATER = np.array([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]])


def test_seventeen_sets_say_where_they_come_from():
    assert len(PUBLISHED) == 17
    for own in map(load_parameters, PUBLISHED):
        assert own.citation and own.units and own.source and own.charges


@pytest.mark.parametrize("name", [name for name in PUBLISHED if not name.startswith("Jir")])
def test_agrees_with_chargefw(name):
    chargefw, adapter = pytest.importorskip("chargefw"), pytest.importorskip("chargefw.io.rdkit")
    peer = {"method": "sfkeem"} if name == "Chaves2006" else {"method": "eem", "parameter_set": f"EEM_{name}"}
    ours = aimtraj.eem_charges(map(built, MOLECULES), name, skip_unknown=True)
    assert np.isfinite(ours[0]).all()
    for smiles, charges in zip(MOLECULES, ours, strict=True):
        if np.isfinite(charges).all():
            theirs = chargefw.calculate(adapter.from_mol(built(smiles)), threads=1, **peer).assignments[0].values
            np.testing.assert_allclose(charges, theirs, atol=1e-5)
            np.testing.assert_allclose(aimtraj.predict(*arrays(smiles), model=f"eem:{name}").charges, theirs, atol=1e-5)


@pytest.mark.parametrize("name", ["Jir2008_hf", "Jir2008_mk"])
def test_the_merz_kollman_sets_give_methanol_such_charges_in_angstrom(name):
    prediction = aimtraj.predict(*arrays("CO"), model=f"eem:{name}")
    assert -0.8 < prediction.charges[1] < -0.45 and 0.25 < prediction.charges[-1] < 0.5
    assert prediction.localization is None and prediction.delocalization is None


@pytest.mark.parametrize("carbons", [2, 70])  # the second goes to LAPACK
def test_solves_the_equations(carbons):
    k = np.arange(carbons)
    chain = np.column_stack([1.26 * k, 0.44 * (-1.0) ** k, 0 * k])
    sides = [chain * [1, 2.43, 1] + [0, 0, z] for z in (-0.88, 0.88)]
    ends = [chain[0] + [-0.89, -0.62, 0], chain[-1] + [0.89, 0.62, 0]]
    positions, elements = np.vstack([chain, *sides, ends]), ["C"] * carbons + ["H"] * (2 * carbons + 2)
    own = load_parameters("bult2002_MUL")
    a, b = np.array([own.types[element] for element in elements]).T
    charges = aimtraj.predict(elements, positions, model="eem:Bult2002_mul").charges
    np.testing.assert_allclose(charges, plain_eem(a, b, own.kappa, positions, 0), atol=1e-9)


def test_a_zero_pivot_does_no_harm():
    own = ParameterSet("odd", 0.96, {"H": (0, 1), "O": (1, 1)})  # the first O-H block is singular
    expected = plain_eem([1, 0, 0], [1, 1, 1], 0.96, WATER * [1, 1.05, 1], 0)
    np.testing.assert_allclose(aimtraj.predict([8, 1, 1], WATER * [1, 1.05, 1], model=EemModel(own)).charges, expected)


@pytest.mark.parametrize("smiles", DRAWINGS.split())
def test_bond_orders_are_those_of_the_drawing(smiles):
    mol, (numbers, positions), none = built(smiles), arrays(smiles), np.zeros((1, 3, 3))
    system = System(Atoms.from_numbers(numbers.astype(np.int32)), total_charge=Chem.GetFormalCharge(mol))
    state = Chemistry(system, positions, none[0]).first
    found = BondOrders(numbers, state.bonds, state.reference)(positions[None], np.arange(len(numbers)), none, none)[0]
    drawn = [max(bond.GetBondTypeAsDouble() for bond in atom.GetBonds()) for atom in mol.GetAtoms()]
    assert sorted(zip(numbers, found, strict=True)) == sorted(zip(numbers, drawn, strict=True))


def test_each_molecule_keeps_its_charge_in_any_image_and_order():
    parts = [arrays("CC(=O)[O-]"), arrays("C[N+](=O)[O-]"), (np.array([11]), np.zeros((1, 3)))]
    alone = np.concatenate([aimtraj.predict(*part, model="eem:aimtraj").charges for part in parts])
    numbers = np.concatenate([part[0] for part in parts])
    positions = np.vstack([part[1] + 4 * k for k, part in enumerate(parts)])
    rng, box = np.random.default_rng(0), np.array([[14, 0, 0], [3, 13, 0], [-4, 2, 15.0]])
    order, scattered = rng.permutation(len(numbers)), positions + rng.integers(-2, 3, positions.shape) @ box
    together = aimtraj.predict(numbers[order], scattered[order], box=box, model="eem:aimtraj").charges
    np.testing.assert_allclose(together, alone[order], atol=1e-6)
    np.testing.assert_allclose([alone[:7].sum(), alone[7:14].sum(), alone[14]], [-1, 0, 1], atol=1e-9)


def test_a_trajectory_follows_a_proton_and_matches_single_frames():
    hydronium = np.array([[0, 0, 0], [-0.4, 0.85, 0.2], [-0.4, -0.85, 0.2], [1.0, 0, 0]])
    frames = np.repeat(np.vstack([hydronium, [2.6, 0, 0] - hydronium[:3]])[None], 4, axis=0)
    frames[:, 3, 0] = 1.0, 1.02, 1.58, 1.6
    elements, box = list("OHHHOHH"), np.diag([9.0, 10, 11])
    u = mda.Universe.empty(7)
    u.add_TopologyAttr("elements", elements)
    u.add_TopologyAttr("names", elements)
    u.load_new(frames % 9, dimensions=triclinic_box(*np.diag([9.0] * 3)))
    model = pickle.loads(pickle.dumps(aimtraj.load_model("eem:Ouy2009")))
    results = aimtraj.QTAIMAnalysis(u.atoms[:2], model=model).run().results
    expected = [aimtraj.predict(elements, frame, box=box, model=model).charges[:2] for frame in frames]
    np.testing.assert_allclose(results.charges, expected, atol=1e-4)
    assert results.charges[0, 1] > results.charges[-1, 1] + 0.05


def test_refusals_name_the_cause():
    with pytest.raises(aimtraj.AimtrajError, match=r"atom 1 \(C\) is C with a triple bond.*Svob2007_cbeg2"):
        aimtraj.predict(*arrays("CC#N"), model="eem:Svob2007_cbeg2")
    with pytest.raises(aimtraj.AimtrajError, match="lacks Cl"):
        aimtraj.predict(*arrays("CCl"), model="eem:Bult2004_aim")
    for name, message in {"Mort1986": "not bundled", "Bult": "no EEM set 'Bult'.*Bult2004_aim"}.items():
        with pytest.raises(aimtraj.AimtrajError, match=message):
            aimtraj.load_model(f"eem:{name}")
    with pytest.raises(aimtraj.AimtrajError, match="its own periodic image"):
        aimtraj.predict([6] * 4, [[x, 0, 0] for x in (0, 1.2, 2.6, 3.8)], 0, [5.2, 9, 9], "eem:aimtraj")


def test_a_library_keeps_the_molecules_of_a_salt_apart():
    water = [8, 1, 1], WATER, [0, 0, 0], [(0, 1, 1), (2, 0, 1)]
    mixed = [1, 11, 8, 1], np.insert(WATER[[1, 0, 2]], 1, [4, 0, 0], axis=0), [0, 1, 0, 0], [(3, 2, 1), (0, 2, 1)]
    first, second = aimtraj.eem_charges(Library.from_arrays([water, mixed]), "Bult2004_aim")
    np.testing.assert_allclose(second, [first[1], 1, first[0], first[2]])
    assert aimtraj.eem_charges([]) == []


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (([8, 1, 1], WATER, [0, 0], []), "different lengths"),
        (([8, 1, 1], WATER, [0, 0, 0], [(0, 3, 1)]), "an atom that it lacks"),
        (([8, 1, 1], WATER, [0, 0, 0], [(0, 1, 1.5)]), "order"),
        (([8, 1, 0], WATER, [0, 0, 0], []), "no element"),
        (([8, 1, 1], WATER / 10, [0, 0, 0], [(0, 1, 1)]), "0.10 Å"),
        (([8, 1, 1], WATER * np.nan, [0, 0, 0], [(0, 1, 1)]), "nan Å"),
        (([SYMBOLS[8], 1, 1], WATER, [0, 0, 0], []), "atomic numbers"),
        (([8, 1, 17], WATER, [0, 0, 0], [(0, 1, 1), (0, 2, 1)]), "structure 0, atom 2 is Cl"),
    ],
)
def test_a_library_refuses_bad_arrays(entry, message):
    with pytest.raises(aimtraj.AimtrajError, match=message):
        aimtraj.eem_charges(Library.from_arrays([entry]), "Bult2004_aim")


def test_a_library_refuses_molecules_without_hydrogens_or_coordinates():
    for mol, message in (Chem.RemoveHs(built("CO")), "implicit hydrogens"), (Chem.MolFromSmiles("CO"), "3D conformer"):
        with pytest.raises(aimtraj.AimtrajError, match=f"Structure 1 .*{message}"):
            aimtraj.eem_charges([built("CO"), mol])
