import pandas as pd
import pytest
from pka.solids import solid
from rdkit import Chem

import aimtraj
from aimtraj.cli import main
from aimtraj.pka.reading import read_molecules

EXPECTED = [("Oc1ccccc1", "phénol"), ("CC(=O)O", "acetic acid")]


def read(path, **options):
    return [(entry.molecule, entry.name) for entry in read_molecules(path, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".csv", "smiles,name\nOc1ccccc1,phénol\nCC(=O)O,acetic acid"),
        (".CSV", 'Name;pKa; SMILES \r\nphénol;9,99;"Oc1ccccc1"\r\n;;\r\nacetic acid;4,76; CC(=O)O \r\n\r\n'),
        (".csv", "sep=;\nMy SMILES;;\n\nID;Compound;Isomeric SMILES\n1;phénol;Oc1ccccc1\n2;acetic acid;CC(=O)O\n"),
        (".csv", 'name,remark,smiles\rphénol,"two\nlines, here",Oc1ccccc1\rname,remark,smiles\racetic acid,,CC(=O)O\r'),
        (".csv", "name,structure\nphénol,Oc1ccccc1\nacetic acid,CC(=O)O\n"),
        (".csv", "phénol,Oc1ccccc1\nacetic acid,CC(=O)O\n"),
        (".txt", "name\tsmiles\nphénol\tOc1ccccc1\nacetic acid\tCC(=O)O\n"),
        (".smi", "# two acids\nOc1ccccc1 phénol\nCC(=O)O  acetic acid\n"),
        (".smi", "SMILES Name\nOc1ccccc1 phénol\nCC(=O)O acetic acid\n"),
        (".smi", "Oc1ccccc1\tphénol\nCC(=O)O\tacetic acid\n"),
    ],
)
def test_tables_as_people_save_them(tmp_path, suffix, text, encoding):
    (path := tmp_path / f"acids{suffix}").write_bytes(text.encode(encoding))
    assert read(path) == EXPECTED


def test_a_dataframe_is_a_table():
    assert read(pd.DataFrame(EXPECTED, columns=["SMILES", "name"])) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "no molecules"),
        ("a.csv", "name,mass\nphenol,94\n", "no column of SMILES"),
        ("a.csv", "reactant smiles,product smiles\nCCO,CC(=O)O\n", "'reactant smiles' and 'product smiles'"),
        ("a.csv", 'smiles,name\nCCO,"open\nCCC,b\nCCN,c\n', "line 2"),
        ("a.xlsx", "PK", "Save it as CSV"),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(aimtraj.AimtrajError, match=message):
        read(tmp_path / name)


def test_a_column_can_be_named(tmp_path):
    (path := tmp_path / "a.csv").write_text("reactant smiles,product smiles\nCCO,CC(=O)O\n")
    assert read(path, column="Product SMILES") == [("CC(=O)O", "")]
    with pytest.raises(aimtraj.AimtrajError, match="no column 'acid'"):
        read(path, column="acid")


def test_a_damaged_record_keeps_its_place_in_an_sdf(tmp_path):
    phenol, acid = (Chem.MolToMolBlock(solid(smiles)) for smiles in ("Oc1ccccc1", "CC(=O)O"))
    text = f"phenol{phenol}$$$$\nbroken\n\n\nnonsense\n$$$$\n{acid}> <pKa>\n4.76\n\n$$$$\n{acid[:300]}"
    (tmp_path / "a.sdf").write_text(text, newline="\r\n")
    table = aimtraj.pka_sites(tmp_path / "a.sdf")
    assert table.name.tolist() == ["phenol", "broken", "", ""] and table.pka.isna().tolist() == [False, True] * 2
    assert table.pka[2] == pytest.approx(aimtraj.predict_pka(solid("CC(=O)O"))[0], abs=0.01)
    assert "MOL block" in table.note[1] and table.smiles[0] == "Oc1ccccc1"


def test_the_command_writes_a_safe_table_once(tmp_path, capsys):
    (tmp_path / "in.csv").write_text("name,smiles\n=1+1,CC(=O)O\nblank,\nbad,C1C\n")
    statuses = []
    for extra in [], ["-o", str(tmp_path / "out.csv")], ["-o", str(tmp_path / "out.csv")], ["missing.csv"]:
        with pytest.raises(SystemExit) as stop:
            main(["pka", str(tmp_path / "in.csv"), "Oc1ccccc1", *extra])
        statuses.append(stop.value.code)
    shown, table = capsys.readouterr(), pd.read_csv(tmp_path / "out.csv")
    assert statuses == [0, 0, 1, 1] and "already exists" in shown.err and "no file missing.csv" in shown.err
    assert table.name[0] == "'=1+1" and table.pka.isna().tolist() == [False, True, True, False]
    assert f"{table.pka[3]:.2f}" in shown.out and "not valid SMILES" in shown.out
