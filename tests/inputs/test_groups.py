import numpy as np
import pytest
from inputs.samples import DATA, analyse, water_box

import aimtraj
from aimtraj import AimtrajError, per_match, per_molecule, per_residue
from aimtraj.inputs import build_request, build_system, request


def requested(universe, *arguments, **options):
    return build_request(universe, build_system(universe), *arguments, **options)


def members(request):
    return {name: rows.tolist() for name, rows in request.groups.items()}


def test_a_group_is_a_selection_an_atomgroup_or_indices():
    universe = water_box(2)
    mask = universe.atoms.resids == 2
    for form in ("resid 2", universe.atoms[3:6], universe.residues[1], [5, 3, 4, 4], range(3, 6), {3, 4, 5}, mask):
        assert members(requested(universe, groups={"g": form})) == {"g": [3, 4, 5]}


def test_what_is_reported():
    universe, groups = water_box(2), {"a": "resid 3", "b": "resid 1"}
    assert requested(universe).reported.tolist() == list(range(24))
    assert requested(universe, None, groups).reported.tolist() == [0, 1, 2, 6, 7, 8]
    results = aimtraj.QTAIMAnalysis(universe.atoms[[7, 3]], groups).run().results
    assert results.atom_indices.tolist() == [7, 3]
    np.testing.assert_allclose(results.charges, analyse(universe, groups=None).charges[:, [7, 3]], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"g": "resname LIG"}}, "group 'g'.*empty.*residue names are SOL"),
        ({"groups": {"g": []}}, "empty"),
        ({"groups": {"g": "resnam SOL"}}, "cannot be selected"),
        ({"groups": {"g": [24]}}, "index 24"),
        ({"groups": {"g": [-1]}}, "index -1"),
        ({"groups": {"g": [0.5]}}, "not understood"),
        ({"groups": {"g": water_box(1).atoms}}, "another Universe"),
        ({"groups": {"g": water_box(2).select_atoms("around 3 resid 1", updating=True)}}, "updating selection"),
        ({"groups": ["resid 1"]}, "by name"),
        ({"groups": {"a": "resid 1:2", "b": "resid 2:3"}}, "overlap"),
        ({"groups": {"a": "resid 1", "b": "resid 2"}, "contacts": [("a", "c")]}, "'c', which is no group"),
        ({"groups": {"a": "all", "b": per_residue()}, "contacts": [("a", "b")]}, "all overlap"),
        ({"groups": {"a": per_match("C=O")}}, "nothing matches"),
        ({"groups": {"a": per_match("[O")}}, "not a SMARTS"),
        ({"groups": None, "contacts_only": True}, "there are none"),
        ({"pairs": [(0, "name OW")]}, "two different single atoms"),
        ({"pairs": [0, 1]}, "not a pair"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(AimtrajError, match=message):
        analyse(water_box(2), **options)


def test_an_updating_selection_is_never_frozen():
    with pytest.raises(AimtrajError, match="updating"):
        aimtraj.QTAIMAnalysis(water_box(2).select_atoms("prop x < 3", updating=True))


def test_one_against_each_of_many_is_sparse_and_sums_to_the_whole():
    universe = water_box(7, 2)
    each = analyse(universe, groups={"host": "resid 1", "water": per_molecule()}, contacts_only=True)
    whole = analyse(universe, groups={"host": "resid 1", "water": "not resid 1"})
    assert each.contacts[:2] == [("host", "SOL2"), ("host", "SOL3")] and len(each.contacts) == 342
    assert len(each.tables["contacts"]) < 2 * 100
    np.testing.assert_allclose(each.group_delocalization.sum(axis=1), whole.group_delocalization[:, 0], atol=1e-5)


def test_residue_by_residue():
    results = analyse(water_box(2), groups={"residues": per_residue("resid 1:3")})
    assert results.contacts == [("SOL1", "SOL2"), ("SOL1", "SOL3"), ("SOL2", "SOL3")]
    np.testing.assert_allclose(
        results.group_delocalization[0, 0], analyse(water_box(2)).group_delocalization[0, 0], atol=1e-6
    )


def test_two_families_over_the_same_residues_get_their_own_names():
    groups = {"O": per_residue("name OW and resid 1:2"), "H": per_residue("name H* and resid 1:2")}
    assert members(requested(water_box(2), None, groups)) == {
        "SOL1": [0],
        "SOL2": [3],
        "H.SOL1": [1, 2],
        "H.SOL2": [4, 5],
    }


def test_molecules_come_from_geometry_across_the_box():
    results = analyse("xyz/extxyz_lattice.xyz", groups={"water": per_molecule()})
    assert {name: rows.tolist() for name, rows in results.header.groups.items()} == {
        "water_1": [0, 1, 2],
        "water_2": [3, 4, 5],
    }


def test_functional_groups_bring_their_hydrogens():
    universe = aimtraj.open_universe(DATA / "elements/organic_metal_names.gro")
    groups = {
        "CO": per_match("C=O"),
        "NH2": per_match("[NX3H2]"),
        "OH": per_match("[OX2H]"),
        "O": per_match("O", "resid 2"),
    }
    assert members(requested(universe, None, groups)) == {
        "CO_1": [0, 1, 3],
        "NH2_1": [2, 4, 5],
        "OH_1": [7, 8],
        "O_1": [7, 8],
    }


def test_the_cages_functional_groups(reference):
    universe = aimtraj.open_universe(reference / "schnet4aim/trajectories/300K_trj.xyz")
    found = members(requested(universe, None, {"NH2": per_match("[NX3H2]"), "ring": per_match("c1ccccc1")}))
    assert len(found) == 8 and found["NH2_1"] == [19, 22, 26]


def test_a_bond_is_followed_through_a_proton_transfer(tmp_path):
    lines = (DATA / "elements/hydronium_water.xyz").read_text()
    (tmp_path / "hop.xyz").write_text("".join(lines.replace("5.9600", str(x)) for x in (6.0, 6.25, 6.5)))
    groups = {"donor": [0, 2, 6], "acceptor": [3, 4, 5]}
    results = analyse(tmp_path / "hop.xyz", groups=groups, pairs=[(0, 1), ("index 1", 3)])
    assert (np.diff(results.pair_delocalization[:, 0]) < 0).all() and (
        np.diff(results.pair_delocalization[:, 1]) > 0
    ).all()
    assert results.group_charges[0, 0] > results.group_charges[2, 0]


def test_too_many_contacts_are_refused_before_they_are_listed(monkeypatch):
    monkeypatch.setattr(request, "MOST_CONTACTS", 100)
    with pytest.raises(AimtrajError, match="limit is 100"):
        requested(water_box(3), None, {"water": per_residue()})
