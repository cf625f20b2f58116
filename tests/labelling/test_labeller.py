import numpy as np
import pytest
from scipy.spatial.distance import squareform

from aimtraj.errors import AimtrajError
from aimtraj.labelling import Limits, Method, RejectedLabel, Structure, label_structure, read_aimall


def diatomic(first, second, distance, charge=0):
    return Structure.from_atoms([first, second], [[0, 0, 0], [0, 0, distance]], charge)


def test_hydrogen_molecule_has_its_exact_values(cheap):
    label = label_structure(diatomic("H", "H", 0.74), cheap)
    np.testing.assert_allclose(
        [*label.charges, *label.localization, *label.delocalization], [0, 0, 0.5, 0.5, 1], atol=1e-3
    )


def test_water_is_symmetric_and_obeys_the_sum_rule(water):
    label = label_structure(water)
    assert label.method == "M06-2X/def2-TZVP"
    assert -1.2 < label.charges[0] < -1.05
    assert label.charges[1] == pytest.approx(label.charges[2], abs=1e-3)
    assert label.charges.sum() == pytest.approx(0, abs=2e-4)
    held = label.localization + squareform(label.delocalization).sum(axis=1) / 2
    np.testing.assert_allclose(held, water.numbers - label.charges, atol=5e-4)


def test_distant_molecules_do_not_see_each_other(water, cheap):
    alone = label_structure(water, cheap)
    both = Structure.from_atoms([*water.numbers] * 2, np.vstack([water.positions, water.positions[:, ::-1] + 30]))
    label = label_structure(both, cheap)
    assert (label.smiles, label.molecule.tolist()) == ("H2O.H2O", [0, 0, 0, 1, 1, 1])
    np.testing.assert_allclose(label.charges, np.tile(alone.charges, 2), atol=2e-3)
    assert squareform(label.delocalization)[:3, 3:].max() < 1e-6


def test_a_lone_ion_holds_all_its_electrons(cheap):
    label = label_structure(Structure.from_atoms(["Na"], [[1, 2, 3]], charge=1), cheap)
    np.testing.assert_allclose([*label.charges, *label.localization], [1, 10], atol=1e-3)


def test_iodine_gets_its_core_back(cheap):
    label = label_structure(diatomic("I", "H", 1.61), cheap)
    assert abs(label.charges[0]) < 0.15  # iodine and hydrogen are about equally electronegative
    assert label.localization[0] + label.delocalization[0] / 2 == pytest.approx(53 - label.charges[0], abs=2e-3)


def test_a_light_element_gets_the_core_potential_of_its_basis():
    label = label_structure(diatomic("Cl", "H", 1.27), Method("HF", "LANL2DZ"))
    assert -0.4 < label.charges[0] < -0.1
    assert label.localization[0] + label.delocalization[0] / 2 == pytest.approx(17 - label.charges[0], abs=2e-3)


def test_a_maximum_without_a_nucleus_is_rejected(cheap):
    with pytest.raises(RejectedLabel, match="no nucleus"):
        label_structure(diatomic("Li", "Li", 2.67), cheap)


@pytest.mark.parametrize(
    ("limits", "reason"),
    [(Limits(cycles=2), "did not converge"), (Limits(electrons=1e-12), "basins miss"), (Limits(gap=50), "gap")],
)
def test_a_calculation_outside_the_limits_is_rejected(water, cheap, limits, reason):
    with pytest.raises(RejectedLabel, match=reason):
        label_structure(water, cheap, limits)


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        (Method("M06-9Z"), "does not know the functional"),
        (Method(""), "does not know the functional"),
        (Method("wB97M-V"), "non-local"),
        (Method(basis="def9-TZVP"), "no basis"),
        (Method(basis="ccECP-cc-pVDZ"), "no functions for the core of O"),
    ],
)
def test_an_unusable_method_is_refused(water, method, reason):
    with pytest.raises(AimtrajError, match=reason):
        label_structure(water, method)


def test_iodine_is_refused_in_a_basis_that_lacks_it():
    with pytest.raises(AimtrajError, match="no basis '6-31G' for all of H, I"):
        label_structure(diatomic("I", "H", 1.61), Method(basis="6-31G"))


def test_a_missing_extra_is_named(water, monkeypatch):
    monkeypatch.setattr("aimtraj.labelling.method.find_spec", lambda name: None)
    with pytest.raises(AimtrajError, match=r"aimtraj\[label\]"):
        label_structure(water)


@pytest.mark.parametrize(
    ("distance", "charge", "reason"), [(1, 0, "closed shells"), (0.1, -1, "in Å"), (np.nan, -1, "finite")]
)
def test_an_impossible_structure_is_refused(distance, charge, reason):
    with pytest.raises(AimtrajError, match=reason):
        diatomic("O", "H", distance, charge)


def test_matches_aimall(reference):
    known = read_aimall(reference / "aimall" / "urea.sum")
    label = label_structure(Structure.from_atoms(known.numbers, known.positions), Method("B3LYP", "6-31+G(d,p)", True))
    assert np.abs(label.delocalization - known.delocalization).mean() < 0.001
    assert np.abs(label.charges - known.charges).mean() < 0.002


def test_matches_promolden_along_a_reaction(reference):
    with np.load(reference / "nnaimgui" / "reactions" / "dipolar.npz") as path:
        label = label_structure(Structure.from_atoms(path["numbers"], path["positions"][20]))
        assert np.abs(label.charges - path["qm"][20]).mean() < 0.002
