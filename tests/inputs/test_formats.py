import bz2
import gzip
import pickle
import struct
import warnings

import MDAnalysis as mda
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inputs.samples import DATA, analyse, assert_same, plain_universe, water_box, write
from MDAnalysis.lib.formats.libmdaxdr import XTCFile

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning
from aimtraj.inputs import Trajectory, limits
from aimtraj.inputs.formats import comments, xyz
from aimtraj.inputs.formats.xtc import XTCSource

REF = (DATA / "xyz/ref.xyz").read_text()
PDB_ATOMS = "".join((DATA / "box/cryst1_unit.pdb").read_text().splitlines(True)[1:7])
GRO = (DATA / "elements/ref.gro").read_text()


def saved(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def frames_of(*files):
    trajectory = Trajectory(aimtraj.open_universe(*files))
    return trajectory.read(trajectory.available)


@given(st.floats(-1e6, 1e6), st.sampled_from(["{!r}", "{:.10f}", "{:+.3f}", "{:.15E}", "{:.25f}", "{:.0f}."]))
def test_numbers_are_read_as_python_reads_them(tmp_path_factory, value, form):
    text = form.format(value)
    path = saved(tmp_path_factory.getbasetemp() / "number.xyz", f"1\n\nO {text} {text.replace('E', 'D')} 0\n")
    np.testing.assert_allclose(frames_of(path).positions[0, 0, :2], np.float32(text), rtol=2e-7, atol=1e-37)


@pytest.mark.parametrize("field", ["5,9600", "*******", "5.96.00", "5.96e", "-", ""])
def test_a_bad_number_is_refused_with_its_frame_and_atom(tmp_path, field):
    head, _, tail = REF.rpartition("5.9600")
    with pytest.raises(AimtrajError, match=r"bad.xyz, frame 2: the line of atom 1"):
        analyse(saved(tmp_path / "bad.xyz", head + field + tail))


def test_a_faulty_last_frame_does_not_block_the_earlier_ones(tmp_path):
    head, _, tail = REF.rpartition("5.9600")
    assert len(analyse(saved(tmp_path / "bad.xyz", head + "*****" + tail), run={"stop": 2})) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REF.replace("6\n", "5\n", 1), "frame 1: it should begin with the count 5"),
        ("5\n" + "".join(REF.splitlines(True)[1:8]), "follows the 5 atoms of frame 0"),
        ("".join(REF.splitlines(True)[:12]) + REF, "frame 2: it should begin with the count 6"),
        ("".join(REF.splitlines(True)[2:8]), "begins with a line that holds the number of atoms"),
        ("".join(REF.splitlines(True)[:5]), "frame 0 is cut short"),
        (REF.encode("utf-16"), "ASCII or UTF-8"),
        ("999999999999\n\nO 0 0 0\n", "limit is"),
        ("1\n" + "x" * (2 * limits.LONGEST_LINE), "too long"),
        ("", "is empty"),
    ],
    ids=range(9),
)
def test_broken_xyz_files_are_refused(tmp_path, text, message):
    with pytest.raises(AimtrajError, match=message):
        aimtraj.open_universe(saved(tmp_path / "broken.xyz", text))


def test_frames_that_straddle_chunks(tmp_path, monkeypatch):
    expected = frames_of(DATA / "xyz/ref.xyz").positions
    monkeypatch.setattr(xyz, "_CHUNK", 37)
    for name in ("ref", "crlf", "bom", "blank_between_frames", "no_final_newline"):
        np.testing.assert_array_equal(frames_of(DATA / f"xyz/{name}.xyz").positions, expected)


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".bz2", bz2.compress)])
def test_compressed_files_seek_and_pickle(tmp_path, suffix, pack):
    trajectory = Trajectory(aimtraj.open_universe(saved(tmp_path / f"ref.xyz{suffix}", pack(REF.encode()))))
    positions = pickle.loads(pickle.dumps(trajectory)).read(np.array([2, 0])).positions
    np.testing.assert_array_equal(positions, frames_of(DATA / "xyz/ref.xyz").positions[[2, 0]])


@pytest.mark.parametrize(
    ("comment", "time"),
    [
        ("# ORCA AIMD Position Step 5, t=6.25 fs, E_Pot=-2377.6 Hartree", 0.00625),
        (" i =       10, time =        5.000, E = -34.4", 0.005),
        ("Time: 1.5 ns", 1500),
        ("time_ps=2.5 energy=3", 2.5),
        ("Atoms. Timestep: 100", np.nan),
        ("Time=3.0 energy=1", np.nan),
        ("energy: -5.07 gnorm: 0.1 xtb: 6.7", np.nan),
    ],
)
def test_a_time_needs_its_unit(comment, time):
    np.testing.assert_allclose(comments.time_of(comment.encode()), time)


