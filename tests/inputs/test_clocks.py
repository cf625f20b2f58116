import numpy as np
import pytest
from inputs.samples import DATA, analyse, assert_same, copied, plain_universe, water_box, write

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning, Flag

pytestmark = pytest.mark.filterwarnings("error::aimtraj.AimtrajWarning")


@pytest.fixture
def parts(tmp_path):
    """A topology, and an XTC file for each list of times."""

    def make(*clocks):
        files = [write(water_box(2, len(t), seed=k), tmp_path / f"{k}.xtc", t) for k, t in enumerate(clocks)]
        return write(water_box(2), tmp_path / "w.gro"), *files

    return make


@pytest.mark.parametrize("opener", [aimtraj.open_universe, plain_universe])
def test_files_chain_into_one_run(parts, opener):
    top, one, two = parts([0, 2, 4], [6, 8])
    results = analyse(opener(top, one, two), run={"start": 1, "step": 2})
    assert (results.frames.tolist(), results.times.tolist()) == ([1, 3], [2, 6])
    np.testing.assert_allclose(results.charges[1], analyse(top, two).charges[0], atol=1e-5)


def test_a_frame_that_two_files_share_is_flagged(parts):
    files = parts([0, 2, 4], [4, 6])
    with pytest.warns(AimtrajWarning, match="rewinds"):
        assert np.flatnonzero(analyse(*files).flags & Flag.TIME_REWOUND).tolist() == [3]
    assert analyse(plain_universe(*files, continuous=True)).times.tolist() == [0, 2, 4, 6]


def test_a_clock_that_starts_over_is_continued(parts):
    with pytest.warns(AimtrajWarning, match="starts over"):
        assert analyse(*parts([1, 2, 3], [1, 2], [1, 2])).times.tolist() == [1, 2, 3, 4, 5, 6, 7]


def test_single_precision_is_no_restart(parts):
    true = 2e6 + 0.1 * np.arange(40)
    assert len(set(true.astype(np.float32))) < 40
    results = analyse(*parts(true))
    assert not (results.flags & Flag.TIME_REWOUND).any()
    np.testing.assert_allclose(np.diff(results.times), 0.1, atol=0.004)


def test_a_stopped_clock_is_unknown(parts):
    assert np.isnan(analyse(*parts([0, 0, 0])).times).all()


def test_going_backwards_is_no_restart(parts):
    assert analyse(*parts([0, 2, 4]), run={"step": -1}).times.tolist() == [4, 2, 0]


def test_a_copy_in_memory_keeps_the_files_clock(parts):
    assert analyse(plain_universe(*parts([10, 11, 12]), in_memory=True)).times.tolist() == [10, 11, 12]
    assert np.isnan(analyse(plain_universe(DATA / "xyz/ref.xyz", in_memory=True)).times).all()
    timed = analyse(plain_universe(DATA / "xyz/cp2k_time.xyz", in_memory=True))
    np.testing.assert_allclose(timed.times, [0, 0.005, 0.01])
    assert analyse(water_box(2, 2, dt=0.25)).times.tolist() == [0, 0.25]


@pytest.mark.parametrize("opener", [aimtraj.open_universe, plain_universe])
@pytest.mark.parametrize(
    "names", [["xyz/ref.xyz"], *(["binary/four_waters.gro", f"binary/five.{x}"] for x in ("dcd", "xtc", "trr"))]
)
def test_dt_given_to_the_universe(tmp_path, opener, names):
    np.testing.assert_allclose(np.diff(analyse(opener(*copied(tmp_path, *names), dt=0.3)).times), 0.3, rtol=1e-6)


@pytest.mark.parametrize("dt", [0, -1, np.nan, "2"])
def test_a_bad_dt_is_refused(dt):
    with pytest.raises(AimtrajError, match="dt is"):
        analyse("xyz/ref.xyz", dt=dt)


@pytest.mark.parametrize("opener", [aimtraj.open_universe, plain_universe])
def test_a_box_for_a_file_that_has_none(tmp_path, opener):
    path = tmp_path / "split.xyz"
    path.write_text((DATA / "xyz/extxyz_lattice.xyz").read_text().replace("Lattice", "Other"))
    expected, universe = analyse("xyz/ref.xyz"), opener(path)
    assert_same(analyse(universe, box=[25, 25, 25]), expected)
    universe.dimensions = [25, 25, 25, 90, 90, 90]
    assert_same(analyse(universe), expected)
