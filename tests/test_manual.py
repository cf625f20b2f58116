import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

import aimtraj
from aimtraj.cli import COMMANDS, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "recipes/README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:::MDAnalysis")
def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", read(ROOT / "docs/tutorial.md")):
        if language == "python":
            exec(code, names)
        else:
            with pytest.raises(SystemExit, match="0"):
                main(shlex.split(code)[1:])
    pyplot.close("all")
    shared = names["p"].delocalization
    assert shared[0, 1] == pytest.approx(0.6, abs=0.06) and shared[1, 3] == pytest.approx(0.06, abs=0.02)
    assert aimtraj.load("run.h5").group_delocalization == pytest.approx(names["live"].group_delocalization, abs=1e-4)
    assert Path("contact.png").exists() and Path("run.html").exists()


def test_the_reference_names_everything():
    named = set(re.findall(r"`(?:aimtraj\.)?(\w+)`", read(ROOT / "docs/reference.md")))
    assert {*aimtraj.__all__, *COMMANDS} <= named


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target))
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
