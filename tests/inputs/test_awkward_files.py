"""Each awkward sample gives the clean file's result or a refusal, by every route."""

import re
import warnings

import MDAnalysis as mda
import numpy as np
import pytest
from inputs.samples import DATA, DIMER, analyse, assert_same, command, copied, plain_universe
from openmm import Platform, VerletIntegrator, app

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning, Flag
from aimtraj.inputs import build_system
from aimtraj.system.elements import SYMBOLS

UNREADABLE_BY_MDANALYSIS = ("count_comment", "bom", "latin1_comment")


@pytest.fixture(scope="module")
def ref():
    return analyse("xyz/ref.xyz")


@pytest.fixture(params=["command", "open_universe", "plain"])
def run(request, tmp_path, capsys):
    """Analyse sample files. The command's warnings and errors are raised again as Python's."""

    def through_python(*names, groups=DIMER, **options):
        files = copied(tmp_path, *names)
        own = request.param == "open_universe" or files[0].stem in UNREADABLE_BY_MDANALYSIS
        return analyse(aimtraj.open_universe(*files) if own else plain_universe(*files), groups=groups, **options)

    def through_command(*names, groups=DIMER, elements=None, **options):
        flags = [f"--group={name}={text}" for name, text in (groups or {}).items()]
        flags += [f"--element={key}={symbol}" for key, symbol in (elements or {}).items()]
        flags += [f"--{key}={value}" for key, value in options.items()]
        code = command("run", *(DATA / name for name in names), "-o", tmp_path / "run.h5", "--overwrite", *flags)
        printed = capsys.readouterr().err
        for text in re.findall("Warning: (.*)", printed):
            warnings.warn(text, AimtrajWarning, stacklevel=1)
        if code:
            raise AimtrajError(re.search("Error: (.*)", printed)[1])
        return aimtraj.load(tmp_path / "run.h5")

    with warnings.catch_warnings(action="error", category=AimtrajWarning):
        yield through_command if request.param == "command" else through_python


def test_the_reference_is_a_water_dimer(ref):
    np.testing.assert_allclose(ref.com_distance[:, 0], [2.8975, 3.3972, 4.3968], atol=1e-3)
    np.testing.assert_allclose(ref.charges[:, [0, 3]], -1.15, atol=0.1)
    assert ref.group_delocalization[0, 0] > ref.group_delocalization[1, 0] > ref.group_delocalization[2, 0]


@pytest.mark.parametrize(
    "name",
    [
        *("crlf", "tabs_extra_columns", "no_final_newline", "trailing_blank_2", "lower_case", "atomic_numbers"),
        *("count_comment", "bom", "latin1_comment", "blank_between_frames", "extxyz_lattice", "extxyz_pbc_false"),
    ],
)
def test_forms_of_xyz(run, ref, name):
    assert_same(run(f"xyz/{name}.xyz"), ref)


@pytest.mark.parametrize(
    "name",
    [
        *("elements/ref.gro", "elements/elements_partly_blank.pdb"),
        *("box/cryst1_unit.pdb", "box/cryst1_zero.pdb", "box/zero_box.gro", "box/unit_box.gro"),
    ],
)
def test_blank_elements_and_placeholder_boxes(run, ref, name):
    assert_same(run(name), ref, [0])


@pytest.mark.parametrize(
    ("names", "indices"),
    [
        (["tip4p.gro"], [0, 1, 2, 4, 5, 6]),
        (["opc_epw.pdb"], [0, 1, 2, 4, 5, 6]),
        (["opc_with_z.prmtop", "opc_epw.pdb"], [0, 1, 2, 4, 5, 6]),
        (["drude.psf", "drude.pdb"], [0, 3, 4, 5, 8, 9]),
        (["drude.pdb"], [0, 3, 4, 5, 8, 9]),
    ],
)
def test_sites_are_dropped_and_indices_kept(run, ref, names, indices):
    results = run(*(f"elements/{name}" for name in names), groups={"a": "resid 1", "b": "resid 2"})
    assert_same(results, ref, [0])
    assert results.atom_indices.tolist() == indices


