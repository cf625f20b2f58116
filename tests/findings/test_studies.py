"""Findings from the real model: sample files, the examples and the published study."""

import runpy
import shutil
import sys
from pathlib import Path

import MDAnalysis as mda
import numpy as np
import pytest
from matplotlib import pyplot

import aimtraj

ROOT = Path(__file__).parent.parent.parent
DIMER = {"donor": "index 0:2", "acceptor": "index 3:5"}


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Runs an example in an empty folder, and returns its variables."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(ROOT / "examples" / name))

    yield run
    pyplot.close("all")


def test_a_hydrogen_bond_binds_and_unbinds():
    universe = mda.Universe(ROOT / "tests/data/events/bind_unbind.xyz")
    results = aimtraj.QTAIMAnalysis(universe, DIMER, dt=1).run().results

    def delta(distance):
        positions = universe.trajectory[0].positions.copy()
        positions[3:, 0] += distance - 2.9
        return aimtraj.predict(list("OHHOHH"), positions).delocalization[:3, 3:].sum()

    for thresholds in ({"on": delta(3.5), "off": delta(5)}, {}):
        events = aimtraj.binding_events(results, **thresholds)
        assert events[["first_frame", "last_frame"]].values.tolist() == [[0, 2], [6, 11], [15, 15], [18, 19]]
        assert events.open_start.tolist() == events.open_end.tolist()[::-1] == [True, False, False, False]
    pairs = aimtraj.explain(results, event=events.iloc[0])
    assert pairs.delocalization.sum() == pytest.approx(events.mean_delocalization[0], rel=1e-4)
    assert set(pairs["first"][:2]) == {0, 1} and set(pairs.second[:2]) == {3}


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_a_nan_frame_does_not_unbind():
    results = aimtraj.QTAIMAnalysis(mda.Universe(ROOT / "tests/data/xyz/nan.xyz"), DIMER, dt=1).run().results
    assert np.isnan(results.group_delocalization[1, 0])
    assert aimtraj.binding_events(results).end.tolist() == [2]


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_a_restarted_xtc_lasts_no_longer_than_its_clock(tmp_path):
    files = [
        shutil.copy(ROOT / "tests/data/binary" / name, tmp_path) for name in ("four_waters.gro", "restart_overlap.xtc")
    ]
    results = aimtraj.QTAIMAnalysis(mda.Universe(*files), {"O": "index 0", "H": "index 1"}).run().results
    assert aimtraj.binding_events(results)[["duration", "n_frames"]].values.tolist() == [[8, 5]]


def test_the_cage_study(example, reference):
    study = example("cage_study.py", reference / "schnet4aim/trajectories")
    cold, hot = study["events"].values()
    assert cold[["start", "open_start", "open_end"]].values.tolist() == [[0, True, True]]
    assert len(hot) == 1 and 1 < hot.end[0] < 1.5 and not hot.open_end[0]
    for peak in (0.5, 0.95, 1.318, 1.6):  # the paper's maxima with NH2
        assert ((study["amines"].start - 0.02 < peak) & (peak < study["amines"].end + 0.02)).any()
    assert {"both", "delocalization"} <= set(study["extrema"].seen_by)
    for site, carriers in ((study["amine"], {"N", "H"}), ("OH_1", {"O"})):
        leading = aimtraj.explain(study["cold"], ("CO2", site), by="element").head(len(carriers))
        assert set(leading["first"]) == {"O"} and set(leading.second) == carriers
    assert Path("cage_study.png").exists() and Path("cage_900K.html").exists()


@pytest.mark.filterwarnings("ignore:::MDAnalysis")
def test_the_protein_and_its_ligand(example):
    study = example("protein_ligand.py", 0.15)
    assert len(study["results"]) == 3 and len(study["results"].contacts) == 35
    assert study["strongest"].index[0] == "TRP23"
    coloured = mda.Universe("villin_nma_contacts.pdb").select_atoms("resid 23")
    assert coloured.tempfactors.sum() == pytest.approx(study["strongest"].iloc[0], abs=0.01)
    assert "ligand – TRP23" in Path("villin_nma.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_the_published_model_gives_the_papers_curve_and_ranking(reference):
    folder = reference / "schnet4aim"
    universe = mda.Universe(folder / "trajectories/13P-CO2_trj.xyz")
    groups = {"CO2": [0, 1, 2], "NH2": [19, 22, 26]}
    results = aimtraj.QTAIMAnalysis(universe, groups, model=folder / "electronic", raw=True).run().results
    published = np.loadtxt(folder / "trajectories/13P-CO2_trj_group_di.txt", skiprows=1)[:, 1]
    np.testing.assert_allclose(results.group_delocalization[:, 0], published, atol=1e-4)
    leading = aimtraj.explain(results, ("CO2", "NH2"), rank="pca").query("leading")
    assert leading[["first", "second", "importance"]].round(2).values.tolist() == [[2, 22, 0.52], [2, 19, 0.37]]


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_bonds_and_charges_are_followed_through_a_proton_transfer():
    progress = np.linspace(-1, 1, 12)
    apart = 2.45 + progress**2  # the oxygens meet, pass the proton and part
    proton = apart / 2 + (apart / 2 - 1) * np.tanh(6 * progress)
    left = np.array([[0, 0, 0], [-0.45, 0.8, 0.3], [-0.45, -0.8, 0.3]])
    universe = mda.Universe.empty(7, trajectory=True)
    universe.add_TopologyAttr("elements", list("OHHOHHH"))
    universe.load_new(np.float32([[*left, *([r, 0, 0] - left), [x, 0, 0]] for r, x in zip(apart, proton, strict=True)]))
    groups = DIMER | {"proton": [6]}
    results = aimtraj.QTAIMAnalysis(universe, groups, pairs=[(0, 6), (3, 6)], charge=1, dt=0.001).run().results
    breaking, forming = (line.get_ydata() for line in aimtraj.plot.trace(results, pairs=results.pairs).lines)
    donor = aimtraj.plot.trace(results, groups="donor").lines[0].get_ydata()
    pyplot.close("all")
    assert min(breaking[0], forming[-1]) > 0.3 and max(breaking[-1], forming[0]) < 0.1
    assert donor[0] > donor[-1] + 0.1
    assert aimtraj.binding_sites(results, "proton").site.tolist() == ["donor", "acceptor"]
