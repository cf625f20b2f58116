import csv
import shlex

import MDAnalysis as mda
import numpy as np
import pandas as pd
import pytest
from findings.synthetic import pattern, waters
from hypothesis import given
from hypothesis import strategies as st

from aimtraj import AimtrajError, binding_events, export, to_dataframe
from aimtraj.export import tables, text

pytestmark = pytest.mark.filterwarnings("ignore:::MDAnalysis")


@pytest.fixture
def results():
    return waters(pattern("#.?-#"), np.arange(5) * 0.5, stride=2, box=20)


@given(st.lists(st.floats(-1e9, 1e9) | st.floats(-2, 2), min_size=1), st.integers(0, 6), st.sampled_from([0, 9]))
def test_numbers_read_back_to_their_last_decimal(values, decimals, width):
    lines = text.encoded(text.line(text.numbers(values, decimals, width), "\n")).decode().splitlines()
    assert list(map(float, lines)) == pytest.approx(values, abs=0.51 * 10**-decimals, rel=1e-15)
    assert all(len(line) >= width and len(line.partition(".")[2]) == decimals for line in lines)


def test_numbers_that_fixed_point_cannot_hold():
    assert text.encoded(text.line(text.numbers([1e30, -np.inf, np.nan], 6, missing=""), ";")) == b"1e+30;-inf;;"


def test_tidy_tables_hold_the_results_values(results):
    atoms = to_dataframe(results)
    np.testing.assert_array_equal(atoms.pivot(index="frame", columns="atom", values="charges"), results.charges)
    assert atoms.iloc[7][["frame", "time", "atom", "element", "name", "resid"]].tolist() == [1, 0.5, 11, "H", "HW1", 1]
    np.testing.assert_array_equal(to_dataframe(results, "contacts").delocalization, results.group_delocalization[:, 0])
    np.testing.assert_array_equal(to_dataframe(results, "groups", step=2).charges, results.group_charges[::2].ravel())
    sums = to_dataframe(results, "terms").groupby("frame").delocalization.sum()
    assert sums.to_dict() == pytest.approx({0: 0.1, 3: 0.02, 4: 0.1})
    assert to_dataframe(results, "pairs").second_atom[0] == "HOH1 HW1"


@pytest.mark.parametrize("table", ["atoms", "groups", "contacts", "pairs", "terms", "frames"])
@pytest.mark.parametrize("sparse", [False, True])
def test_a_csv_written_in_pieces_is_the_table(table, sparse, tmp_path, monkeypatch):
    results = waters(np.column_stack([pattern("#.?-#.#"), pattern("..?##.-")]), sparse=sparse)
    whole = to_dataframe(results, table, step=2)
    monkeypatch.setattr(tables, "_ROWS", 2)
    read = pd.read_csv(export.write(results, tmp_path / "out.csv", table=table, step=2))
    pd.testing.assert_frame_equal(read, whole, check_dtype=False, check_categorical=False, atol=1e-6)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    events = binding_events(waters(pattern("#."), names=("=1+1", 'β,"x"\n')))
    with export.write_csv(events, tmp_path / "events.csv").open(newline="", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert (row["first_group"], row["second_group"], row["open_start"]) == ("'=1+1", 'β,"x"\n', "True")


def test_extended_xyz(results, tmp_path):
    lines = export.write(results, tmp_path / "out.xyz").read_text().splitlines()
    assert len(lines) == 16  # frames 0 and 4
    info = dict(entry.split("=") for entry in shlex.split(lines[9]))
    assert (info["frame"], float(info["time"]), info["pbc"]) == ("4", 2, "T T T")
    np.testing.assert_array_equal(np.array(info["Lattice"].split(), float), 20 * np.eye(3).ravel())
    assert info["Properties"].startswith("species:S:1:pos:R:3:charges:R:1:localization:R:1")
    values = np.loadtxt(lines[10:], usecols=range(1, 5))
    np.testing.assert_allclose(values, np.column_stack([results.tables["positions"][1], results.charges[4]]), atol=1e-5)
    bare = export.write(waters([0.1], np.nan), tmp_path / "bare.xyz").read_text()
    assert "Lattice" not in bare and "time" not in bare


def test_pdb_has_a_property_as_its_b_factor(results, tmp_path):
    u = mda.Universe(export.write(results, tmp_path / "out.pdb"))
    assert len(u.trajectory) == 2
    assert (u.atoms.names[1], u.atoms.elements[1], u.atoms.resids[3], u.atoms.ids[0]) == ("HW1", "H", 2, 11)
    np.testing.assert_allclose(u.dimensions, [20, 20, 20, 90, 90, 90])
    np.testing.assert_allclose(u.atoms.positions, results.tables["positions"][0], atol=1e-3)
    np.testing.assert_allclose(u.atoms.tempfactors, results.charges[0], atol=1e-3)
    u = mda.Universe(export.write(results, tmp_path / "mean.pdb", property="localization", mean=True))
    np.testing.assert_allclose(u.atoms.tempfactors, np.nanmean(results.localization, axis=0), atol=1e-3)


@pytest.mark.parametrize(("mean", "total"), [(False, 0.1), (True, 0.055)])
def test_pdb_of_each_atoms_part_in_a_contact(results, tmp_path, mean, total):
    u = mda.Universe(export.write(results, tmp_path / "out.pdb", property="delocalization", frame=-1, mean=mean))
    np.testing.assert_allclose(u.atoms.tempfactors, total * np.array([0.3, 0.7, 0, 1, 0, 0]), atol=1e-3)


@pytest.mark.parametrize("name", ["out.pdb", "out.pqr"])
def test_odd_names_and_far_atoms_do_not_break_a_record(results, tmp_path, name):
    results.header.atoms.names[:2] = ["é\nX", "A B"]
    results.header.atoms.resids[3:] = 123_456
    results.tables["positions"][...] -= 1500
    u = mda.Universe(export.write(results, tmp_path / name, frame=4))
    np.testing.assert_allclose(u.atoms.positions, results.tables["positions"][1], atol=1e-2)


def test_pqr(results, tmp_path):
    u = mda.Universe(export.write(results, tmp_path / "out.pqr", frame=4))
    np.testing.assert_allclose(u.atoms.charges, results.charges[4], atol=1e-4)
    np.testing.assert_allclose(u.atoms.radii[:2], [1.52, 1.1])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.h5", {}, "End its name in .csv"),
        ("missing/out.csv", {}, "folder that exists"),
        ("out.csv", {"table": "bonds"}, "Choose from atoms"),
        ("out.csv", {"step": 0}, "1 or more"),
        ("out.csv", {"frame": 2}, "whole table"),
        ("out.pdb", {"frame": 1}, "Take frame 0"),
        ("out.pdb", {"property": "spin"}, "It has 'charges'"),
        ("out.pqr", {"property": "localization"}, "holds charges"),
    ],
)
def test_a_refusal_leaves_no_file(results, tmp_path, name, options, message):
    with pytest.raises(AimtrajError, match=message):
        export.write(results, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_no_file_is_replaced_unasked_or_by_a_failure(results, tmp_path):
    path = tmp_path / "out.pqr"
    path.write_text("mine")
    with pytest.raises(AimtrajError, match="already exists"):
        export.write(results, path)
    with pytest.raises(AimtrajError):
        export.write(results, path, property="localization", overwrite=True)
    assert path.read_text() == "mine"
    assert export.write(results, path, overwrite=True).read_text().startswith("REMARK")
