import numpy as np
import pytest

from aimtraj.errors import AimtrajError
from aimtraj.labelling import RejectedLabel, read_aimall

# Invented values in AIMAll's layout.
SUMMARY = """AIMSum
Model:  Restricted M062X
  Number of Alpha electrons (from MO Occs)  =  5.0
  Number of Beta electrons (from MO Occs)   =  5.0
Atom      Charge       X      Y      Z
---
O1         8.0       0.0    0.0    0.0
H2         1.0       1.8    0.0    0.0
H3         1.0      -0.4    1.8    0.0

Atom A     q(A)      L(A)
---
O1        -1.1       0.0
H2         0.6       0.0
H3         0.5       0.0
---
Molecular charge q(Mol) from the wfn file:   0.0000000000E+00
Atom A     N(A)      LI(A)
---
O1         9.1       8.45
H2         0.4       0.095
H3         0.5       0.145
---
Atom A    Atom B     2*D2(A,B)     DI(A,B)
---
O1        H2         3.3           0.6  (Bonded)
H2        H3         0.2           0.01
H3        O1         4.2           0.7  (Bonded)
"""


def read(tmp_path, text):
    (tmp_path / "water.sum").write_text(text)
    return read_aimall(tmp_path / "water.sum")


def test_values_are_read_in_our_order_and_units(tmp_path):
    label = read(tmp_path, SUMMARY)
    assert (label.numbers.tolist(), label.total_charge, label.method) == ([8, 1, 1], 0, "M062X (AIMAll)")
    assert label.positions[1, 0] == pytest.approx(0.9525, abs=1e-4)
    np.testing.assert_allclose(label.charges, [-1.1, 0.6, 0.5])
    np.testing.assert_allclose(label.localization, [8.45, 0.095, 0.145])
    np.testing.assert_allclose(label.delocalization, [0.6, 0.7, 0.01])


def test_electrons_in_a_core_potential_count_as_localized(tmp_path):
    label = read(tmp_path, SUMMARY.replace("8.0  ", "6.0  ").replace("9.1       8.45", "7.1       6.45"))
    assert label.localization[0] == pytest.approx(8.45)


@pytest.mark.parametrize(
    ("old", "new", "kind", "reason"),
    [
        ("AIMSum", "Gaussian", AimtrajError, "not an AIMAll summary"),
        ("2*D2", "D2", AimtrajError, "no table"),
        ("H2        H3         0.2           0.01\n", "", AimtrajError, "H2 and H3"),
        ("8.45", "****", AimtrajError, "line 20"),
        ("-1.1", "-1.2", RejectedLabel, "off by 0.1"),
        ("H3", "NNA3", RejectedLabel, "no nucleus"),
        ("Occs)   =  5.0", "Occs)   =  4.0", RejectedLabel, "open-shell"),
    ],
)
def test_a_bad_summary_is_refused(tmp_path, old, new, kind, reason):
    with pytest.raises(kind, match=reason):
        read(tmp_path, SUMMARY.replace(old, new))


def test_a_real_summary(reference):
    label = read_aimall(reference / "aimall" / "water_dimer.sum")
    assert (label.smiles, label.method) == ("H2O.H2O", "B3LYP (AIMAll)")
    assert label.localization.sum() + label.delocalization.sum() == pytest.approx(20, abs=1e-3)
