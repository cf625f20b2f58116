"""What every kind of model must do. To add a kind, add it to `KINDS` and `model`."""

import pickle

import numpy as np
import pytest
from core.structures import from_smiles, starter, water_box
from models.foreign import write_nnaimgui, write_schnet4aim
from models.universes import universe_of
from reporter.simulations import dimer, positions_of
from scipy.spatial.transform import Rotation

import aimtraj

TRAINED = ("moment localization", "moment delocalization", "schnet delocalization", "symmetry charges")
KINDS = ("default", "eem:Bult2004_aim", "NNAIMGUI", "SchNet4AIM", "combined", *TRAINED)
TOLERANCE = 1e-4


@pytest.fixture(scope="module", params=KINDS)
def model(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("model")
    if kind == "NNAIMGUI":
        write_nnaimgui(folder)
    elif kind == "SchNet4AIM":
        for name in ("q", "li", "di"):
            write_schnet4aim(folder / f"model_{name}", name, pair=name == "di", gated=True)
    elif kind == "combined":
        write_nnaimgui(folder, 2, 3, prefix="nnvolume")
        return aimtraj.load_model(["default", folder])
    elif kind in TRAINED:
        architecture, name = kind.split()
        data = [label for label in starter() if set(label.numbers) <= {1, 6, 8}][:30]
        shape = {"architecture": architecture, "layers": 3 if architecture == "moment" else 2, "cutoff": 3.5}
        return aimtraj.train(data=data, property=name, steps=4, output=folder / "m.safetensors", **shape).model
    return aimtraj.load_model(folder if kind in ("NNAIMGUI", "SchNet4AIM") else kind)


def values(prediction, rows=slice(None)):
    pairs = {name: matrix.toarray()[rows][:, rows] for name, matrix in prediction.pair_properties.items()}
    return {name: column[rows] for name, column in prediction.atom_properties.items()} | pairs


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in found:
        np.testing.assert_allclose(found[name], expected[name], atol=TOLERANCE, rtol=0, err_msg=name)


def test_it_gives_what_its_card_says(model):
    found = aimtraj.predict(*from_smiles("CC(=O)O"), model=model)
    assert (list(found.atom_properties), list(found.pair_properties)) == (
        list(model.card.atom_units),
        list(model.card.pair_units),
    )
    assert model.card.fingerprint == found.model["fingerprint"] != ""
    assert all(np.isfinite(x).all() and np.ptp(x) > 1e-3 for x in values(found).values())


def test_placement_and_order_change_nothing(model):
    numbers, positions = from_smiles("OCC=O")
    order, turn = np.random.default_rng(0).permutation(len(numbers)), -Rotation.random(rng=1).as_matrix()
    moved = aimtraj.predict(numbers[order], positions[order] @ turn + 300, model=model)
    assert_same(values(moved), values(aimtraj.predict(numbers, positions, model=model), order))


def test_images_and_supercells_change_nothing(model):
    numbers, positions, box = water_box((2, 1, 2), shear=0.2)
    cell = aimtraj.predict(numbers, positions, box=box, model=model)
    shifts = np.random.default_rng(0).integers(-2, 3, positions.shape) @ box
    assert_same(values(aimtraj.predict(numbers, positions + shifts, box=box, model=model)), values(cell))
    both = np.vstack([positions, positions + box[1]])
    double = aimtraj.predict(np.tile(numbers, 2), both, box=box * [[1], [2], [1]], model=model)
    folded = {name: x.toarray()[:12].reshape(12, 2, 12).sum(1) for name, x in double.pair_properties.items()}
    assert_same(values(double, slice(12)) | folded, values(cell))


def test_a_distant_ion_keeps_its_charge_and_shares_nothing(model):
    numbers, positions = from_smiles("CC(=O)[O-].O")
    found = aimtraj.predict(numbers, positions, model=model)
    assert_same(values(found, slice(7)), values(aimtraj.predict(numbers[:7], positions[:7], model=model)))
    if found.charges is not None:
        np.testing.assert_allclose([found.charges[:7].sum(), found.charges[7:].sum()], [-1, 0], atol=TOLERANCE)
    for name, matrix in found.pair_properties.items():
        assert (matrix != matrix.T).nnz == 0 and not matrix[:7, 7:].toarray().any()
        assert name != "delocalization" or matrix.min() >= 0


def test_torch_and_a_pickled_copy_agree(model, device):
    for structure in (water_box((2, 2, 1)), (*from_smiles("CC(=O)OC"), None)):
        numbers, positions, box = structure
        expected = values(aimtraj.predict(numbers, positions, box=box, model=model))
        assert_same(values(aimtraj.predict(numbers, positions, box=box, model=model, device=device)), expected)
    assert_same(values(aimtraj.predict(numbers, positions, model=pickle.loads(pickle.dumps(model)))), expected)


def test_a_few_reported_atoms_get_the_same_values_and_are_stored(model, tmp_path):
    numbers, positions, box = water_box((14, 2, 2))
    frames = np.float32(positions + np.random.default_rng(0).normal(0, 0.02, (3, *positions.shape)))
    universe, groups = universe_of(numbers, frames, box), {"a": [0, 1], "b": [3, 4, 5]}
    aimtraj.QTAIMAnalysis(universe.atoms[[0, 4]], groups, output=tmp_path / "run.h5", model=model).run()
    stored = aimtraj.load(tmp_path / "run.h5")
    whole = values(aimtraj.predict(numbers, frames[2], box=box, model=model))
    for name in model.card.atom_units:
        np.testing.assert_allclose(stored[name][2], whole[name][[0, 4]], atol=TOLERANCE)
        np.testing.assert_allclose(stored.tables[f"group/{name}"][2, 0], whole[name][:2].sum(), atol=TOLERANCE)
    for name in model.card.pair_units:
        np.testing.assert_allclose(stored.contact_table(name)[2], whole[name][:2, 3:6].sum(), atol=TOLERANCE)


def test_the_reporter_gives_the_same_values(model, tmp_path):
    reporter = aimtraj.QTAIMReporter(tmp_path / "live.h5", 2, groups={"a": [0, 1, 2], "b": [3, 4, 5]}, model=model)
    simulation = dimer(reporter)
    simulation.step(2)
    reporter.close()
    stored = aimtraj.load(tmp_path / "live.h5")
    expected = values(aimtraj.predict([8, 1, 1] * 2, positions_of(simulation), model=model))
    found = {name: stored[name][0] for name in model.card.atom_units}
    for name in model.card.pair_units:
        found[name], expected[name] = stored.contact_table(name)[0], expected[name][:3, 3:].sum()
    assert_same(found, expected)


def test_an_unknown_element_is_refused_only_within_range(model):
    numbers, positions = from_smiles("O")
    numbers, positions = np.append(numbers, 54), np.vstack([positions, [60, 0, 0]])
    with pytest.raises(aimtraj.AimtrajError, match="Xe"):
        aimtraj.predict(numbers, positions, charge=0, model=model)
    universe = universe_of(numbers, positions[None])
    assert len(aimtraj.QTAIMAnalysis(universe.atoms[:3], model=model, charge=0).run().results) == 1
