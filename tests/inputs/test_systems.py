import MDAnalysis as mda
import numpy as np
import pytest
from inputs.samples import DATA, WATER, analyse, assert_same, plain_universe, water_box, write
from MDAnalysis import transformations

import aimtraj
from aimtraj import AimtrajError
from aimtraj.inputs import build_system
from aimtraj.system.elements import SYMBOLS


def residue(names, resname="LIG", positions=None, **attributes):
    """A Universe of one residue."""
    universe = mda.Universe.empty(len(names.split()))
    for attribute, values in {"names": names.split(), "resnames": [resname], **attributes}.items():
        universe.add_TopologyAttr(attribute, values)
    return universe if positions is None else universe.load_new(np.array(positions, np.float32)[None] + 3)


def symbols(universe, **options):
    return " ".join(SYMBOLS[number] for number in build_system(universe, **options).atoms.numbers)


def along_x(*places):
    return [[x, 0, 0] for x in places]


@pytest.mark.parametrize(
    ("universe", "expected"),
    [
        (residue("N CA CD CE NE HG HE SG SE", "MET"), "N C C C N H H S Se"),
        (residue("FE NA NB CHA HA", "HEM"), "Fe N N C H"),
        (residue("PA PB O1A BR1 SI1 I1 Cl2"), "P P O Br Si I Cl"),
        (residue("CL HL1 CLP", "ALAD", along_x(0, 1.1, -1.5)), "C H C"),
        (residue("CL1 C1 H1", positions=along_x(0, 1.78, 2.9)), "Cl C H"),
        (residue("CL HL1 CLP", masses=[12.011, 1.008, 12.011]), "C H C"),
        (residue("NE HE1 DNE", masses=[12.0, 3.024, 0.8]), "N H"),
        (residue("CU1 N1 H1", positions=along_x(0, 2.0, 3.0)), "Cu N H"),
        (residue("O D1 D2", "DOD", WATER), "O H H"),
        (residue("O2' DO2' C2'", positions=along_x(0, 0.96, -1.4)), "O H C"),
        (residue("O2' DO2' C2' LP1A", positions=along_x(0, 0.05, -1.4, 0.35)), "O C"),
        (residue("MN1 N H1 H2", "LYS", masses=[8.5, 0, 0, 0], elements=["", "N", "H", "H"]), "N H H"),
        (residue("CA", "CA", elements=["C"]), "C"),
    ],
)
def test_names_are_read_with_their_residue_mass_and_neighbours(universe, expected):
    assert symbols(universe) == expected


def test_mdanalysis_guesses_are_not_trusted():
    universe = plain_universe(DATA / "elements/calcium_only.gro", to_guess=["types", "elements"])
    assert universe.atoms.elements[-1] == "C"
    assert symbols(universe).endswith("Ca")


def test_atom_names_in_an_xyz_file(tmp_path):
    (tmp_path / "vmd.xyz").write_text("4\n\nCA 0 0 0\nHA 1.1 0 0\nSOD 5 0 0\nCA 9 0 0\n")
    assert symbols(aimtraj.open_universe(tmp_path / "vmd.xyz")) == "C H Na Ca"


@pytest.mark.parametrize(
    "elements",
    [
        {"Q1": "O", "Q2": "h", "Q3": 1, "Q4": "X"},
        {"all": "H"},
        {0: 8, "name Q2 Q3": "H", "Q4": None},
        ["O", "H", "H", "X"],
    ],
)
def test_the_user_has_the_last_word(elements):
    universe = residue("Q1 Q2 Q3 Q4", elements=["C"] * 4)
    assert symbols(universe, elements=elements) == ("H H H H" if "all" in elements else "O H H")


@pytest.mark.parametrize(
    ("universe", "options", "message"),
    [
        (residue("Q1 H1"), {}, r"atom 0 \(Q1 of LIG 1\) has a name that tells no element"),
        (residue("O H1"), {"elements": {"OW": "O"}}, "matches no atom"),
        (residue("O H1"), {"elements": {"O": "Oxygen"}}, "is no element"),
        (residue("O H1"), {"elements": ["O", "H", "H"]}, "2 atoms, but 3 elements"),
        (residue("NC3 PO4 GL1 C1A", "DPPC"), {}, "coarse-grained"),
        (residue("CA", "ALA"), {}, "coarse-grained"),
        (residue("C1 C2 H1", masses=[72, 72, 1]), {}, "weighs 72"),
        (residue("C1 O H", masses=[15.035, 15.999, 1.008]), {}, "united atom"),
        (residue("O H1"), {"exclude": "all"}, "every particle is excluded"),
        (residue("O H1"), {"exclude": "name GHOST"}, "matches no atoms"),
        (residue("O H1"), {"charge": 0.5}, "whole number"),
    ],
)
def test_what_cannot_be_identified_is_refused(universe, options, message):
    with pytest.raises(AimtrajError, match=message):
        build_system(universe, **options)


