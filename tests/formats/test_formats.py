"""A file of each format version that was ever released. Add one for each new version, and never rewrite one."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from core.structures import WATER
from store.made_up import assert_holds, block, header

import aimtraj
from aimtraj import labels, store
from aimtraj.models import file

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", range(1, store.FORMAT_VERSION + 1))
def test_a_result_opens_whole(version):
    results = aimtraj.load(HERE / f"result_v{version}.h5")
    assert_holds(results, 5)
    assert (results.groups, results.contacts) == (["host", "guest"], [("host", "guest")])
    assert results.header.groups["guest"].tolist() == [3, 4, 5]
    assert results.header.atoms.names.tolist() == ["O", "H", "H"] * 2
    assert results.header.atom_units == {"charges": "e", "spin/Å": "1/Å"}
    assert results.header.model == {"name": "made-up", "fingerprint": "0123", "raw": False}
    assert results.header.provenance == {"command": "aimtraj run dimer.xyz"}
    assert results.group_delocalization[:, 0].tolist() == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("version", range(1, store.FORMAT_VERSION + 1))
def test_a_result_can_be_continued(version, tmp_path):
    path = shutil.copyfile(HERE / f"result_v{version}.h5", tmp_path / "run.h5")
    with store.Writer(path, header(), block(0, 0), "resume") as writer:
        writer.append(block(5, 9))
    assert_holds(aimtraj.load(path), 9)


def test_a_result_whose_writer_was_killed_within_a_commit_opens():
    assert_holds(aimtraj.load(HERE / "result_v1_killed.h5"), 6)


@pytest.mark.parametrize("version", range(1, labels.FORMAT_VERSION + 1))
def test_labels_open_whole(version):
    neutral, ion = labels.read_labels(HERE / f"labels_v{version}.npz")
    assert (neutral.smiles, neutral.category, neutral.method) == ("FCF", "hetero", "M06-2X/def2-TZVP")
    assert (ion.total_charge, ion.numbers.tolist()) == (-1, [8, 6, 8, 1, 8, 1, 1])
    assert ion.molecule.tolist() == [0, 0, 0, 0, 1, 1, 1]
    np.testing.assert_allclose(neutral.positions[0], [-1.2180221, 0.7830326, 0.1484527], atol=1e-6)
    last = [ion.charges[-1], ion.localization[-1], ion.delocalization[-1]]
    np.testing.assert_allclose(last, [0.6148122, 0.0615662, 0.0072261], atol=1e-6)


@pytest.mark.parametrize("version", range(1, file.FORMAT_VERSION + 1))
@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("qtaim", "localization", 8.33790),
        ("moment", "localization", 8.39409),
        ("schnet", "delocalization", 0.66976),
        ("symmetry", "charges", -0.91894),
    ],
)
def test_a_model_gives_the_values_that_it_gave_when_it_was_written(version, kind, name, value):
    p = aimtraj.predict([8, 1, 1], WATER, model=HERE / f"model_v{version}_{kind}.safetensors")
    values = getattr(p, name)
    assert (values[0, 1] if values.ndim == 2 else values[0]) == pytest.approx(value, abs=5e-5)
