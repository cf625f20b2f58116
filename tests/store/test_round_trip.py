import json
import pickle
import time
from dataclasses import fields, replace

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices, integer_array_indices
from store.made_up import assert_holds, block, header

import aimtraj
from aimtraj import AimtrajError
from aimtraj.store import Writer, in_memory, lazy, reader, writer


def write(path, n_frames, mode="create", **changes):
    with Writer(path, header(**changes), block(0, 0), mode) as out:
        out.append(block(len(out), n_frames))
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.h5"


@pytest.fixture
def nothing_is_small(monkeypatch):
    monkeypatch.setattr(reader, "SMALL_TABLE_BYTES", 0)


@pytest.mark.parametrize("n_frames", [0, 1, 2500])
def test_every_table_comes_back(path, n_frames):
    results = aimtraj.load(write(path, n_frames))
    assert_holds(results, n_frames)
    assert type(results.charges) is np.ndarray
    assert results.localization is None
    assert results["spin/Å"].shape == (n_frames, 6)


def test_the_header_comes_back_with_any_names(path):
    names = ["a/b", "", "\0", "δ <b>&\"'\n", ".", "\udcff", "x" * 70_000]
    atoms = replace(header().atoms, names=np.array(["Oα", "H'", 'H"', "O", "", "\udcff"]))
    made = header(atoms=atoms, groups={name: np.array([k % 6]) for k, name in enumerate(names)}, contacts=[("\0", "")])
    Writer(path, made, block(0, 0)).close()
    np.testing.assert_equal(vars(aimtraj.load(path).header.atoms), vars(atoms))
    for field in fields(made)[1:]:
        np.testing.assert_equal(getattr(aimtraj.load(path).header, field.name), getattr(made, field.name))


def test_tens_of_thousands_of_groups_and_contacts(path):
    n = 30_000
    groups = {f"HOH {k}": np.arange(3 * k, 3 * k + 3) for k in range(n)}
    made = header(3 * n, groups=groups, contacts=[("HOH 0", name) for name in list(groups)[1:]])
    frames = {"frames": np.arange(2), "group/charges": np.arange(2 * n, dtype="f4").reshape(2, n)}
    aimtraj.save(in_memory(made, [frames]), path)
    results = aimtraj.load(path)
    assert (results.groups, results.contacts) == (list(groups), made.contacts)
    assert results.header.groups["HOH 29999"].tolist() == [89997, 89998, 89999]
    np.testing.assert_array_equal(results.group_charges, frames["group/charges"])


def test_plain_h5py_reads_it_while_it_is_open(path):
    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 5))
        out.flush()
        with h5py.File(path) as file:
            np.testing.assert_array_equal(file["atom/charges"], block(0, 5)["atom/charges"])
            assert [file[name].attrs["units"] for name in ("atom/charges", "times")] == ["e", "ps"]
            assert json.loads(file.attrs["provenance"])["command"] == "aimtraj run dimer.xyz"
            assert json.loads(file["header/group_names"][()]) == ["host", "guest"]


def test_load_sees_what_this_process_has_not_flushed(path):
    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 3))
        assert_holds(aimtraj.load(path), 3)


@pytest.mark.parametrize(("setting", "value"), [("FLUSH_SECONDS", 0.01), ("FLUSH_BYTES", 1)])
def test_it_flushes_by_itself(path, monkeypatch, setting, value):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 600)
    monkeypatch.setattr(writer, setting, value)
    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 3))
        deadline = time.monotonic() + 30
        while not len(reader.open_results(path)) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert_holds(reader.open_results(path), 3)


def test_saving_from_memory_and_from_a_file(path, tmp_path, nothing_is_small, monkeypatch):
    monkeypatch.setattr("aimtraj.store.memory.PIECE_BYTES", 5000)
    results = in_memory(header(), [block(0, 0), block(0, 7), block(7, 30)])
    assert_holds(results, 30)
    aimtraj.save(results, path)
    aimtraj.save(aimtraj.load(path), tmp_path / "copy.h5")
    assert_holds(aimtraj.load(tmp_path / "copy.h5"), 30)
    with pytest.raises(AimtrajError, match="already exists"):
        aimtraj.save(results, path)


def test_an_existing_file_is_replaced_only_when_asked(path):
    before = write(path, 3).read_bytes()
    with pytest.raises(AimtrajError, match=r"already exists.*overwrite"):
        write(path, 5)
    assert path.read_bytes() == before
    assert_holds(aimtraj.load(write(path, 2, "overwrite")), 2)
    assert list(path.parent.iterdir()) == [path]


def test_a_folder_or_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(AimtrajError, match="is a folder"):
        write(tmp_path, 1, "overwrite")
    with pytest.raises(AimtrajError, match="no folder"):
        write(tmp_path / "missing" / "run.h5", 1)


