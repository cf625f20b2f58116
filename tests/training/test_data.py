import json

import numpy as np
import pytest
from core.structures import from_smiles

from aimtraj import AimtrajError, AimtrajWarning
from aimtraj.training import Structure, read_structures
from aimtraj.training.recipe import make_recipe
from aimtraj.training.splits import bond_graph, draw_split, read_split

XYZ = "3\nwater\nO 0 0 0 -1.2\nH 0.96 0 0 0.6\nH -0.24 0.93 0 0.6\n2\ncharge=-1\nO 0 0 0 -1.4\nH 0.96 0 0 4.0D-1\n"
WATER = {"ele": [["O", "H", "H"]], "pos": [[[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]]]}


@pytest.mark.parametrize(
    "text", [XYZ, "\ufeff" + XYZ.replace("\n", "\r\n"), XYZ.replace(" ", "\t").replace("\n2", "\n\n2").strip()]
)
def test_xyz_with_a_fifth_column(text, tmp_path):
    (tmp_path / "data.xyz").write_bytes(text.encode())
    water, hydroxide = read_structures(tmp_path / "data.xyz", "charges")
    assert (water.numbers.tolist(), water.charge, hydroxide.charge) == ([8, 1, 1], None, -1)
    assert hydroxide.atoms["charges"].tolist() == [-1.4, 0.4]


def test_extended_xyz_names_its_columns_and_box(tmp_path):
    comment = 'Lattice="9 0 0 0 9 0 0 0 9" Properties=species:S:1:pos:R:3:forces:R:3:volume:R:1'
    (tmp_path / "data.xyz").write_text(f"1\n{comment}\nAr 0 0 0 1 2 3 30.5\n")
    (argon,) = read_structures(tmp_path / "data.xyz")
    assert list(argon.atoms) == ["volume"] and argon.atoms["volume"][0] == 30.5 and argon.box[1, 1] == 9


def test_json_pairs_are_put_in_order_and_may_be_missing(tmp_path):
    table = WATER | {
        "q": [[-1.2, 0.6, 0.6]],
        "energy": [-76.4],
        "bond": [[0.01, 0.6]],
        "pari": [[3, 1]],
        "parj": [[2, 2]],
    }
    (tmp_path / "data.json").write_text(json.dumps(table))
    (water,) = read_structures(tmp_path / "data.json")
    assert list(water.atoms) == ["charges"]
    np.testing.assert_array_equal(water.pairs["bond"], [0.6, np.nan, 0.01])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XYZ.replace(" 0.6\n2", "\n2"), "structure 0.*no column 5"),
        (XYZ[: XYZ.rindex("H")], "structure 1.*1 of 2 atoms"),
        (XYZ.replace("O 0 0 0 -1.2", "Qq 0 0 0 1"), "no element"),
        ("", "no structures"),
        ('{"ele": [', "cannot be read"),
        (json.dumps(WATER | {"x": [[1, 2]]}), "structure 0.*2 values"),
    ],
)
def test_broken_data_are_refused(text, message, tmp_path):
    (tmp_path / "data").write_text(text)
    with pytest.raises(AimtrajError, match=message):
        read_structures(tmp_path / "data")


def test_a_bond_graph_names_a_molecule_whatever_its_order():
    def name(smiles, step=1):
        numbers, positions = (array[::step] for array in from_smiles(smiles))
        return bond_graph(numbers, Structure(numbers, positions).chemistry().first.bonds)

    assert name("CCO") == name("OCC", -1) != name("COC")


def test_splits_keep_a_molecule_on_one_side_and_follow_the_seed():
    systems = np.random.default_rng(0).integers(0, 60, 400).astype(str)
    split = draw_split(systems, 0.1, 0.2, 3, True)
    assert sorted(np.concatenate(split)) == list(range(400))
    assert sum(len(set(systems[rows])) for rows in split) == len(set(systems))
    assert abs(len(split.validation) - 40) < 8 and abs(len(split.test) - 80) < 8
    assert [draw_split(systems, 0.1, 0.2, seed, True).test.tolist() == split.test.tolist() for seed in (3, 4)] == [
        True,
        False,
    ]
    with pytest.warns(AimtrajWarning, match="split by structure"):
        assert len(draw_split(["water"] * 50, 0.1, 0.1, 0, True).test) == 5


def test_a_split_that_leaks_is_refused(tmp_path):
    np.savez(tmp_path / "split.npz", train_idx=[0, 1], val_idx=[2], test_idx=[1])
    with pytest.raises(AimtrajError, match="listed once"):
        read_split(tmp_path / "split.npz", 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stepz = 3", "Did you mean 'steps'"),
        ("steps = 2.5", "whole number"),
        ("architecture = 'mace'", "one of moment"),
        ("hidden = [0]", "widths"),
        ("start = 'default'\nlayers = 2", "keeps the shape"),
        ("steps = ", "Cannot read the recipe"),
    ],
)
def test_a_bad_recipe_is_refused(line, message, tmp_path):
    (tmp_path / "recipe.toml").write_text(f"data = 'a.xyz'\noutput = 'a.safetensors'\n{line}\n")
    with pytest.raises(AimtrajError, match=message):
        make_recipe(tmp_path / "recipe.toml", {})
