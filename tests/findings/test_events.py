import numpy as np
import pandas as pd
import pytest
from findings.synthetic import CONTACT, pattern, telegraph, waters
from hypothesis import given, settings
from hypothesis import strategies as st

from aimtraj import AimtrajError, AimtrajWarning, EventDetector, binding_events


def spans(events):
    return list(zip(events.first_frame, events.last_frame, strict=True))


def test_events_have_times_strength_distance_and_open_ends():
    events = binding_events(waters(pattern("###...##---#...#..##"), np.arange(20) * 0.5), CONTACT)
    assert spans(events) == [(0, 2), (6, 11), (15, 15), (18, 19)]
    assert events.start.tolist() == [0, 3, 7.5, 9]
    assert events.end.tolist() == [1.5, 6, 8, 9.5]
    assert events.duration.tolist() == [1.5, 3, 0.5, 0.5]
    assert events.open_start.tolist() == [True, False, False, False]
    assert events.open_end.tolist() == [False, False, False, True]
    assert events.iloc[1][["mean_delocalization", "peak_delocalization", "min_distance"]].tolist() == pytest.approx(
        [0.06, 0.1, 5]
    )


@pytest.mark.parametrize("level", [0.07, 0.4, 1.2])
def test_a_run_that_is_always_bound_is_one_event_at_any_strength(level):
    delta = level * np.random.default_rng(0).uniform(0.6, 1.4, 500)
    events = binding_events(waters(delta), min_duration=1e4)
    assert spans(events) == [(0, 499)]
    assert events.open_start[0] and events.open_end[0]


@pytest.mark.parametrize("delta", [pattern("..--.-.."), np.zeros(5), np.zeros(0), pattern("???")])
def test_a_run_that_never_binds_has_no_events_but_every_column(delta):
    events = binding_events(waters(delta))
    assert events.empty
    assert list(events) == list(binding_events(waters(pattern("#"))))


@pytest.mark.parametrize("origin", [0, 5000])
def test_gaps_and_durations_are_in_picoseconds_despite_rounding(origin):
    results = waters(pattern("....#.#...##....###....#...."), np.float32(origin + np.arange(28) * 0.1))
    assert spans(binding_events(results, max_gap=0.1))[0] == (4, 6)
    assert spans(binding_events(results, max_gap=0.3)) == [(4, 11), (16, 18), (23, 23)]
    assert spans(binding_events(results, min_duration=0.3)) == [(16, 18)]
    assert spans(binding_events(results, min_duration=0.3, max_gap=0.1)) == [(4, 6), (16, 18)]


def test_an_invalid_frame_is_never_unbound():
    events = binding_events(waters(pattern("?##??#..?..#??")))
    assert spans(events) == [(1, 5), (11, 11)]
    assert events.n_frames.tolist() == [3, 1]
    assert events.mean_delocalization.tolist() == pytest.approx([0.1, 0.1])
    assert events.open_start[0] and events.open_end[1]


@pytest.mark.parametrize("clock", [np.nan, 0])
def test_unknown_times_are_not_invented(clock):
    results = waters(pattern(".##."), clock, frames=[0, 10, 20, 30])
    with pytest.warns(AimtrajWarning, match="Give dt"):
        events = binding_events(results)
    assert spans(events) == [(10, 20)]
    assert events[["start", "end", "duration"]].isna().all(axis=None)
    with pytest.raises(AimtrajError, match="Give dt"):
        binding_events(results, min_duration=1)
    assert binding_events(results, dt=0.5).duration.tolist() == [10]


def test_a_restart_counts_no_time_twice_and_its_rerun_stands():
    with pytest.warns(AimtrajWarning, match="2 frames give way"):
        events = binding_events(waters(pattern("##..###"), [0, 2, 4, 6, 4, 6, 8]))
    assert events[["start", "end", "n_frames"]].values.tolist() == [[0, 8, 5]]


def test_a_clock_that_starts_again_is_another_run():
    with pytest.warns(AimtrajWarning, match="2 separate runs"):
        events = binding_events(waters(pattern(".####."), [1, 2, 3, 1, 2, 3]))
    assert events[["run", "duration", "open_start", "open_end"]].values.tolist() == [[0, 1, 0, 1], [1, 2, 1, 0]]


@pytest.mark.filterwarnings("error")
def test_float32_times_that_repeat_are_no_restart():
    times = np.float32(2e6 + 0.1 * np.arange(400))
    assert (np.diff(times) == 0).any()
    events = binding_events(waters(pattern(".#" * 199 + ".."), times))
    assert events.duration.tolist() == pytest.approx([0.1] * 199, rel=0.01)


def test_frames_analysed_backwards_give_the_same_events():
    backwards = waters(pattern(".##..#")[::-1], np.arange(6)[::-1], frames=np.arange(6)[::-1])
    assert spans(binding_events(backwards)) == [(1, 2), (5, 5)]


def test_interleaved_replicas_are_followed_apart():
    series = {"replica": [0, 1] * 4, "state": [0, 1, 1, 0] * 2}
    events = binding_events(waters(pattern("#.#.####"), np.repeat(np.arange(4), 2), series=series))
    assert events[["replica", "start", "end"]].values.tolist() == [[0, 0, 3], [1, 2, 3]]


def test_sparse_and_dense_results_give_the_same_events():
    delta = np.column_stack([telegraph(300, 10, 30, seed) * (seed % 2) for seed in range(6)])
    delta[40] = np.nan
    dense = binding_events(waters(delta))
    pd.testing.assert_frame_equal(binding_events(waters(delta, sparse=True), "host"), dense)
    assert set(dense.second_group) == {"guest1", "guest3", "guest5"}
    assert spans(binding_events(waters(delta), ("guest3", "host"))) == spans(dense[dense.second_group == "guest3"])


@settings(max_examples=150)
@given(st.text("#-.?", min_size=1, max_size=30), st.integers(0, 3), st.integers(0, 3))
def test_frame_by_frame_is_the_same_as_all_at_once(text, min_duration, max_gap):
    results = waters(pattern(text))
    detector = EventDetector(min_duration=min_duration, max_gap=max_gap)
    frames = zip(results.times, results.group_delocalization[:, 0], results.com_distance[:, 0], strict=True)
    news = [(change.bound, change.time) for frame in frames for change in detector.feed(*frame)]
    live, batch = detector.to_dataframe(), binding_events(results, min_duration=min_duration, max_gap=max_gap)
    pd.testing.assert_frame_equal(live, batch[live.columns])
    assert [time for bound, time in news if bound] == batch.start[batch.duration >= min_duration].tolist()
    assert [time for bound, time in news if not bound] == batch.end[~batch.open_end].tolist()


def test_the_live_detector_passes_over_repeated_steps():
    detector = EventDetector()
    detector.feed([0, 2, 4, 6, 4, 6, 8], pattern("#" * 7))
    assert detector.bound
    assert detector.events()[0].duration == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": 0.01, "off": 0.05}, "off ≤ on"),
        ({"on": np.nan}, "off ≤ on"),
        ({"max_gap": -1}, "0 ps or more"),
        ({"dt": 0}, "above zero"),
        ({"contact": ("host", "ghost")}, "no contact"),
        ({"contact": "ghost"}, "The groups are 'host', 'guest'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(AimtrajError, match=message):
        binding_events(waters(pattern("#.")), **options)
