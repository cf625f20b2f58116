import matplotlib.image
import numpy as np
import pytest

import aimtraj
from aimtraj.cli import main


def demo(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["demo", *arguments])
    return ended.value.code


def test_the_guest_binds_and_leaves(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert demo() == 0
    assert "demo.png" in capsys.readouterr().out
    results = aimtraj.load("aimtraj-demo/demo.h5")
    events = aimtraj.binding_events(results, ("host", "guest"))
    assert (~events["open_start"] & ~events["open_end"] & (events["duration"] > 1)).any()
    assert results.charges[:, -3].mean() == pytest.approx(-1.2, abs=0.12)
    assert np.corrcoef(results.group_delocalization[:, 0], results.com_distance[:, 0])[0, 1] < -0.7
    assert matplotlib.image.imread("aimtraj-demo/demo.png").std() > 0.05


def test_a_second_run_overwrites_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr("aimtraj.demo.run.FRAMES", 50)
    mine = tmp_path / "demo.png"
    mine.write_text("my own")
    assert demo(str(tmp_path), "--quiet") == 0
    assert mine.read_text() == "my own"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo-2.h5", "demo-2.png", "demo.png"]
    assert demo(str(tmp_path), "--overwrite") == 0
    assert mine.read_bytes().startswith(b"\x89PNG")
    assert demo(str(mine)) == 1