def test_resuming_and_truncating(path):
    write(path, 1300, "resume")
    with Writer(path, header(provenance={}), block(0, 0), "resume") as out:
        assert (len(out), out.header.provenance) == (1300, header().provenance)
        out.append(block(1300, 1310))
        out.truncate(6)
        assert_holds(aimtraj.load(path), 6)
        out.append(block(6, 1100))
    assert_holds(aimtraj.load(path), 1100)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": {"a": np.arange(3)}, "contacts": []}, r"other groups \('host', 'guest'\)"),
        ({"groups": {"host": np.arange(2), "guest": np.arange(3, 6)}}, "other atoms in the group 'host'"),
        ({"contacts": [("guest", "host")]}, "other contacts"),
        ({"reported": np.arange(6)[::-1]}, "another selection"),
        ({"pairs": np.array([[0, 1]])}, "other chosen pairs"),
        ({"atoms": replace(header().atoms, numbers=np.array([16, 1, 1, 8, 1, 1]))}, "other elements"),
        ({"model": header().model | {"fingerprint": "4567"}}, "another model"),
        ({"model": header().model | {"raw": True}}, "raw False, not True"),
        ({"total_charge": 1}, "total charge of 0"),
        ({"position_stride": 1}, "stride of 4"),
    ],
)
def test_resuming_refuses_another_run(path, changes, message):
    before = write(path, 3).read_bytes()
    with pytest.raises(AimtrajError, match=message):
        write(path, 5, "resume", **changes)
    assert path.read_bytes() == before


def test_a_block_of_the_wrong_shape_is_not_stored(path):
    with Writer(path, header(), block(0, 0)) as out, pytest.raises(ValueError, match="terms"):
        out.append(block(0, 3) | {"terms": block(0, 2)["terms"]})
    assert_holds(aimtraj.load(path), 0)


def test_files_that_are_no_results(path, tmp_path):
    whole = write(path, 50).read_bytes()
    other = tmp_path / "other.h5"
    with pytest.raises(AimtrajError, match=r"other\.h5: No such file"):
        aimtraj.load(other)
    for content in (b"", b"3\n\nO 0 0 0\n", whole[: len(whole) // 2]):
        other.write_bytes(content)
        with pytest.raises(AimtrajError, match=r"other\.h5 is not an aimtraj result"):
            aimtraj.load(other)
    h5py.File(other, "w").close()
    with pytest.raises(AimtrajError, match="not an aimtraj result"):
        write(other, 1, "resume")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(AimtrajError, match="Upgrade aimtraj"):
        aimtraj.load(path)


def test_a_large_result_stays_as_it_was_loaded(path, nothing_is_small):
    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 9))
        results = aimtraj.load(path)
        out.append(block(9, 2000))
        out.flush()
        assert_holds(results, 9)
        assert_holds(pickle.loads(pickle.dumps(results)), 9)
        out.truncate(4)
        with pytest.raises(AimtrajError, match="Load it again"):
            results.charges[:]


def on_disk(array):
    return lazy.LazyTable(array.__getitem__, array.shape, array.dtype)


@given(st.data(), st.sampled_from([(23,), (23, 7), (23, 7, 3)]), st.sampled_from([1, 100, 10**6]))
def test_a_large_table_is_indexed_like_an_array(data, shape, piece):
    array = np.random.default_rng(0).random(shape, np.float32)
    rows = data.draw(integer_array_indices(shape[:1]))
    keys = [data.draw(basic_indices(shape, allow_newaxis=True)), data.draw(integer_array_indices(shape)), rows, []]
    keys += [array > 0.5, np.arange(23) % 3 == 0, (..., [2, 0, 2]), (slice(None, None, -5), ...), (-1, ...)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lazy, "PIECE_BYTES", piece)
        for key in keys:
            np.testing.assert_array_equal(on_disk(array)[key], array[key], strict=True)


def test_a_large_table_computes_like_an_array(monkeypatch):
    monkeypatch.setattr(lazy, "PIECE_BYTES", 100)
    array = np.random.default_rng(0).random((23, 7), np.float32)
    table = on_disk(array)
    for name in ("sum", "mean", "min", "max", "std"):
        for axis in (None, 0, 1, -1):
            for ours in (getattr(table, name)(axis=axis), getattr(np, name)(table, axis=axis)):
                np.testing.assert_allclose(ours, getattr(array, name)(axis=axis), rtol=1e-5, strict=True)
    np.testing.assert_array_equal(abs(1 - table) > table.T.T, abs(1 - array) > array)
    np.testing.assert_array_equal(list(table), array)
    with pytest.raises(IndexError):
        table[23]
    with pytest.raises(ValueError, match="read-only"):
        table += 1


def test_reducing_a_large_table_reads_it_in_pieces(monkeypatch):
    monkeypatch.setattr(lazy, "PIECE_BYTES", 100)
    table = on_disk(np.ones((50, 5), np.float32))
    monkeypatch.setattr(table, "_gather", lambda rows, columns: np.ones((len(rows), 5)) if len(rows) < 6 else 1 / 0)
    assert np.mean(table, axis=0).tolist() == [1] * 5
    assert np.sum(table) == 250
