import io

import numpy as np
import pytest
from findings.synthetic import CONTACT, pattern, telegraph, waters
from matplotlib import pyplot
from matplotlib.figure import Figure

import aimtraj
from aimtraj import AimtrajError, plot


@pytest.fixture
def ax():
    return Figure().subplots()


def shaded(ax):
    (events,) = (collection for collection in ax.collections if collection.get_gid() == "events")
    return [(path.vertices[:, 0].min(), path.vertices[:, 0].max()) for path in events.get_paths()], events


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_contact_draws_the_series_the_distance_and_the_events(ax):
    results = waters(pattern("##..?.#-#."), np.arange(10) * 0.5)
    assert plot.contact(results, CONTACT, events=aimtraj.binding_events(results), window=1, ax=ax) is ax
    raw, mean = ax.lines
    np.testing.assert_array_equal(raw.get_xydata(), np.column_stack([results.times, results.group_delocalization]))
    np.testing.assert_allclose(mean.get_ydata()[:5], [0.1, 0.2 / 3, 0.1 / 3, 0, np.nan], atol=1e-7)
    np.testing.assert_array_equal(ax.figure.axes[1].lines[0].get_ydata(), results.com_distance[:, 0])
    assert shaded(ax)[0] == [(0, 1), (3, 4.5)]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (ps)", "δ(host, guest)")


def test_a_plot_makes_its_own_axes_and_counts_frames_where_times_are_unknown():
    ax = plot.contact(waters(pattern("#."), np.nan, frames=[10, 20]))
    pyplot.close(ax.figure)
    assert (ax.get_xlabel(), ax.get_xlim()) == ("Frame", (10, 20))


def test_the_dt_of_the_events_carries_over(ax):
    results = waters(pattern(".#.."), np.nan)
    assert shaded(plot.contact(results, events=aimtraj.binding_events(results, dt=3), ax=ax))[0] == [(3, 6)]


@pytest.mark.filterwarnings("ignore:The clock starts again")
def test_runs_are_laid_end_to_end(ax):
    results = waters(pattern("#...#."), [0, 1, 2, 0, 1, 2])
    assert shaded(plot.contact(results, events=aimtraj.binding_events(results), ax=ax))[0] == [(0, 1), (4, 5)]


def test_a_long_run_is_drawn_with_few_points_and_loses_no_spike(ax):
    delta = telegraph(200_000, 10, 30)
    delta[123_456] = 0.9
    results = waters(delta, stride=0)
    plot.contact(results, events=aimtraj.binding_events(results), ax=ax)
    band = ax.collections[0].get_paths()[0].vertices
    assert len(band) < 2100 and band[:, 1].max() == pytest.approx(0.9)
    spans, events = shaded(ax)
    assert len(spans) == 200
    assert events.get_facecolor()[:, 3].mean() / 0.16 == pytest.approx(0.25, abs=0.02)
    cells = plot.against_distance(results, ax=Figure().subplots()).collections[0]
    assert np.nansum(cells.get_array()) == 200_000


def test_extrema_are_marked(ax):
    results = waters([0, 0.1, 0, 0, 0, 0.08, 0, 0, 0, 0], distance=np.array([5, 4, 5, 5, 5, 5, 5, 5, 4, 5.0]))
    plot.contact(results, extrema=aimtraj.compare_extrema(results), ax=ax)
    assert [line.get_xdata().tolist() for line in (*ax.lines[1:], ax.figure.axes[1].lines[1])] == [[1], [5], [8]]


