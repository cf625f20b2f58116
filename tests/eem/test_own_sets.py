from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from eem.structures import arrays

import aimtraj
from aimtraj.cli import main
from aimtraj.labels import read_labels
from aimtraj.models.eem import EemModel, load_parameters
from aimtraj.models.eem.fitting import fit_eem
from aimtraj.system.elements import SYMBOLS

MOLECULES = ["CCO", "CC(=O)N", "c1ccncc1", "NCC(=O)O", "C[NH3+]", "COC=O", "CC(=O)[O-]", "Oc1ccccc1"]


def labelled(model):
    return [
        SimpleNamespace(numbers=z, positions=xyz, charges=aimtraj.predict(z, xyz, model=model).charges)
        for z, xyz in map(arrays, MOLECULES)
    ]


def test_a_set_loads_from_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(load_parameters("Ouy2009").as_toml().replace("Ouy2009", "Vařeková"), "utf-8-sig", newline="\r\n")
    mine, bundled = (aimtraj.predict(*arrays("CC=O"), model=f"eem:{name}") for name in (path, "Ouy2009"))
    np.testing.assert_array_equal(mine.charges, bundled.charges)
    assert mine.model["name"] == "eem:Vařeková" and mine.model["fingerprint"] == bundled.model["fingerprint"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("not toml", "not an EEM parameter file"),
        ("", "holds 0"),
        ("[a]\ntypes.H = [1, 2]", "kappa"),
        ("[a]\nkappa = nan\ntypes.H = [1, 2]", "kappa"),
        ("[a]\nkappa = 1\ntypes.Xx = [1, 2]", "type 'Xx'"),
        ("[a]\nkappa = 1\ntypes.H = [1, -2]", "B above 0"),
        ("[a]\nkappa = 1\ntypes.H = ['1', '2']", "not an EEM parameter file"),
        ("format_version = 2", "newer"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "set.toml").write_text(text)
    with pytest.raises(aimtraj.AimtrajError, match=message):
        load_parameters(tmp_path / "set.toml")


def test_a_fit_recovers_the_set_that_made_the_charges():
    fitted, unseen = fit_eem(labelled("eem:Bult2004_aim"), by_order=False), arrays("CC(O)C#N")
    found, expected = (aimtraj.predict(*unseen, model=m).charges for m in (EemModel(fitted), "eem:Bult2004_aim"))
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_fit_refuses_what_are_not_charges():
    label = SimpleNamespace(numbers=arrays("CO")[0], positions=arrays("CO")[1], charges=np.full(6, 0.25))
    with pytest.raises(aimtraj.AimtrajError, match="whole number"):
        fit_eem([label])


def test_the_command_fits_xyz_and_overwrites_nothing(tmp_path, capsys):
    lines = []
    for label in labelled("eem:Bult2002_mul"):
        rows = zip(label.numbers, label.positions, label.charges, strict=True)
        lines += [str(len(label.numbers)), "", *(f"{SYMBOLS[z]} {x} {y} {w} {q}" for z, (x, y, w), q in rows)]
    (tmp_path / "data.xyz").write_text("\n".join(lines) + "\n")
    for status in (0, 1):
        with pytest.raises(SystemExit) as stop:
            main(["eem", str(tmp_path / "data.xyz"), "-o", str(tmp_path / "mine.toml")])
        assert stop.value.code == status
    shown = capsys.readouterr()
    assert "error of 0.00" in shown.out and "already exists" in shown.err
    assert load_parameters(tmp_path / "mine.toml").elements == [1, 6, 7, 8]


def test_the_bundled_fit_is_closer_to_qtaim_than_the_published_set():
    labels = read_labels(Path(__file__).parents[2] / "recipes/labels/starter.npz")
    labels = [label for label in labels if set(label.numbers) <= {1, 6, 7, 8, 9}][::12]
    ours, theirs = (
        np.mean(
            [
                np.abs(aimtraj.predict(x.numbers, x.positions, x.total_charge, model=m).charges - x.charges).mean()
                for x in labels
            ]
        )
        for m in ("eem:aimtraj", "eem:Bult2004_aim")
    )
    assert ours < min(theirs, 0.065)