def test_extended_xyz_with_other_columns_and_a_turned_lattice(tmp_path):
    split = frames_of(DATA / "xyz/extxyz_lattice.xyz").positions[0]
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    lattice = " ".join(map(str, (25 * turn).ravel()))
    lines = [f"{k} {x} {y} {z} {s}\n" for k, (s, (x, y, z)) in enumerate(zip("OHHOHH", split @ turn, strict=True))]
    path = saved(
        tmp_path / "t.extxyz", f'6\nLattice="{lattice}" Properties=id:I:1:pos:R:3:species:S:1\n' + "".join(lines)
    )
    assert_same(analyse(path), analyse("xyz/ref.xyz"), [0])
    assert len(aimtraj.open_universe(path).select_atoms("around 1.1 index 0")) == 2


def test_a_slab_has_no_images_across_its_open_direction(tmp_path):
    text = (DATA / "xyz/extxyz_lattice.xyz").read_text().replace('0 0 25"', '0 0 3"').replace("T T T", "T T F")
    assert_same(analyse(saved(tmp_path / "slab.xyz", text)), analyse("xyz/ref.xyz"))


def test_an_exported_trajectory_reads_back_with_its_times(tmp_path):
    results = analyse("xyz/cp2k_time.xyz")
    again = analyse(aimtraj.export.write(results, tmp_path / "out.xyz"))
    assert_same(again, results)
    np.testing.assert_allclose(again.times, results.times)