def test_type_numbers_need_elements(run, ref):
    with pytest.raises(AimtrajError, match=r"lammps_types.xyz: atom 0.*--element"):
        run("xyz/lammps_types.xyz")
    assert_same(run("xyz/lammps_types.xyz", elements={1: "O", 2: "H"}), ref)


def test_a_calcium_ion_is_no_alpha_carbon(run):
    r = run("elements/calcium_only.gro", groups=None)
    assert r.charges[0, 6] == pytest.approx(1.9, abs=0.15)


@pytest.mark.parametrize("name", ["cut_mid_frame", "cut_missing_last_line", "cut_mid_number"])
def test_a_cut_xyz_keeps_its_whole_frames(run, ref, name):
    with pytest.warns(AimtrajWarning, match=f"{name}.xyz is cut short in frame 2"):
        assert_same(run(f"xyz/{name}.xyz"), ref, [0, 1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("xyz/order_changes.xyz", "frame 1: atom 0 is H.*same order"),
        ("xyz/overlap.xyz", "atom [16] .*overlap.*duplicate"),
        ("xyz/units_nm.xyz", r"atom \d.*not nm"),
        ("elements/ions.gro", "lacks Ni, Cd, Hg"),
        ("elements/united_atom_methanol.gro", "hydrogens are missing on atom 0"),
    ],
)
def test_refusals_name_the_file_the_place_and_the_remedy(run, name, message):
    with pytest.raises(AimtrajError, match=f"{name.partition('/')[2]}.*{message}"):
        run(name, groups=None)


def test_nan_is_flagged_and_never_unbound(run, ref):
    with pytest.warns(AimtrajWarning, match="nan.xyz, frame 1"):
        results = run("xyz/nan.xyz")
    assert results.flags[1] & Flag.INVALID
    assert np.isnan(results.group_delocalization[1]).all() and np.isnan(results.charges[1]).all()
    np.testing.assert_allclose(results.charges[0], ref.charges[0], atol=1e-5)


def test_times_are_read_or_unknown(run):
    np.testing.assert_allclose(run("xyz/cp2k_time.xyz").times, [0, 0.005, 0.010])
    assert np.isnan(run("xyz/ref.xyz").times).all()
    assert run("xyz/ref.xyz", dt=0.5).times.tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("opener", [aimtraj.open_universe, plain_universe])
@pytest.mark.parametrize(
    ("names", "symbols"),
    [
        (["calcium_only.gro"], "O H H O H H Ca"),
        (["ions.gro"], "O H H O H H Ca Na Cl Na Cl K Ca Na Zn Hg Cd Ni"),
        (["organic_metal_names.gro"], "C O N H H H C O H H H H"),
        (["hmr.psf", "hmr.pdb"], "C O N H H H C O H H H H"),
        (["chloromethane_no_elements.pdb"], "C Cl H H H"),
    ],
)
def test_elements_from_names(opener, names, symbols):
    system = build_system(opener(*(DATA / "elements" / name for name in names)))
    assert " ".join(SYMBOLS[number] for number in system.atoms.numbers) == symbols


def test_centres_use_standard_masses(run):
    groups = {"a": "resid 1", "b": "resid 2"}
    plain = run("elements/organic_metal_names.gro", groups=groups)
    assert_same(run("elements/hmr.psf", "elements/hmr.pdb", groups=groups), plain)


def test_the_first_alternate_location_is_kept(run, ref):
    with pytest.warns(AimtrajWarning, match="Keeping A"):
        assert_same(run("elements/altloc.pdb", groups={"a": "resid 1", "b": "resid 2"}), ref, [0])
    assert run("elements/altloc.pdb", groups=None, exclude="altloc A").atom_indices.tolist() == [0, 1, 2, 6, 7, 8]


