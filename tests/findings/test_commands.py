import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from findings.synthetic import pattern, waters

import aimtraj
from aimtraj.cli import main

DATA = Path(__file__).parent.parent / "data"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command beside one.h5 (one contact) and two.h5, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    aimtraj.save(waters(pattern("##..#.-.##")), "one.h5")
    aimtraj.save(waters(np.column_stack([pattern("#...."), pattern(".###.")]), names=("a,b", "c", "d")), "two.h5")

    def cli(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        printed = capsys.readouterr()
        assert stop.value.code == status, printed
        return printed.out + printed.err

    return cli


def test_events(cli):
    assert "Occupancy            0.5 (" in cli("events one.h5 -o events.csv --plot events.svg")
    assert pd.read_csv("events.csv").duration.tolist() == [2, 1, 1]
    assert 'id="events"' in Path("events.svg").read_text()
    assert "2 (2 open)" in cli("events one.h5 --max-gap 2")
    assert "6 (4 open)" in cli("events one.h5 one.h5")
    assert "No binding events" in cli("events one.h5 --on 0.5")


def test_events_of_several_contacts(cli):
    assert "Give --contact A,B" in cli("events two.h5 -o all.csv")
    assert pd.read_csv("all.csv").second_group.tolist() == ["c", "d"]
    assert "Occupancy            0.6" in cli("events two.h5 --contact d,a,b")
    assert "Occupancy            0.4" in cli("events two.h5 --contact a,b")
    cli("events two.h5 --sites a,b -o sites.csv")
    assert pd.read_csv("sites.csv")[["site", "start"]].values.tolist() == [["c", 0], ["d", 1]]
    assert "both" in cli("events two.h5 -c d --extrema")


def test_explain(cli):
    assert "Mean δ(guest, host) = 0.1000" in cli("explain one.h5 -c guest,host --event 1 -o pairs.csv")
    assert pd.read_csv("pairs.csv").second.tolist() == [11, 10]
    assert "Mean δ(a,b, d) = 0.0600" in cli("explain two.h5 --by element")


def test_export_and_report(cli):
    assert "It holds the atoms" in cli("export one.h5")
    assert len(pd.read_csv("one.csv")) == 60
    cli("export two.h5 -o d.pdb --contact d --frame 1")
    assert Path("d.pdb").read_text().count("1.00 0.100") == 1
    cli("report one.h5")
    assert "<h1>one.h5</h1>" in Path("one.html").read_text(encoding="utf-8")


def test_report_of_one_structure(cli):
    shutil.copy(DATA / "elements" / "tip4p.gro", ".")
    cli("report tip4p.gro")
    html = Path("tip4p.html").read_text(encoding="utf-8")
    assert "Charge before equilibration" in html
    assert '"indices":[0,1,2,4,5,6]' in html


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("events missing.h5", "Cannot open missing.h5"),
        ("report missing.xyz", "missing.xyz"),
        ("events one.h5 -c host,ghost", "no contact"),
        ("events two.h5 --extrema", "Give --contact as one of"),
        ("explain one.h5 --event 3", "this contact has 3"),
        ("report one.h5 -o one.h5 --overwrite", "End its name in .html"),
        ("report one.h5 --model other", "are for a structure"),
        ("events one.h5 --plot mine.png", "already exists"),
    ],
)
def test_refusals(cli, command, message):
    Path("mine.png").write_text("mine")
    assert message in cli(command, status=1)
    assert Path("mine.png").read_text() == "mine" and len(aimtraj.load("one.h5")) == 10