@pytest.mark.parametrize(
    ("name", "text", "times"),
    [
        ("vmd.pdb", (PDB_ATOMS + "END\n") * 2, [np.nan] * 2),
        ("bom.pdb", "\ufeff" + PDB_ATOMS.replace("\n", "\r\n"), [np.nan]),
        ("latin.pdb", ("REMARK 2.9 Å\n" + PDB_ATOMS).encode("latin-1"), [np.nan]),
        (
            "gmx.pdb",
            "".join(f"TITLE     water t=   {t}.00000 step= 0\nMODEL 1\n{PDB_ATOMS}ENDMDL\n" for t in (3, 5)),
            [3, 5],
        ),
        ("many.gro", "".join(GRO.replace("hand-made trap", f"water t=   {t}.00000") for t in (3, 5)), [3, 5]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_structure_files_as_programs_save_them(tmp_path, name, text, times):
    results = analyse(saved(tmp_path / name, text))
    assert_same(results, analyse("xyz/ref.xyz"), [0] * len(times))
    np.testing.assert_array_equal(results.times, times)


@pytest.mark.parametrize(("name", "frame"), [("cut.pdb", PDB_ATOMS + "END\n"), ("cut.gro", GRO)], ids=["pdb", "gro"])
def test_a_cut_structure_file_keeps_its_whole_frames(tmp_path, name, frame):
    with pytest.warns(AimtrajWarning, match="cut short in frame 2"):
        assert len(analyse(saved(tmp_path / name, (frame * 3)[:-35]))) == 2


@pytest.mark.parametrize(
    ("edge", "spread", "precision"), [(1, 1, 1e3), (5, 1, 1e3), (5, 1, 1e5), (4, 9, 1e3), (4, 900, 1e3), (5, 1, 10)]
)
def test_xtc_is_unpacked_exactly_as_the_library_does(tmp_path, edge, spread, precision):
    positions = water_box(edge, 3).trajectory.coordinate_array * spread / 10 - 0.4
    positions[2] = np.random.default_rng(0).permutation(positions[2])
    with XTCFile(str(tmp_path / "t.xtc"), "w") as file:
        for k, frame in enumerate(positions):
            file.write(frame, np.eye(3), k, k, precision)
    with XTCFile(str(tmp_path / "t.xtc")) as file:
        source = XTCSource(str(tmp_path / "t.xtc"), file.n_atoms, file.offsets)
        expected = np.array([frame.x * np.float32(10) for frame in file])
    np.testing.assert_array_equal(source.read(np.array([2, 0, 1])).positions, expected[[2, 0, 1]])


def test_a_zeroed_xtc_frame_is_flagged(tmp_path):
    universe = water_box(4, 4)
    top, path = write(universe, tmp_path / "w.gro"), write(universe, tmp_path / "w.xtc")
    with XTCFile(str(path)) as file:
        start = int(file.offsets[2])
    data = path.read_bytes()
    path.write_bytes(data[: start + 100] + bytes(400) + data[start + 500 :])
    with pytest.warns(AimtrajWarning, match="frame 2"):
        assert (analyse(top, path).flags & aimtraj.Flag.INVALID).tolist() == [0, 0, 1, 0]


def test_trr_frames_without_positions_are_skipped(tmp_path):
    universe = water_box(2)
    box, x = (array.astype(">f4").tobytes() for array in (np.eye(3) * 0.62, universe.atoms.positions / 10))
    with (tmp_path / "w.trr").open("wb") as file:
        for k in range(5):  # positions in the odd frames, velocities in the even
            sizes = [0, 0, len(box), 0, 0, 0, 0, len(x) * (k % 2), len(x) * (1 - k % 2), 0]
            file.write(struct.pack(">3i12s13i2f", 1993, 13, 12, b"GMX_trn_file", *sizes, 24, k, 0, k, 0) + box + x)
    results = analyse(write(universe, tmp_path / "w.gro"), tmp_path / "w.trr")
    assert results.frames.tolist() == [1, 3]
    assert_same(results, analyse(universe), [0, 0])


def test_an_amber_restart_keeps_its_box(tmp_path):
    split = frames_of(DATA / "xyz/extxyz_lattice.xyz").positions[0].reshape(3, 6)
    rows = "".join("".join(f"{v:12.7f}" for v in row) + "\n" for row in [*split, [25, 25, 25, 90, 90, 90]])
    path = saved(tmp_path / "split.rst7", "title\n    6\n" + rows)
    for universe in (
        aimtraj.open_universe(DATA / "xyz/ref.xyz", path),
        plain_universe(DATA / "xyz/ref.xyz", path, format="INPCRD"),
    ):
        assert_same(analyse(universe), analyse("xyz/ref.xyz"), [0])


def test_lammps_masses_give_elements_and_its_steps_are_no_times(tmp_path):
    xyz = frames_of(DATA / "xyz/ref.xyz").positions[0]
    atoms = "".join(f"{k + 1} 1 {2 - (k % 3 == 0)} 0 {x} {y} {z}\n" for k, (x, y, z) in enumerate(xyz))
    box = "".join(f"0 25 {axis}lo {axis}hi\n" for axis in "xyz")
    data = saved(
        tmp_path / "w.data", f"t\n\n6 atoms\n2 atom types\n{box}\nMasses\n\n1 15.9994\n2 1.008\n\nAtoms\n\n{atoms}"
    )
    head = "ITEM: TIMESTEP\n{}\nITEM: NUMBER OF ATOMS\n6\nITEM: BOX BOUNDS pp pp pp\n" + "0 25\n" * 3
    dump = "".join(head.format(step) + "ITEM: ATOMS id mol type q x y z\n" + atoms for step in (0, 500))
    results = analyse(data, saved(tmp_path / "w.lammpstrj", dump))
    assert_same(results, analyse("xyz/ref.xyz"), [0, 0])
    assert np.isnan(results.times).all()


def test_opening_writes_nothing_and_gives_a_working_universe(tmp_path):
    universe = water_box(2, 3)
    files = [write(universe, tmp_path / name) for name in ("w.gro", "w.xtc", "w.trr", "w.dcd", "w.xyz")]
    opened = aimtraj.open_universe(files[0], files[1:])
    assert sorted(tmp_path.iterdir()) == sorted(files)
    with warnings.catch_warnings(action="ignore"):
        for copy in (opened, opened.copy(), pickle.loads(pickle.dumps(opened))):
            positions = [copy.atoms.positions for _ in copy.trajectory]
            np.testing.assert_allclose(positions, np.tile(universe.trajectory.coordinate_array, (4, 1, 1)), atol=0.006)
    assert isinstance(opened, mda.Universe)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["missing.pdb"], "missing.pdb does not exist"),
        (["xyz"], "is a folder"),
        (["elements/hmr.psf"], "holds no coordinates"),
        (["binary/five.xtc"], "Give a topology first"),
        (["elements/ref.gro", "binary/five.dcd"], "five.dcd has 12 atoms.*ref.gro has 6"),
        (["elements/hmr.pdb", "elements/hmr.psf"], "Give the topology first"),
        ([".gitattributes"], "not known from its extension"),
    ],
)
def test_wrong_files_are_refused(files, message):
    with pytest.raises(AimtrajError, match=message):
        aimtraj.open_universe(*(DATA / file for file in files))


@pytest.mark.parametrize("suffix", ["pdb", "gro", "psf", "prmtop", "tpr", "mol2", "xyz", "dcd", "xtc", "trr", "nc"])
def test_noise_is_refused(tmp_path, suffix):
    path = saved(tmp_path / f"noise.{suffix}", np.random.default_rng(0).bytes(3000))
    with pytest.raises(AimtrajError, match=f"noise.{suffix}"):
        analyse(*(["elements/ref.gro"] * (suffix in ("dcd", "xtc", "trr", "nc"))), path)
