import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pka.solids import ionized, solid
from rdkit import Chem
from rdkit.Chem import rdDepictor
from scipy.spatial.transform import Rotation

import aimtraj
from aimtraj.models.file import read_model
from aimtraj.pka.fitting import Regression
from aimtraj.pka.model import DEFAULT, PkaModel


def test_the_model_was_fitted_to_the_bundled_network():
    stored = read_model(DEFAULT)
    assert stored.settings["network"] == aimtraj.load_model().card.fingerprint, "run recipes/pka.py"
    with pytest.raises(aimtraj.AimtrajError, match="another version of the network"):
        PkaModel(stored._replace(settings={**stored.settings, "network": "other"}))


def test_textbook_values_and_trends():
    known = {
        "Oc1ccccc1": 10.0,
        "Oc1ccc(cc1)[N+](=O)[O-]": 7.15,
        "CC(=O)O": 4.76,
        "OC(=O)CCl": 2.87,
        "OC(=O)c1ccccc1": 4.2,
    }
    np.testing.assert_allclose(aimtraj.predict_pka(known), list(known.values()), atol=0.5)
    assert (np.diff(aimtraj.predict_pka(["CCC(Cl)C(=O)O", "CC(Cl)CC(=O)O", "ClCCCC(=O)O"])) > 0).all()


@pytest.mark.parametrize(
    "spellings",
    [
        "Cc1ccc(O)cc1Cl C1=C(O)C=C(Cl)C(C)=C1 [O-]c1ccc(C)c(Cl)c1 [K+].Clc1cc([O-])ccc1C [2H]Oc1ccc([CH3:4])c(Cl)c1",
        "C[C@H](O)C(=O)O OC(=O)[C@H](C)O OC(=O)[C@@H](C)O C[C@H](O)C(=O)O[Na] C[C@H](O)C([O-])=O.CC[NH3+].O",
        "CC(=O)O [Ca+2].CC([O-])=O.[O-]C(C)=O CC(=O)O[Mg]OC(C)=O [Cs+].CC(=O)[O-] [H]OC(=O)C([H])([H])[H]",
        "NCC(=O)O [NH3+]CC(=O)[O-] [Cl-].[NH3+]CC(=O)O [H][N+]([H])([H])CC([O-])=O",
        "CS(=O)CC(=O)O C[S+]([O-])CC(=O)O",
        "OC(=O)c1ccccc1[N+](=O)[O-] O=N(=O)c1ccccc1C([O-])=O",
        "OC(=O)/C=C/C(=O)O [O-]C(=O)\\C=C\\C([O-])=O C(=C/C(O)=O)\\C([O-])=O",
    ],
)
def test_no_spelling_or_salt_changes_the_value(spellings):
    values = aimtraj.predict_pka(spellings.split())
    assert np.isfinite(values).all() and len(set(values.tolist())) == 1


@pytest.mark.parametrize("smiles", ["Cc1cccc(O)c1", "ClCCC(=O)O", "OC(=O)c1ccccc1O"])
def test_a_structure_keeps_its_values_when_moved_renumbered_or_ionized(smiles):
    mol = solid(smiles)
    moved = Chem.RenumberAtoms(mol, np.random.default_rng(0).permutation(mol.GetNumAtoms()).tolist())
    moved.GetConformer().SetPositions(30 - Rotation.random(rng=1).apply(moved.GetConformer().GetPositions()))
    first, *others = (aimtraj.pka_sites(form).pka for form in (mol, moved, ionized(mol)))
    np.testing.assert_allclose(others, [first] * 2, atol=0.01)
    assert abs(first[0] - aimtraj.predict_pka(smiles)[0]) < 0.3


def test_flat_or_absurd_coordinates_give_way_to_built_ones():
    drawn, tiny = Chem.MolFromSmiles("CCC(=O)O"), solid("CCC(=O)O")
    rdDepictor.Compute2DCoords(drawn)
    tiny.GetConformer().SetPositions(tiny.GetConformer().GetPositions() / 10)
    assert len(set(aimtraj.predict_pka([drawn, tiny, "CCC(=O)O"]).tolist())) == 1


def test_a_drawing_keeps_its_stereochemistry(tmp_path):
    isomers = ["OC(=O)/C=C/C(=O)O", "OC(=O)/C=C\\C(=O)O", "OC(=O)[C@H]1CC[C@H]1C(=O)O", "OC(=O)[C@H]1CC[C@@H]1C(=O)O"]
    blocks = (Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) for smiles in isomers)
    (tmp_path / "flat.sdf").write_text("$$$$\n".join(blocks))
    values = aimtraj.predict_pka(isomers).tolist()
    assert aimtraj.predict_pka(tmp_path / "flat.sdf").tolist() == values and len(set(values)) == 4


