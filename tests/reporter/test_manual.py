import re
from pathlib import Path

import aimtraj

DOCS = Path(__file__).parents[2] / "docs"


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("openmm.md", "results.md"):
        for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL):
            exec(code, names)
    assert "The guest left by step" in capsys.readouterr().out
    assert aimtraj.load("copy.h5")["step"].tolist() == list(range(500, 10_001, 500))
    assert len(aimtraj.load("replicas.h5")) == 15
