from dataclasses import replace

import numpy as np
import pytest
import torch
from core.structures import WATER, starter
from matplotlib.figure import Figure
from models.foreign import write_nnaimgui, write_schnet4aim
from models.universes import universe_of

import aimtraj
from aimtraj import AimtrajError
from aimtraj.cli import main
from aimtraj.training import Structure, loop, model_errors

SMALL = {"layers": 1, "features": 32, "hidden": [16], "split": "structure", "batch_atoms": 36, "learning_rate": 0.02}


def waters(n=60):
    """Distorted waters. An atom's "size" and a pair's "bond" both depend on more than one distance."""
    found = []
    for positions in WATER + np.random.default_rng(0).normal(0, 0.04, (n, 3, 3)):
        r = np.linalg.norm(positions[:, None] - positions, axis=2)
        sizes = r.sum(axis=1)
        pairs = {"bond": (sizes[:, None] * sizes)[np.triu_indices(3, 1)]}
        found.append(Structure(np.array([8, 1, 1], np.int32), positions, {"size": np.add(sizes, [75, 0, 0])}, pairs))
    return found


@pytest.mark.parametrize("architecture", ["moment", "symmetry", "schnet"])
@pytest.mark.parametrize("name", ["size", "bond"])
def test_each_architecture_learns_each_kind_of_property(architecture, name, tmp_path):
    data, head = waters(), "shared" if name == "size" else "element"
    keys = {"architecture": architecture, "property": name, "head": head}
    keys["steps"] = 200 if architecture == "moment" else 100  # it starts more slowly
    done = aimtraj.train(SMALL | keys, data=data, output=tmp_path / "m.safetensors")
    assert done.curve["validation"].min() < 0.4 * done.curve["validation"][0]
    # The engine's kernels, on the file, give the errors of the network that was trained.
    errors = model_errors([data[k] for k in done.split.test], done.path)
    assert errors.loc[name, "all"]["mae"] == done.model.card.details["errors"]["test"][name]["all"]["mae"]
    assert (
        errors.loc[name, "all"]["mae"] < 0.4 * np.abs(np.std([(s.atoms | s.pairs)[name] for s in data], axis=0)).mean()
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.png", "m.safetensors"]


def test_a_stopped_run_resumes_to_the_same_model(tmp_path, monkeypatch):
    keys = SMALL | {"data": waters(), "property": "size", "architecture": "symmetry", "steps": 30}
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    whole = aimtraj.train(keys, output=tmp_path / "whole.safetensors")
    assert (torch.get_rng_state() == state).all() and torch.get_num_threads() == threads
    save, keys["output"] = loop._save, tmp_path / "m.safetensors"

    def stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_save", stop)
        aimtraj.train(keys)
    with pytest.raises(AimtrajError, match="--resume"):
        aimtraj.train(keys)
    with pytest.raises(AimtrajError, match="another recipe"):
        aimtraj.train(keys, resume=True, learning_rate=0.01)
    assert aimtraj.train(keys, resume=True).model.card.fingerprint == whole.model.card.fingerprint
    with pytest.raises(AimtrajError, match="already exists"):
        aimtraj.train(keys)


def test_noise_stops_a_run_early(tmp_path):
    rng = np.random.default_rng(0)
    data = [replace(s, atoms={"noise": rng.normal(size=3)}, pairs={}) for s in waters()]
    done = aimtraj.train(
        SMALL, data=data, architecture="symmetry", steps=500, patience=2, output=tmp_path / "m.safetensors"
    )
    assert done.curve["step"].max() < 300 and done.curve["validation"].argmin() == len(done.curve) - 3


def test_the_sum_loss_reduces_the_error_of_sums(tmp_path):
    rng, errors = np.random.default_rng(0), []
    # Noise that sums to zero, though its medians do not.
    data = [replace(s, atoms={"x": rng.permutation([-2.0, 1, 1])}, pairs={}) for s in waters()]
    for weight in (0, 3):
        keys = {"data": data, "architecture": "symmetry", "steps": 60, "sum_weight": weight, "overwrite": True}
        model = aimtraj.train(SMALL, output=tmp_path / "m.safetensors", **keys).model
        errors.append(
            np.mean(
                [abs(aimtraj.predict(s.numbers, s.positions, model=model).atom_properties["x"].sum()) for s in data]
            )
        )
    assert errors[1] < 0.5 * errors[0]


@pytest.mark.parametrize("start", ["default", "NNAIMGUI", "SchNet4AIM"])
def test_fine_tuning_starts_from_the_model_and_improves_on_it(start, tmp_path):
    label = next(label for label in starter() if set(label.numbers) == {1, 6, 8} and not label.total_charge)
    data, name = (
        [replace(label, charges=0.9 * label.charges)] * 10,
        "delocalization" if start == "SchNet4AIM" else "charges",
    )
    if start == "NNAIMGUI":
        write_nnaimgui(start := tmp_path / "start")
    elif start == "SchNet4AIM":
        write_schnet4aim(start := tmp_path / "start", "di", True, True)
    keys = {"data": data, "start": start, "split": "structure", "batch_atoms": 1, "output": tmp_path / "m.safetensors"}
    before = model_errors(data[0], start, raw=True).loc[name, "all"]["mae"]
    still = aimtraj.train(keys, steps=1, learning_rate=1e-9)
    assert model_errors(data[0], still.model, raw=True).loc[name, "all"]["mae"] == pytest.approx(before, abs=1e-5)
    tuned = aimtraj.train(keys, steps=20, learning_rate=1e-3, overwrite=True)
    assert model_errors(data[0], tuned.model, raw=True).loc[name, "all"]["mae"] < 0.97 * before
    assert tuned.model.card.details["training"]["start"]["fingerprint"] == aimtraj.load_model(start).card.fingerprint


def test_labels_train_q_and_both_indices_by_default(tmp_path):
    data = [label for label in starter() if set(label.numbers) <= {1, 6, 8}][:20]
    done = aimtraj.train(data=data, steps=3, output=tmp_path / "m.safetensors")
    found = aimtraj.predict([8, 1, 1], WATER, model=done.path)
    np.testing.assert_allclose(
        found.numbers - found.charges, found.localization + found.delocalization.sum(0) / 2, atol=1e-5
    )
    assert set(done.model.card.details["statistics"]) >= {"H", "C"} and np.isfinite(found.uncertainty).all()


def test_the_command_trains_a_property_that_is_analysed_and_plotted(tmp_path, capsys):
    with (tmp_path / "data.xyz").open("w") as file:
        for s in waters(20):
            rows = zip("OHH", *s.positions.T, s.atoms["size"], strict=True)
            print(3, "", *(" ".join(map(str, row)) for row in rows), sep="\n", file=file)
    (tmp_path / "recipe.toml").write_text(
        "data = 'data.xyz'\noutput = 'm.safetensors'\nproperty = 'size'\nunit = 'Å'", "utf-8"
    )
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(tmp_path / "recipe.toml"), "-a", "schnet", "--steps", "3", "--set", "hidden=[8]"])
    assert "16 training, 2 validation, 2 test" in capsys.readouterr().out
    universe = universe_of(np.array([8, 1, 1]), [s.positions for s in waters(5)])
    results = aimtraj.QTAIMAnalysis(universe, {"all": "all"}, model=tmp_path / "m.safetensors").run().results
    assert results.charges is None and results["size"][:, 0].min() > 76
    ax = aimtraj.plot.trace(results, "size", groups="all", ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), results["size"].sum(axis=1), rtol=1e-6)
    assert "Å" in ax.get_ylabel()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "Name one with `property`"),
        ({"property": "spin"}, "has no spin"),
        ({"property": "size", "features": 40}, "multiple of 32"),
        ({"property": "size", "start": "default"}, "is a model of qtaim"),
        ({"property": "size", "device": "tpu"}, "no device"),
        ({"property": "size", "output": "m.pt"}, "safetensors"),
        ({"property": "size", "data": waters(2)}, "too few"),
    ],
)
def test_what_cannot_be_trained_is_refused(keys, message, tmp_path):
    with pytest.raises(AimtrajError, match=message):
        aimtraj.train({"data": waters(10), "output": tmp_path / "m.safetensors", "split": "structure"} | keys)
    assert not list(tmp_path.iterdir())
