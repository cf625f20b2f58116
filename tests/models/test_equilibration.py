import numpy as np
import pytest
from core.structures import from_smiles, starter
from hypothesis import given
from hypothesis import strategies as st
from models.foreign import write_nnaimgui
from models.universes import universe_of

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning
from aimtraj.equilibration import SCHEMES, Iterative, equilibrate

STATISTICS = {"H": {"mean": -0.001, "sd": 0.01, "range": 0.8}, "O": {"mean": 0.004, "sd": 0.03, "range": 1.0}}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    write_nnaimgui(folder := tmp_path_factory.mktemp("nnaimgui"))
    return aimtraj.load_model(folder)


@pytest.mark.parametrize("scheme", range(1, 14))
@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4), st.integers(-3, 3))
def test_every_scheme_reaches_the_total_and_repeats(scheme, charges, total):
    found = equilibrate(["O", "H", "H", "Cl"], charges, total, scheme, STATISTICS)
    assert found.sum() == pytest.approx(total, abs=1e-9)
    assert (equilibrate([8, 1, 1, 17], [charges] * 2, total, SCHEMES[scheme], STATISTICS) == found).all()


def test_weights_worked_by_hand():
    charges = [-1.0, 0.6, 0.7]  # 0.3 too much
    for scheme, shares in {1: [1, 0.6, 0.7], 3: [9, 0.24, 0.21], 6: [3, 0.6, 0.7], 9: [36, 0.3, 0.2625]}.items():
        expected = charges - 0.3 * np.array(shares) / sum(shares)
        np.testing.assert_allclose(equilibrate([8, 1, 1], charges, 0, scheme, STATISTICS), expected)


def test_iterative_schemes_follow_their_seed():
    def run(**options):
        return equilibrate([8, 1, 1], [-1.0, 0.6, 0.6], 0, Iterative(**options), STATISTICS)

    assert abs(run(seed=1) - run(seed=2)).max() > 1e-4
    assert run(per="element")[1] == run(per="element")[2] and run()[1] != run()[2]
    with pytest.raises(AimtrajError, match="not valid"):
        Iterative(rounds=0)


def test_scope_decides_what_sums_to_its_charge(model):
    structure = from_smiles("CC(=O)[O-].O")
    system, molecule, default = (
        aimtraj.predict(*structure, model=model, **options).charges
        for options in ({"equilibration": 6}, {"equilibration": "sigma", "scope": "molecule"}, {})
    )
    assert system.sum() == pytest.approx(-1) and abs(system[7:].sum()) > 1e-3
    assert (molecule == default).all() and molecule[:7].sum() == pytest.approx(-1)
    assert aimtraj.predict(*from_smiles("CO"), charge=0, model=model, equilibration=0).charges.sum() != pytest.approx(
        0, abs=0.01
    )


@pytest.mark.parametrize(
    "weights",
    [lambda charges, elements: elements == "O", lambda numbers, q: numbers == 8, lambda a, b: [s == "O" for s in b]],
)
def test_a_weight_function(model, weights):
    raw = aimtraj.predict(*from_smiles("CO"), model=model, raw=True).charges
    found = aimtraj.predict(*from_smiles("CO"), model=model, equilibration=weights).charges
    np.testing.assert_allclose(found - raw, [0, -raw.sum(), 0, 0, 0, 0], atol=1e-9)


def test_a_model_without_statistics_says_so():
    with pytest.warns(AimtrajWarning, match="all count alike"):
        assert equilibrate([8, 1], [-1.0, 0.5], -1, 6).tolist() == equilibrate([8, 1], [-1.0, 0.5], -1, 1).tolist()


@pytest.mark.parametrize("options", [{}, {"equilibration": 3}, {"equilibration": 12, "scope": "molecule"}])
def test_one_reported_atom_gets_the_same_charge_when_a_proton_moves(model, options):
    before = np.array(
        [[0, 0, 0], [-0.3, 0.9, 0], [0.97, 0, 0], [2.7, 0, 0], [3.0, 0.9, 0], [3.0, -0.4, 0.8]], np.float32
    )
    after, numbers = before.copy(), np.array([8, 1, 1, 8, 1, 1])
    after[2, 0] = 1.72
    universe = universe_of(numbers, [before, after])
    one, every = (
        aimtraj.QTAIMAnalysis(atoms, model=model, **options).run().results
        for atoms in (universe.atoms[[3]], universe.atoms)
    )
    np.testing.assert_allclose(one.charges[:, 0], every.charges[:, 3], atol=1e-5)
    np.testing.assert_allclose(every.charges.sum(axis=1), 0, atol=1e-5)


def test_every_option_that_changes_values_is_recorded(model):
    def power(n):
        return lambda charges, elements: abs(charges) ** n

    options = [{}, {"raw": True}, {"scope": "system"}]
    options += [{"equilibration": x} for x in (0, 1, 12, 13, Iterative(seed=1), power(1), power(2), lambda q: q * q)]
    described = [aimtraj.predict(*from_smiles("O"), model=model, **own).model for own in options]
    assert len(set(map(repr, described))) == len(options)
    assert aimtraj.predict(*from_smiles("O"), model=model, equilibration=power(2)).model == described[-2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"equilibration": 14}, "no equilibration scheme"),
        ({"equilibration": True}, "no equilibration scheme"),
        ({"equilibration": 1, "scope": "residue"}, "no scope"),
        ({"equilibration": 1, "raw": True}, "untouched"),
        ({"equilibration": lambda q: [1, 2]}, "one number for each"),
        ({"equilibration": lambda q: q * np.nan}, "finite weights"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(AimtrajError, match=message):
        aimtraj.predict(*from_smiles("O"), model=model, **options)


def test_schemes_are_compared_on_labels(model):
    labels = [label for label in starter() if set(label.numbers) <= {1, 6, 8}][:3]
    table = aimtraj.compare_equilibration(labels, model)
    assert tuple(table.index) == SCHEMES and table["sum_error"].iloc[1:].max() < 1e-9 < table["sum_error"].iloc[0]
    found = [
        aimtraj.predict(x.numbers, x.positions, x.total_charge, model=model, equilibration=4).charges - x.charges
        for x in labels
    ]
    assert table.loc["sanderson", "mae"] == pytest.approx(np.abs(np.concatenate(found)).mean())


@pytest.mark.parametrize("name", ["dipolar", "diels-alder-acetylene", "tautomer-monomer-water"])
def test_the_authors_results_are_reproduced(reference, name):
    path = np.load(reference / "nnaimgui" / "reactions" / f"{name}.npz")
    universe = universe_of(path["numbers"], path["positions"])
    for scheme, expected in enumerate(path["nnaimq"]):
        analysis = aimtraj.QTAIMAnalysis(
            universe, model=reference / "nnaimgui" / "NNAIMQ", equilibration=scheme, charge=0
        )
        np.testing.assert_allclose(analysis.run().results.charges, expected, atol=2e-4)