def test_an_ion_is_never_forced_neutral(run):
    assert run("elements/hydronium_water.xyz", groups=None).charges.sum() == pytest.approx(1, abs=1e-4)


def test_one_box_serves_every_model(run, ref):
    assert_same(run("box/models_one_cryst1.pdb"), ref, [0, 0])


def test_molecules_split_in_an_octahedron(run, ref):
    assert_same(run("box/split_octahedron.pdb"), ref, [0], atol=2e-3)  # the file has three decimals


@pytest.mark.filterwarnings("ignore")
def test_openmm_objects_keep_their_true_box(ref):
    pdb = app.PDBFile(str(DATA / "box/split_octahedron.pdb"))
    assert_same(analyse(mda.Universe(pdb)), ref, [0], atol=2e-3)
    for method, periodic in ((app.CutoffPeriodic, True), (app.NoCutoff, False)):
        system = app.ForceField("tip3p.xml").createSystem(pdb.topology, nonbondedMethod=method)
        simulation = app.Simulation(pdb.topology, system, VerletIntegrator(0.001), Platform.getPlatform("Reference"))
        whole = aimtraj.open_universe(DATA / "xyz/ref.xyz").atoms.positions / 10
        simulation.context.setPositions(pdb.positions if periodic else whole)
        results = analyse(mda.Universe(simulation))
        assert_same(results, ref, [0], atol=2e-3)
        assert results.tables["boxes"].any() == periodic


def test_a_small_box_equals_its_supercell(run):
    small = run("box/small_6A.pdb", groups=None).charges[0]
    np.testing.assert_allclose(run("box/small_6A_2x2x2.pdb", groups=None).charges[0], np.tile(small, 8), atol=1e-4)


def test_repeated_resids_get_distinct_labels(tmp_path):
    results = analyse("box/duplicate_resids.pdb", groups={"each": aimtraj.per_residue()})
    assert results.groups == ["HOH1", "HOH2", "HOH1#2"]
    assert command("run", DATA / "box/duplicate_resids.pdb", "--per-residue=each=all", "-o", tmp_path / "r.h5") == 0
    assert aimtraj.load(tmp_path / "r.h5").groups == results.groups


@pytest.mark.parametrize("name", ["five.xtc", "five.trr"])
def test_binary_formats_agree(run, name):
    expected = run("binary/four_waters.gro", "binary/five.dcd")
    results = run("binary/four_waters.gro", f"binary/{name}")
    assert_same(results, expected)
    np.testing.assert_allclose([results.times, expected.times], [[0, 2, 4, 6, 8]] * 2, atol=1e-5)


@pytest.mark.parametrize("name", ["cut.dcd", "cut.xtc"])
def test_a_cut_binary_file_keeps_its_whole_frames(run, name):
    whole = run("binary/four_waters.gro", "binary/five.dcd")
    with pytest.warns(AimtrajWarning, match=f"{name} is cut short in frame 4"):
        assert_same(run("binary/four_waters.gro", f"binary/{name}"), whole, slice(4))


def test_a_restart_is_reported(run):
    with pytest.warns(AimtrajWarning, match="frame 4: time rewinds from 6 to 4 ps"):
        results = run("binary/four_waters.gro", "binary/restart_overlap.xtc")
    assert results.times.tolist() == [0, 2, 4, 6, 4, 6, 8]
    assert np.flatnonzero(results.flags & Flag.TIME_REWOUND).tolist() == [4, 5]


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_a_restart_doubles_no_duration():
    unbroken, restarted = (
        aimtraj.binding_events(analyse("binary/four_waters.gro", f"binary/{name}.xtc"), on=1e-5, off=1e-6)
        for name in ("five", "restart_overlap")
    )
    assert restarted["duration"].tolist() == unbroken["duration"].tolist() != []
