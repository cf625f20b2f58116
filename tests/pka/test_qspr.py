import numpy as np
import pandas as pd
import pytest
from pka.solids import ionized, solid
from rdkit import Chem
from scipy import stats

import aimtraj
from aimtraj.cli import main
from aimtraj.pka import compare_qspr, fit_qspr
from aimtraj.pka.measured import read_measurements

RNG = np.random.default_rng(0)
CHARGES = RNG.normal(0, 0.05, (40, 3))
PKA = 8 + CHARGES @ [-30, 10, 5] + RNG.normal(0, 0.3, 40)


def test_the_statistics_are_the_textbook_ones():
    line, found = stats.linregress(CHARGES[:, 0], PKA), fit_qspr(CHARGES[:, :1], PKA).statistics
    errors = line.intercept + line.slope * CHARGES[:, 0] - PKA
    expected = (
        line.rvalue**2,
        np.std(errors),
        np.abs(errors).mean(),
        np.std(errors, ddof=2),
        (line.slope / line.stderr) ** 2,
    )
    np.testing.assert_allclose([found[name] for name in ("R2", "RMSE", "MAE", "s", "F")], expected)


def test_cooks_distance_is_how_far_the_fit_moves_without_a_molecule():
    fit = fit_qspr(CHARGES, PKA + 5 * (np.arange(40) == 7))
    refits = (fit_qspr(np.delete(CHARGES, k, 0), np.delete(fit.pka, k)) for k in range(40))
    moved = np.array([np.sum((refit.predict(CHARGES) - fit.predict(CHARGES)) ** 2) for refit in refits])
    np.testing.assert_allclose(fit.cooks_distances, moved / 4 / fit.statistics["s"] ** 2)
    kept = fit.without_outliers().pka
    assert len(kept) == 36 and fit.pka[7] not in kept


def test_cross_validation_leaves_out_every_fifth_in_order_of_pka():
    left_out = np.argsort(PKA)[2::5]
    expected = fit_qspr(np.delete(CHARGES, left_out, 0), np.delete(PKA, left_out)).predict(CHARGES[left_out])
    np.testing.assert_allclose(fit_qspr(CHARGES, PKA).cross_validated()[left_out], expected)


def test_a_fit_needs_enough_finite_values():
    for charges, pka in (CHARGES[:5], PKA[:5]), (CHARGES, PKA[1:]), (CHARGES * np.nan, PKA), (CHARGES, 0 * PKA):
        with pytest.raises(aimtraj.AimtrajError):
            fit_qspr(charges, pka)


def test_measurements_are_merged_and_matched_to_their_site(tmp_path):
    rows = [
        "CC(=O)O;;4,7",
        "[O-]C(C)=O;;4,8",
        "Oc1ccc(O)c(C)c1;Oc1ccc([O-])c(C)c1;10",
        "Oc1ccc(O)c(C)c1;;10",
        "CCO;;16",
        "OC=O;;>3",
    ]
    (tmp_path / "a.csv").write_text("\n".join(["smiles;base_smiles;pKa (exp)", *rows]))
    (acid, phenol), skipped = read_measurements(tmp_path / "a.csv")
    assert acid.pka == pytest.approx(4.75) and phenol.parent.origins[phenol.site.oxygens[0]] == 5
    assert [text[text.index("line") :][:length] for text, length in zip(skipped, (32, 27, 12), strict=True)] == [
        "line 5: The molecule has several",
        "line 6: The molecule has no",
        "line 7: '>3'",
    ]


def test_descriptors_are_the_charges_of_the_acid_and_of_that_geometry_less_the_proton(tmp_path):
    groups = ["C", "CC", "CO", "CN", "CF", "CCl", "C=O", "CC#N", "CCO", "CCF", "CCC", "C=C", "CCN"]
    with Chem.SDWriter(tmp_path / "acids.sdf") as writer:
        for k, group in enumerate(groups):
            mol = solid(f"OC(=O){group}")
            mol.SetProp("pKa", str(3 + 0.1 * k))
            writer.write(mol)
    results = compare_qspr(tmp_path / "acids.sdf", ["eem:Bult2004_aim", None]).results
    fits = {result.charges: result.fit for result in results if result[1:3] == ("all", "7d")}
    assert {name: len(fit.pka) for name, fit in fits.items()} == {"eem:Bult2004_aim": 12, "default": 13}
    for model, fit in zip(["eem:Bult2004_aim", None], fits.values(), strict=True):
        acid, anion = (
            aimtraj.predict([a.GetSymbol() for a in mol.GetAtoms()], mol.GetConformer().GetPositions(), model=model)
            for mol in (solid("OC(=O)C"), ionized(solid("OC(=O)C")))
        )
        np.testing.assert_allclose(fit.charges[0], [*acid.charges[[4, 0, 2, 1]], *anion.charges[[0, 2, 1]]], atol=1e-3)


def test_the_command_fits_the_users_own_charges(tmp_path, capsys):
    pd.DataFrame(np.column_stack([CHARGES, PKA]), columns=["q_H", "q_O", "q_C1", "pKa"]).to_csv(tmp_path / "own.csv")
    with pytest.raises(SystemExit) as stop:
        main(["qspr", str(tmp_path / "own.csv"), "-o", str(tmp_path / "fits.csv"), "--plots", str(tmp_path / "a.png")])
    (row,), fit = pd.read_csv(tmp_path / "fits.csv").itertuples(), fit_qspr(CHARGES, PKA)
    assert stop.value.code == 0 and (row.charges, row.model, row.n) == ("table", "3d", 40)
    assert row.q_H == pytest.approx(fit.coefficients[0]) and f"{fit.statistics['R2']:.3f}" in capsys.readouterr().out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