def test_barcode_and_map_show_the_contacts_that_matter(ax):
    delta = np.column_stack([pattern(text) for text in ("-...", "....", "###?")])
    plot.barcode(waters(delta, sparse=True), top=2, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["guest0", "guest2"]
    np.testing.assert_allclose(ax.collections[0].get_array()[:, :3], delta[:3, [0, 2]].T)
    image = plot.residue_map(waters(delta), ax=Figure().subplots()).images[0]
    np.testing.assert_allclose(image.get_array(), [[0.02 / 3], [0.1]])


def test_traces_of_groups_atoms_pairs_and_series():
    results = waters(pattern("#.#"), series={"pka": [4, 5, 6]})
    for options, names, values in (
        ({}, ["host", "guest"], results.group_charges[:, 0]),
        ({"property": "localization", "atoms": [13]}, ["HOH2 OW"], results.localization[:, 3]),
        ({"pairs": [(11, 10)]}, ["HOH1 HW1 – HOH1 OW"], results.pair_delocalization[:, 0]),
        ({"property": "pka"}, ["pka"], [4, 5, 6]),
    ):
        ax = plot.trace(results, ax=Figure().subplots(), **options)
        assert key(ax) == names
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), values)


def test_distributions_are_normalised_by_element(ax):
    plot.distribution(waters(pattern("#.?#")), ax=ax)
    assert key(ax) == ["O", "H"]
    density, edges, _ = ax.patches[0].get_data()
    assert density @ np.diff(edges) == pytest.approx(1)
    assert density @ (np.diff(edges) * edges[1:]) == pytest.approx(-1.2, abs=0.02)


def test_a_molecules_bonds_are_as_wide_as_their_delta(ax):
    prediction = aimtraj.predict(["H", "C", "N"], [[-1.07, 0, 0], [0, 0, 0], [1.16, 0, 0]])
    plot.molecule(prediction, ax=ax)
    widths = sorted(np.ptp(path.vertices[:, 1]) for path in ax.collections[0].get_paths() if len(path) == 5)
    assert widths[1] / widths[0] == pytest.approx(prediction.delocalization[1, 2] / prediction.delocalization[0, 1])
    assert [float(text.get_text().replace("−", "-")) for text in ax.texts] == pytest.approx(
        prediction.charges, abs=0.006
    )


def test_a_frames_leading_contacts_are_dashed(ax):
    results = waters(pattern(".#"))
    assert len(plot.molecule(results, frame=1, contacts=1, ax=ax).lines) == 1
    assert not plot.molecule(results, "element", frame=0, ax=Figure().subplots()).lines


def test_tables_of_findings_as_figures():
    results = waters(pattern("..##.#...###."))
    bars = plot.pairs(aimtraj.explain(results), ax=Figure().subplots()).containers[0]
    assert [bar.get_width() for bar in bars] == pytest.approx([0.7, 0.3])
    periods = plot.sites(aimtraj.binding_sites(results, "guest"), ax=Figure().subplots()).collections[0]
    assert [path.vertices[0, 0] for path in periods.get_paths()] == [2, 5, 9]
    curve = plot.survival(aimtraj.binding_kinetics(results), ax=Figure().subplots()).lines[0]
    np.testing.assert_allclose(curve.get_xydata(), [[0, 1], [1, 2 / 3], [2, 1 / 3], [3, 0]])


@pytest.mark.parametrize("draw", [plot.contact, plot.trace, plot.barcode])
def test_names_are_not_read_as_mathematics(draw, ax):
    draw(waters(pattern("#."), names=(r"$\nonsense{$", "_guest")), ax=ax)
    picture = io.BytesIO()
    ax.figure.savefig(picture, format="svg")
    assert b"nonsense" in picture.getvalue() and b"_guest" in picture.getvalue()


@pytest.mark.parametrize(
    ("draw", "options", "message"),
    [
        (plot.trace, {"atoms": [0]}, "Atom 0 was not reported"),
        (plot.trace, {"pairs": [(10, 13)]}, "did not keep the pair"),
        (plot.trace, {"groups": "ghost"}, "Its groups: 'host', 'guest'"),
        (plot.contact, {"property": "energy"}, "holds delocalization"),
        (plot.contact, {"window": -1}, "zero or more"),
        (plot.residue_map, {"least": 1}, "lower `least`"),
    ],
)
def test_refusals(draw, options, message, ax):
    with pytest.raises(AimtrajError, match=message):
        draw(waters(pattern("#.")), ax=ax, **options)
