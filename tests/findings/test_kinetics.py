import numpy as np
import pytest
from findings.synthetic import CONTACT, pattern, telegraph, waters

from aimtraj import AimtrajError, binding_kinetics


def test_open_events_add_time_but_no_unbinding():
    kinetics = binding_kinetics(waters(pattern("###...######...#..##"), box=20), CONTACT)
    assert kinetics.occupancy.value == pytest.approx(12 / 20)
    assert kinetics.residence_time.value == pytest.approx(11 / 3)
    assert kinetics.off_rate.value == pytest.approx(3 / 11)
    assert kinetics.on_rate.value == pytest.approx(3 / 8)
    assert kinetics.molar_on_rate.value == pytest.approx(3 / 8 / (1e27 / 20**3 / 6.02214076e23))
    assert kinetics.on_rate[1:] == pytest.approx([0.619 / 8, 8.767 / 8], rel=1e-3)  # Poisson's limits for 3
    assert kinetics.survival.to_dict() == pytest.approx({1: 2 / 3, 6: 0})


def test_always_or_never_bound_gives_a_limit():
    always, never = binding_kinetics(waters(pattern("#" * 101))), binding_kinetics(waters(pattern("." * 101)))
    assert always.occupancy.value == 1 and always.residence_time.value == np.inf
    assert always.residence_time.low == pytest.approx(100 / 3.689, rel=1e-3)
    assert "over 27.1" in repr(always)
    assert never.occupancy.value == 0 and never.on_rate[:2] == (0, 0) and np.isnan(never.residence_time.value)


def test_pooled_short_replicas_recover_a_residence_time_longer_than_each():
    replicas = [waters(delta) for delta in telegraph(40_000, 300, 100).reshape(-1, 200)[::2]]
    kinetics = binding_kinetics(replicas)
    assert kinetics.events.duration.mean() < 150
    assert kinetics.residence_time.low < 300 < kinetics.residence_time.high < 600
    assert kinetics.on_rate.low < 0.01 < kinetics.on_rate.high
    assert kinetics.events.result.max() == 99


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    held = []
    for seed in range(60):
        kinetics = binding_kinetics(waters(telegraph(2000, 20, 60, seed)))
        truths = (kinetics.occupancy, 0.25), (kinetics.off_rate, 1 / 20), (kinetics.on_rate, 1 / 60)
        held.append([estimate.low < truth < estimate.high < 2.5 * truth for estimate, truth in truths])
    assert (np.mean(held, axis=0) >= 0.9).all()


def test_replicas_that_disagree_widen_the_interval():
    def width(*residence_times):
        rate = binding_kinetics(
            [waters(telegraph(5000, time, 10, k)) for k, time in enumerate(residence_times)]
        ).off_rate
        return rate.high / rate.low

    assert width(3, 3, 60, 60) > 2 * width(10, 10, 10, 10)


def test_a_hosts_guests_are_pooled_with_those_that_never_bind():
    delta = np.column_stack([pattern(text) for text in ("..##.", ".....", "#...#")])
    kinetics = binding_kinetics(waters(delta, sparse=True), "host")
    assert kinetics.occupancy.value == pytest.approx(4 / 15)
    assert kinetics.on_rate.value == pytest.approx(2 / (2 + 4 + 3))
    assert kinetics.off_rate.value == pytest.approx(2 / 3)


def test_invalid_frames_do_not_lower_the_occupancy():
    assert binding_kinetics(waters(pattern("##??#???"))).occupancy.value == 1


def test_replica_exchange_gives_occupancy_by_state_and_no_rates():
    series = {"replica": [0, 1] * 4, "state": [0, 1, 1, 0] * 2}
    kinetics = binding_kinetics(waters(pattern("#.#.####"), np.repeat(np.arange(4), 2), series=series))
    assert {state: share.value for state, share in kinetics.occupancy_by_state.items()} == {0: 0.75, 1: 0.75}
    assert np.isnan([kinetics.on_rate, kinetics.off_rate, kinetics.residence_time]).all()
    assert "Replica exchange gives no rates" in repr(kinetics)
    with pytest.raises(AimtrajError, match="Replica exchange"):
        _ = kinetics.survival


def test_rates_need_times():
    results = waters(pattern(".##."), np.nan)
    assert np.isnan(binding_kinetics(results).off_rate.value)
    assert "Give dt" in binding_kinetics(results).note
    assert binding_kinetics(results, dt=2).residence_time.value == 4
