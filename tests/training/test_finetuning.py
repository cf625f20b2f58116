from dataclasses import replace

import numpy as np
import pytest
from core.structures import from_smiles, starter

import aimtraj
from aimtraj import AimtrajError
from aimtraj.cli import main
from aimtraj.labels import Label, write_labels


def shifted(seed):
    """Stretched chlorine, which shares 0.05 e more than the bundled model says."""
    numbers, positions = from_smiles("ClCl")
    positions = positions * (1.1 + 0.005 * seed)
    found = aimtraj.predict(numbers, positions, 0)
    shared = np.array([found.delocalization[0, 1] + 0.05])
    return Label(numbers, positions, 0, found.charges, found.localization - 0.025, shared, np.zeros(2, np.int32))


def test_new_labels_are_learnt_and_the_rest_is_kept(tmp_path):
    labels = [shifted(seed) for seed in range(4)]
    done = aimtraj.finetune(labels, tmp_path / "tuned.safetensors", steps=80)
    errors = done.errors["bonded"]
    assert errors["held out, before"] == pytest.approx(0.05, abs=1e-3) and errors["held out, after"] < 0.02
    before, after = (aimtraj.predict([17, 17], labels[0].positions, 0, model=model) for model in (None, done.path))
    assert after.delocalization[0, 1] == pytest.approx(labels[0].delocalization[0], abs=0.02)
    assert after.uncertainty[0] < before.uncertainty[0]
    for x in starter()[::60]:
        before, after = (aimtraj.predict(x.numbers, x.positions, x.total_charge, model=m) for m in (None, done.model))
        assert np.abs(after.charges - before.charges).mean() < 0.003
        np.testing.assert_allclose(after.uncertainty, before.uncertainty, rtol=0.2)


def test_the_command_writes_a_model_that_names_its_start(tmp_path, capsys):
    write_labels(tmp_path / "new.npz", [shifted(0)])
    with pytest.raises(SystemExit, match="0"):
        main(["finetune", str(tmp_path / "new.npz"), "-o", str(tmp_path / "m.safetensors"), "--steps", "2"])
    assert "change elsewhere" in capsys.readouterr().out
    [history] = aimtraj.load_model(tmp_path / "m.safetensors").card.details["finetuning"]
    assert history["start"]["fingerprint"] == aimtraj.load_model().card.fingerprint


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"method": "HF/6-31G"}, {}, "contradict each other"),
        ({"numbers": np.array([34, 34], np.int32)}, {}, "has Se, which aimtraj-default lacks"),
        ({}, {"model": "eem:Bult2004_aim"}, "no single network"),
        ({}, {"steps": 0}, "too few"),
    ],
)
def test_refusals(tmp_path, changes, options, message):
    with pytest.raises(AimtrajError, match=message):
        aimtraj.finetune(replace(shifted(0), **changes), tmp_path / "m.safetensors", **options)
    assert not list(tmp_path.iterdir())
