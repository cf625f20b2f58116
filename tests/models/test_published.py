import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from core.structures import from_smiles
from models.foreign import ACTIVATIONS, symmetry_functions, write_nnaimgui, write_schnet4aim
from models.universes import universe_of

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning
from aimtraj.models.symmetry.features import symmetry_functions as our_functions


def only(prediction):
    (found,) = [*prediction.atom_properties.values(), *prediction.pair_properties.values()]
    return found if found.ndim == 1 else found.toarray()[np.triu_indices(found.shape[0], 1)]


@pytest.mark.parametrize(("radial", "angular"), [(1, 1), (1, 2), (1, 3), (2, 4)])
def test_each_type_of_function_follows_its_definition(radial, angular, device, tmp_path):
    expected, structure = write_nnaimgui(tmp_path, radial, angular), from_smiles("OCC#CC=O")
    for name in ("cpu", device):
        found = aimtraj.predict(*structure, model=tmp_path, raw=True, device=name)
        np.testing.assert_allclose(found.charges, expected(*structure), atol=1e-5)
    np.testing.assert_allclose(
        our_functions(*structure, tmp_path), symmetry_functions(*structure, radial, angular), 1e-5, 1e-6
    )
    assert found.series["electron_count_error"] == pytest.approx(-expected(*structure).sum(), abs=1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation(activation, tmp_path):
    expected, structure = write_nnaimgui(tmp_path, activation=activation, prefix="nnli"), from_smiles("CO")
    for device in ("cpu", "torch"):
        found = aimtraj.predict(*structure, model=tmp_path, device=device).localization
        np.testing.assert_allclose(found, expected(*structure), atol=1e-5)


def test_a_feature_outside_its_range_or_a_charge_flags_the_atom(tmp_path):
    write_nnaimgui(tmp_path)
    numbers, positions = from_smiles("CO.[OH-]")
    assert aimtraj.predict(numbers, positions, model=tmp_path).outside_domain.tolist() == [False] * 6 + [True] * 2
    np.savetxt(tmp_path / "nnqC.max", np.full(24, 0.01))
    assert aimtraj.predict(numbers[:6], positions[:6], model=tmp_path).outside_domain.tolist() == [True] + [False] * 5


def test_a_folder_saved_on_windows_reads_the_same(tmp_path):
    expected, structure = write_nnaimgui(tmp_path), from_smiles("CO")
    for path in (path for path in tmp_path.iterdir() if path.suffix != ".h5"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    np.testing.assert_allclose(
        aimtraj.predict(*structure, model=tmp_path, raw=True).charges, expected(*structure), atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("nnqH.h5", None, "no nnqH.h5"),
        ("nnqH.h5", "text", "Keras"),
        ("nnqO.std", "1 2 3", "24 finite numbers"),
        ("input.rad", "3\n5.0\n2\n", "line 1: expected a type"),
        ("input.rad", "1\n5.0\n2\n1 1 2\n0.9 1.5\n", "ends where"),
        ("input.ang", "1\n5.0\n2\n", "takes 24 features"),
        ("input.type", None, "input.type"),
        ("card.toml", "units = 3", "not understood"),
    ],
)
def test_a_broken_folder_is_refused(name, text, message, tmp_path):
    write_nnaimgui(tmp_path)
    (tmp_path / name).unlink() if text is None else (tmp_path / name).write_text(text)
    with pytest.raises(AimtrajError, match=message):
        aimtraj.load_model(tmp_path)


@pytest.mark.parametrize("pair", [False, True])
@pytest.mark.parametrize("gated", [False, True])
def test_each_schnet_head_follows_its_definition(pair, gated, tmp_path):
    expected, structure = write_schnet4aim(tmp_path / "best_model", "energy", pair, gated), from_smiles("OCC=O.O")
    (tmp_path / "card.toml").write_text('elements = ["H", "C", "O"]\nunit = "eV"')
    model = aimtraj.load_model(tmp_path)
    assert {**model.card.atom_units, **model.card.pair_units} == {"energy": "eV"}
    np.testing.assert_allclose(
        only(aimtraj.predict(*structure, model=model, raw=True)), expected(*structure), atol=1e-5
    )


def test_raw_contacts_hold_pairs_at_any_distance(tmp_path):
    write_schnet4aim(tmp_path / "model_di", "di", True, True)
    numbers, positions = from_smiles("CO.O")
    matrix = aimtraj.predict(numbers, positions, model=tmp_path, raw=True).delocalization.toarray()
    groups = {"a": range(6), "b": range(6, 9)}
    analysis = aimtraj.QTAIMAnalysis(
        universe_of(numbers, positions[None]), groups, model=tmp_path, raw=True, contacts_only=True
    )
    assert analysis.run().results.group_delocalization[0, 0] == pytest.approx(matrix[:6, 6:].sum(), abs=1e-4)
    assert abs(matrix[:6, 6:].sum()) > 0.1


def test_a_shared_head_says_that_its_elements_are_assumed(tmp_path):
    write_schnet4aim(tmp_path / "model", "q", False, False)
    with pytest.warns(AimtrajWarning, match="which elements"):
        assert aimtraj.load_model(tmp_path / "model").card.elements == [1, 6, 7, 8]


def test_loading_runs_nothing_from_the_file(tmp_path):
    class Visitor:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save(Visitor(), tmp_path / "model")
    with pytest.raises(AimtrajError, match="mkdir, which is no part"):
        aimtraj.load_model(tmp_path / "model")
    assert not (tmp_path / "made").exists()


def test_wrong_files_and_folders_are_refused(tmp_path):
    with pytest.raises(AimtrajError, match="holds no model"):
        aimtraj.load_model(tmp_path)
    for name in ("model_a", "model_b"):
        write_schnet4aim(tmp_path / name, "q", False, True)
    with pytest.raises(AimtrajError, match="several models of charges"):
        aimtraj.load_model(tmp_path)
    with pytest.raises(AimtrajError, match="give charges"):
        aimtraj.load_model(f"default+{tmp_path / 'model_a'}")
    (tmp_path / "model_b").write_bytes((tmp_path / "model_b").read_bytes()[:3000])
    torch.save({"weight": torch.ones(2)}, tmp_path / "checkpoint")
    for path in (tmp_path, tmp_path / "model_b", tmp_path / "checkpoint"):
        with pytest.raises(AimtrajError, match="cannot be read as a SchNet4AIM model"):
            aimtraj.load_model(path)


def test_inference_needs_no_torch(tmp_path):
    write_schnet4aim(tmp_path / "model_di", "di", True, True)
    code = "import aimtraj, sys; aimtraj.predict([1, 1], [[0, 0, 0], [0, 0, 0.74]], model=sys.argv[1]); "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules", tmp_path], check=True)


def test_schnet4aim_gives_its_own_numbers(reference):
    expected = np.load(reference / "schnet4aim" / "expected.npz")
    keys = [key.split("/") for key in expected if "/model_" in key]
    assert len(keys) == 22
    for system, name in keys:
        (path,) = reference.glob(f"schnet4aim/*/{name}")
        found = aimtraj.predict(expected[f"{system}/numbers"], expected[f"{system}/positions"], model=path, raw=True)
        np.testing.assert_allclose(only(found), expected[f"{system}/{name}"], atol=1e-4, rtol=0)


def test_the_trio_is_mended(reference):
    expected, folder = np.load(reference / "schnet4aim" / "expected.npz"), reference / "schnet4aim" / "electronic"
    numbers, positions = expected["cage300/numbers"], expected["cage300/positions"]
    raw, mended = (aimtraj.predict(numbers, positions, model=folder, raw=raw) for raw in (True, False))
    counted = (
        expected["cage300/model_li_ElementalAIMwise"].sum() + expected["cage300/model_di_ElementalPairAIMwise"].sum()
    )
    assert raw.series["index_count_error"] == pytest.approx(counted - numbers.sum(), abs=1e-3)
    assert mended.series["electron_count_error"] == pytest.approx(-expected["cage300/model_q_AIMwise"].sum(), abs=1e-3)
    assert abs(mended.charges.sum()) < 1e-9 and mended.delocalization.min() == 0
    backwards = aimtraj.predict(numbers[::-1], positions[::-1], model=folder).delocalization.toarray()[::-1, ::-1]
    np.testing.assert_allclose(backwards, mended.delocalization.toarray(), atol=1e-5)
    ours = aimtraj.predict(numbers, positions).delocalization.toarray()
    assert np.abs(backwards - ours)[ours > 0.3].mean() < np.abs(raw.delocalization.toarray() - ours)[ours > 0.3].mean()


def test_nnaimgui_gives_its_own_numbers(reference):
    folder = reference / "nnaimgui"
    expected = np.load(folder / "expected.npz")
    for name in ("NNAIMQ", "LIAIM"):
        found = aimtraj.predict(expected["numbers"], expected["positions"], model=folder / name, raw=True)
        np.testing.assert_allclose(only(found), expected[name], atol=1e-4)
    positions = np.loadtxt(folder / "acsf" / "dimer.xyz", skiprows=2, usecols=(1, 2, 3))
    for kind in ("radial1_angular1", "radial1_angular2", "radial1_angular3", "radial2_angular4"):
        found = np.concatenate(our_functions([8, 1, 1] * 2, positions, folder / "acsf" / kind))
        np.testing.assert_allclose(
            found, np.float64((folder / "acsf" / kind / "expected.txt").read_text().split()), 1e-5, 1e-6
        )


def test_raw_output_needs_no_clear_charge(tmp_path):
    write_nnaimgui(tmp_path)
    numbers, positions = from_smiles("C[CH2]")
    with pytest.warns(AimtrajWarning, match="unclear"):
        raw = aimtraj.predict(numbers, positions, model=tmp_path, raw=True)
    np.testing.assert_array_equal(raw.charges, aimtraj.predict(numbers, positions, 1, model=tmp_path, raw=True).charges)
    with pytest.raises(AimtrajError, match="unclear"):
        aimtraj.predict(numbers, positions, model=tmp_path)
