import pickle

import MDAnalysis as mda
import numpy as np
import pytest
from pka.solids import ionized, solid

import aimtraj
from aimtraj.cli import main

SIDE = 15.0


def universe(elements, frames):
    u = mda.Universe.empty(len(elements))
    u.add_TopologyAttr("elements", elements)
    u.add_TopologyAttr("names", elements)
    return u.load_new(np.array(frames) % SIDE, dimensions=[SIDE] * 3 + [90] * 3)


def parts(mol):
    return [atom.GetSymbol() for atom in mol.GetAtoms()], mol.GetConformer().GetPositions()


@pytest.mark.parametrize("model", [None, "eem:Bult2004_aim"])
def test_each_frame_has_the_value_of_its_conformation_alone(model):
    mol, rng = solid("OC(=O)CCc1ccc(O)cc1"), np.random.default_rng(0)
    elements, positions = parts(mol)
    frames, expected = positions + rng.normal(0, 0.02, (3, *positions.shape)), []
    for frame in frames:
        mol.GetConformer().SetPositions(frame)
        expected.append(aimtraj.pka_sites(mol).pka)
    u = universe([*elements, "O", "H", "H"], [[*frame, [7, 7, 7], [7.96, 7, 7], [6.76, 7.93, 7]] for frame in frames])
    wrapped = pickle.loads(pickle.dumps(aimtraj.with_pka(model=model)))
    results, plain = (aimtraj.QTAIMAnalysis(u.atoms[-3:], model=m).run().results for m in (wrapped, model))
    np.testing.assert_allclose(np.column_stack([results["pka_0"], results["pka_9"]]), expected, atol=0.01)
    np.testing.assert_array_equal(results.charges, plain.charges)
    assert (results["pka_0_uncertainty"] > 0).all() and results.header.model != plain.header.model


def test_the_series_goes_on_when_the_proton_leaves():
    elements, positions = parts(solid("OC(=O)CF"))
    axis = positions[5] - positions[0]
    assert elements[5] == "H" and np.linalg.norm(axis) < 1.1
    chloride, frames = positions[0] + 3.0 * axis, []
    for reach in (1, 1.02, 1.68):
        frames.append([*positions[:5], positions[0] + reach * axis, *positions[6:], chloride])
    results = aimtraj.QTAIMAnalysis(universe([*elements, "Cl"], frames).atoms, model=aimtraj.with_pka()).run().results
    assert results.flags[-1] & aimtraj.Flag.BONDS_CHANGED
    np.testing.assert_allclose(results["pka_0"], aimtraj.predict_pka(solid("OC(=O)CF"))[0], atol=0.01)


def test_a_zwitterion_is_taken_as_its_neutral_form():
    mol = solid("[O-]C(=O)C[NH3+]")
    series = aimtraj.predict(*parts(mol), model=aimtraj.with_pka()).series
    assert series["pka_0"] == pytest.approx(aimtraj.predict_pka(mol)[0], abs=0.01) and series["pka_0_outside_domain"]


def test_the_command_follows_the_chosen_site(tmp_path):
    mol = ionized(solid("OC(=O)CCc1ccc(O)cc1"))
    lines = [f"{element} {x} {y} {z}" for element, (x, y, z) in zip(*parts(mol), strict=True)]
    (tmp_path / "run.xyz").write_text("\n".join([str(len(lines)), "", *lines] * 2) + "\n")
    with pytest.raises(SystemExit) as stop:
        main(["run", str(tmp_path / "run.xyz"), "--pka", "index 9", "-o", str(tmp_path / "out.h5"), "-q"])
    results = aimtraj.load(tmp_path / "out.h5")
    assert stop.value.code == 0 and "pka_0" not in list(results)
    np.testing.assert_allclose(results["pka_9"][:], aimtraj.pka_sites(mol).pka[1], atol=0.01)


def test_atoms_without_a_site_are_refused():
    with pytest.raises(aimtraj.AimtrajError, match="0 phenols"):
        aimtraj.predict(*parts(solid("C=C1C=CC(=O)C=C1")), model=aimtraj.with_pka())
    with pytest.raises(aimtraj.AimtrajError, match="AtomGroup"):
        aimtraj.with_pka("resname MOL")
