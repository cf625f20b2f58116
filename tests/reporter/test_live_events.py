import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openmm import app
from reporter.simulations import PAIR, dimer, hold_at, positions_of
from store.made_up import header

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning, EventDetector, QTAIMReporter, StopSimulation
from aimtraj.reporter.watcher import Watcher

DISTANCES = [9, 2.7, 2.7, 9, 9, 2.7]


def visit(simulation, distances):
    for distance in distances:
        hold_at(simulation, distance)
        simulation.step(1)


def test_the_live_events_are_those_of_the_finished_run(tmp_path):
    heard = []
    visit(dimer(QTAIMReporter(tmp_path / "run.h5", 1, groups=PAIR, on_event=heard.append)), DISTANCES)
    events = aimtraj.binding_events(aimtraj.load(tmp_path / "run.h5"))
    assert [(event.bound, event.step) for event in heard] == [(True, 2), (False, 4), (True, 6)]
    assert [event.time for event in heard] == [events.start[0], events.end[0], events.start[1]]
    assert heard[0].event.n_frames == 1
    assert vars_of(heard[1].event) == pytest.approx(events.loc[0, list(vars_of(heard[1].event))].to_dict())
    assert str(heard[1]) == "0.004 ps: first and second part after 0.002 ps"


def vars_of(event):
    return {name: getattr(event, name) for name in event.__slots__}


@given(
    st.lists(st.sampled_from([0, 0, 0.02, 0.1, np.nan]), min_size=1, max_size=40), st.integers(0, 3), st.integers(0, 3)
)
def test_detectors_that_come_and_go_hear_what_one_lasting_detector_does(deltas, min_duration, max_gap):
    watcher = Watcher(EventDetector(min_duration=min_duration, max_gap=max_gap))
    lasting = EventDetector(min_duration=min_duration, max_gap=max_gap)
    for row, delta in enumerate(deltas):
        block = {"frames": np.array([row]), "times": np.array([row], float), "com_distance": np.ones((1, 1))}
        results = aimtraj.Results(header(), block | {"contact/delocalization": np.array([[delta]])})
        heard = [news for _, news in watcher.feed(results, 0, row)]
        assert heard == lasting.feed(float(row), delta, 1.0, row, row)


def test_a_callback_saves_the_frame(tmp_path):
    heard = []
    simulation = dimer(QTAIMReporter(tmp_path / "run.h5", 1, groups=PAIR, on_event=heard.append))
    visit(simulation, DISTANCES[:2])
    heard[0].save(tmp_path / "bound.pdb")
    saved = app.PDBFile(str(tmp_path / "bound.pdb"))
    np.testing.assert_allclose(saved.getPositions(asNumpy=True)._value * 10, positions_of(simulation), atol=1e-3)
    with pytest.raises(AimtrajError, match="already exists"):
        heard[0].save(tmp_path / "bound.pdb")


def test_a_callback_stops_the_run_after_the_other_reporters(tmp_path):
    def stop(event):
        raise StopSimulation(event)

    checkpoint = tmp_path / "run.chk"
    simulation = dimer(
        QTAIMReporter(tmp_path / "run.h5", 5, groups=PAIR, on_event=stop), app.CheckpointReporter(str(checkpoint), 5)
    )
    hold_at(simulation, 2.7)
    with pytest.raises(StopSimulation, match="first and second bind"):
        simulation.step(100)
    assert simulation.currentStep == 5
    assert checkpoint.exists()
    simulation.step(5)
    assert aimtraj.load(tmp_path / "run.h5")["step"].tolist() == [5, 10]


def test_each_replica_has_its_own_events(tmp_path):
    heard = []

    def stop(event):
        heard.append(event.replica)
        raise StopSimulation

    hold_at(simulation := dimer(), 2.7)
    sampler = app.ReplicaExchangeSampler([{"temperature": 10}, {"temperature": 11}], simulation, 1)
    sampler.reporters += [QTAIMReporter(tmp_path / "run.h5", 1, groups=PAIR, on_event=stop), lambda _: heard.append("")]
    with pytest.raises(StopSimulation):
        sampler.simulate(5)
    assert heard == [0, 1, ""]


def test_a_fault_in_the_callback_does_not_end_the_run(tmp_path):
    simulation = dimer(QTAIMReporter(tmp_path / "run.h5", 1, groups=PAIR, on_event=lambda event: event.typo))
    with pytest.warns(AimtrajWarning, match="on_event raised AttributeError.*step 2"):
        visit(simulation, DISTANCES)
    assert len(aimtraj.load(tmp_path / "run.h5")) == len(DISTANCES)


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "live_binding.py"))
    assert example["simulation"].currentStep == example["departures"][1].step
    assert example["events"]["end"].tolist() == [event.time for event in example["departures"]]
    assert len(list(tmp_path.glob("bound_*.pdb"))) == 2
    assert (tmp_path / "live_binding.png").stat().st_size > 10_000