def test_a_sites_charge_goes_to_its_parent():
    drude = build_system(aimtraj.open_universe(DATA / "elements/drude.psf", DATA / "elements/drude.pdb"))
    np.testing.assert_allclose(drude.topology_charges, [-1.1, 0.55, 0.55] * 2, atol=1e-6)
    lone_pair = residue("CL1 C1 H1 LP1", charges=[-0.2, 0.1, 0.05, 0.05], bonds=[(0, 3)])
    np.testing.assert_allclose(build_system(lone_pair).topology_charges, [-0.15, 0.1, 0.05])


def test_charges_of_zero_say_nothing():
    assert build_system(residue("O H1 H2", charges=[0, 0, 0])).topology_charges is None
    assert build_system(residue("O H1", charges=[0, 0], formalcharges=[-1, 0])).topology_charges.tolist() == [-1, 0]


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_the_user_sets_a_molecules_charge():
    results = analyse("xyz/ref.xyz", charge={"index 3": 1})
    assert results.header.total_charge == 1
    np.testing.assert_allclose(results.group_charges[2], [0, 1], atol=0.05)


def test_excluded_atoms_leave_the_surroundings():
    assert_same(analyse("xyz/overlap.xyz", exclude="index 6"), analyse("xyz/ref.xyz"), [0])
    assert_same(analyse("elements/calcium_only.gro", exclude="resname CA"), analyse("xyz/ref.xyz"), [0])


@pytest.mark.parametrize("with_bonds", [True, False])
def test_another_atom_order_is_refused(with_bonds):
    universe = water_box(3)
    if with_bonds:
        universe.add_TopologyAttr("bonds", [(o, o + h) for o in range(0, 81, 3) for h in (1, 2)])
    universe.atoms.positions = universe.atoms.positions.reshape(-1, 3, 3)[:, [1, 0, 2]].reshape(-1, 3)
    with pytest.raises(AimtrajError, match="does not match its topology"):
        analyse(universe, charge=0)


def test_wrong_units_are_told_from_a_wrong_topology():
    universe = water_box(3)
    universe.add_TopologyAttr("bonds", [(o, o + h) for o in range(0, 81, 3) for h in (1, 2)])
    universe.atoms.positions *= 0.1
    with pytest.raises(AimtrajError, match=r"0\.099 times.*convert"):
        analyse(universe)


@pytest.mark.filterwarnings("ignore")
def test_a_fitted_trajectory_is_refused():
    universe = water_box(7, 3)
    middle = {"a": "resid 172", "b": "resid 173"}
    for step in universe.trajectory[1:]:
        transformations.rotateby(35, [1, 1, 1], ag=universe.atoms)(step)
    with pytest.raises(AimtrajError, match=r"frame 2.*rotational fit"):
        analyse(universe, groups=middle)
    assert_same(analyse(universe, groups=middle, box=False), analyse(water_box(7, 3), groups=middle, box=False))


def test_an_opened_universe_can_be_selected_by_element():
    universe = aimtraj.open_universe(DATA / "elements/calcium_only.gro")
    assert universe.select_atoms("element Ca").masses.tolist() == [40.078]


def test_a_later_file_in_another_order_is_refused(tmp_path):
    universe = water_box(3)
    files = [write(universe, tmp_path / name) for name in ("w.gro", "first.xtc")]
    universe.atoms.positions = universe.atoms.positions.reshape(-1, 3, 3)[:, [1, 0, 2]].reshape(-1, 3)
    with pytest.raises(AimtrajError, match=r"second.xtc, frame 0.*does not match"):
        analyse(*files, write(universe, tmp_path / "second.xtc"))


def test_labels_that_contradict_the_topology_are_refused(tmp_path):
    (tmp_path / "other.xyz").write_text((DATA / "xyz/ref.xyz").read_text().replace("O 7.9", "N 7.9"))
    with pytest.raises(AimtrajError, match=r"other.xyz, frame 0: atom 3 \(OW of SOL 2\) is labelled N"):
        analyse("elements/ref.gro", tmp_path / "other.xyz")


@pytest.mark.parametrize("opener", [aimtraj.open_universe, plain_universe])
@pytest.mark.parametrize("name", ["ref.gro", "elements_partly_blank.pdb"])
def test_a_structure_is_analysed_as_it_was_edited(opener, name):
    universe = opener(DATA / "elements" / name)
    universe.atoms[3:].translate([0.5, 0, 0])
    assert_same(analyse(universe), analyse("xyz/ref.xyz"), [1])