def test_every_site_is_found_and_the_most_acidic_comes_first():
    table = aimtraj.pka_sites(["Oc1ccc(cc1)CC(O)C(=O)O", "Oc1ccc(O)cc1"])
    assert table[["molecule", "kind", "atom"]].to_numpy().tolist() == [
        [0, "carboxylic_acid", 12], [0, "phenol", 0], [1, "phenol", 0], [1, "phenol", 5],
    ]  # fmt: skip
    assert table.pka[2] == table.pka[3] and table.uncertainty.between(0.1, 3).all() and not table.outside_domain[2]


def test_a_bad_molecule_gets_its_reason_and_stops_nothing(capfd):
    reasons = {
        "C1CC": "not valid SMILES",
        "Oc1cccc1": "impossible",
        "CC(=O)O−": "not valid SMILES",
        "": "empty",
        None: "no molecule",
        "CCO": "no phenol",
        "OC1=CC(=O)C=CC1=O": "no phenol",
        "C=C1C=CC(=O)C=C1": "no phenol",
        "CC(=O)OC": "no phenol",
        "OC(=O)C[Sn](C)(C)C": "Sn",
        "[CH2]C(=O)O": "radical",
        "*CC(=O)O": "wildcard",
        "C" * 100 + "(=O)O": "250 atoms",
        "C" * 50_000: "limit",
    }
    table = aimtraj.pka_sites([*reasons, "CC(=O)O"])
    assert all(reason in note for reason, note in zip(reasons.values(), table.note, strict=False))
    assert table.pka.isna().tolist() == [True] * len(reasons) + [False]
    assert not capfd.readouterr().err
    assert aimtraj.predict_pka([]).shape == (0,) and aimtraj.pka_sites([]).pka.dtype == float


def test_what_the_model_has_not_learnt_is_flagged():
    reasons = {
        "C[N+](C)(C)CC(=O)[O-]": "permanent charge",
        "Oc1ccc(cc1)S(=O)(=O)[O-]": "sulfur or phosphorus acid",
        "NCC(=O)O": "zwitterion",
        "Oc1cccnc1": "not benzene",
        "CNC(=O)O": "not on carbon",
        "Oc1c(S(F)(F)(F)(F)F)cccc1P(Cl)Cl": "unlike the training",
    }
    table = aimtraj.pka_sites(reasons)
    assert table.outside_domain.all() and table.pka.notna().all()
    assert all(reason in note for reason, note in zip(reasons.values(), table.note, strict=True))


def test_values_repeat_with_any_threads_and_company():
    smiles = ["CCCCOc1ccccc1O", "OC(=O)CCCC#N", "CC(=O)O"]
    assert (
        aimtraj.predict_pka(smiles, threads=2).tolist() == aimtraj.predict_pka(smiles[::-1], threads=1)[::-1].tolist()
    )


def test_without_rdkit_the_remedy_is_named():
    script = "import sys; sys.modules['rdkit'] = None; import aimtraj; aimtraj.with_pka(); aimtraj.predict_pka(['CO'])"
    last = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "AimtrajError" in last and "aimtraj[chem]" in last


def test_the_regression_shrugs_off_a_misprint_and_knows_where_it_guesses():
    rng, kinds = np.random.default_rng(0), np.arange(120) % 2
    terms = np.column_stack([np.ones(120), rng.normal(size=(120, 5))]).astype(np.float32)
    truth = np.array([[9, 1, -1, 0.5, 0, 0], [4, 0.5, -0.5, 0.5, 0, 0]])
    pka = np.vecdot(terms, truth[kinds]) + rng.normal(0, 0.1, 120) + 6 * (np.arange(120) == 0)
    weights = Regression(terms, [], kinds, pka, np.array([0, 1, 1, 1, 2, 2])).fit(np.arange(100)).weights
    np.testing.assert_allclose(weights[..., 0], truth, atol=0.06)
    assert 0.005 < weights[:, :4, 1:].std() < 0.05


def test_the_reference_measurements_are_reproduced(reference):
    """A check that the model is wired up. These molecules were fitted, so it says nothing of accuracy."""
    table = pd.read_csv(reference / "pka" / "phenols_acids.csv")[::45]
    assert np.nanmedian(np.abs(aimtraj.predict_pka(table.acid_smiles) - table.pka)) < 0.3
