import numpy as np
import pytest
from findings.synthetic import pattern, waters

from aimtraj import AimtrajError, binding_events, binding_sites, compare_extrema


def periods(table):
    return table[["site", "start", "end"]].values.tolist()


@pytest.fixture(params=[False, True], ids=["dense", "sparse"])
def handover(request):
    delta = np.column_stack([pattern(text) for text in ("###--.....##", ".-###?#.....", "............")])
    delta[2, 1] = 0.05
    return waters(delta, names=("guest", "rim", "floor", "wall"), sparse=request.param)


def test_the_strongest_site_holds_the_guest_until_none_does(handover):
    sites = binding_sites(handover, "guest")
    assert periods(sites) == [["rim", 0, 3], ["floor", 3, 7], ["rim", 10, 11]]
    assert sites.share.tolist() == pytest.approx([0.3 / 0.37, 0.3 / 0.34, 1])
    assert periods(binding_sites(handover, "guest", ["floor", "wall"])) == [["floor", 1, 7]]


def test_sites_within_one_event(handover):
    event = binding_events(handover, ("guest", "floor")).iloc[0]
    assert periods(binding_sites(handover, "guest", event=event)) == [["rim", 2, 3], ["floor", 3, 7]]


def test_averaging_hides_a_flicker():
    results = waters(np.column_stack([pattern("####.####"), pattern("....#....")]))
    assert len(binding_sites(results, "host")) == 3
    assert periods(binding_sites(results, "host", window=3)) == [["guest0", 0, 8]]


def test_sites_can_be_chosen_after_the_run_from_pair_terms():
    results = waters(pattern(".##."))
    sites = binding_sites(results, "guest", {"oxygen": [10], "hydrogens": [11, 12]})
    assert periods(sites) == [["hydrogens", 1, 3]]
    assert sites.share[0] == pytest.approx(0.7)
    assert periods(binding_sites(results, "guest")) == [["HOH1", 1, 3]]
    assert periods(binding_sites(results, "host")) == [["HOH2", 1, 3]]
    assert binding_sites(waters(pattern("...")), "guest").empty
    with pytest.raises(AimtrajError, match="within one"):
        binding_sites(results, "guest", {"itself": [13]})


def test_extrema_that_coincide_and_those_that_only_one_measure_sees():
    times = np.arange(200) * 0.005

    def bumps(*centres):
        return sum(np.exp(-(((times - centre) / 0.03) ** 2)) for centre in centres)

    delta = 0.1 * bumps(0.2, 0.4) + 0.002 * np.sin(times * 400)
    delta[150] = np.nan
    results = waters(delta, times, 5 - bumps(0.205, 0.8))
    table = compare_extrema(results)
    assert table.seen_by.tolist() == ["both", "delocalization", "distance"]
    assert table.time.tolist() == pytest.approx([0.2, 0.4, 0.8], abs=0.006)
    assert table.offset[1] == pytest.approx(-0.195, abs=0.011)
    assert compare_extrema(waters(np.zeros(9))).empty
    with pytest.raises(AimtrajError, match="Give dt"):
        compare_extrema(waters(delta, np.nan))
