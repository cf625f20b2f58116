"""The report, in headless Chromium with no network."""

import shutil

import numpy as np
import pytest
from findings.synthetic import pattern, telegraph, waters

import aimtraj
from aimtraj import AimtrajError, Report
from aimtraj.report import scene

HOSTILE = '</script><img src=x onerror="document.title=1">&amp;'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("the browser tests need Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens some HTML, and afterwards checks that it raised nothing and asked for nothing."""
    page = browser.new_context(offline=True, viewport={"width": 1200, "height": 900}).new_page()
    page.set_default_timeout(120_000)
    path, faults = tmp_path / "page.html", []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))

    def show(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.context.close()
    assert not faults


def pixels(page, canvas, test="a > 0"):
    """How many of a canvas's pixels pass a test on r, g, b and a."""
    count = f"""(canvas) => {{
        const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        let count = 0;
        for (let k = 0; k < data.length; k += 4) {{ const [r, g, b, a] = data.subarray(k, k + 4); count += {test}; }}
        return count;
    }}"""
    return page.locator(canvas).evaluate(count)


def test_charts_tables_and_the_view_are_linked(show):
    delta = np.column_stack([pattern("...###....?"), pattern("-........#?")])
    page = show(Report(waters(delta, np.arange(11) * 2.0)).html)
    green = "r < 20 && g > 140 && b < 130 && a > 200"
    assert page.inner_text("#caption") == "0 ps, frame 0"
    assert pixels(page, "#view") > 2000 and pixels(page, "#view", green) == 0
    assert "unusable coordinates, left out: 1" in page.inner_text("header")

    page.locator(".events tbody tr").first.click()
    assert page.inner_text("#caption") == "8 ps, frame 4"
    assert pixels(page, "#view", green) > 20

    width = page.locator("#delta").bounding_box()["width"]
    page.click("#delta", position={"x": 52 + 0.9 * (width - 66), "y": 60})
    assert page.inner_text("#caption") == "18 ps, frame 9"
    assert pixels(page, "#view", green) == 0
    page.click(".contacts tr[data-key='1']")
    assert page.inner_text("[data-contact]:visible h2") == "host – guest1"
    assert pixels(page, "#view", green) > 20

    page.click("tr[data-key='13']")
    assert "HOH2 OW (atom 13)\nCharge (e): -1.2000" in page.inner_text("#picked")
    assert page.inner_text("#series option:checked") == "HOH2 OW: Charge (e)"
    page.click("#play")
    page.locator("#caption", has_not_text="frame 9").wait_for()


def test_one_structure_with_its_charges_before_and_after(show):
    water = ["O", "H", "H"], [[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]]
    after, before = aimtraj.predict(*water), aimtraj.predict(*water, raw=True)
    before.charges[:] += 0.01
    page = show(Report(after, raw=before).html)
    assert not page.is_visible("#charts") and not page.is_visible("#play")
    oxygen = page.locator("tr[data-key='0'] td").all_inner_texts()
    assert oxygen[1:5] == ["O0", "O", f"{after.charges[0]:.4f}", f"{before.charges[0]:.4f}"]
    assert page.locator("tr[data-key='0 1'] td").all_inner_texts()[2] == f"{after.delocalization[0, 1]:.4f}"

    red = "r > 200 && g < 90 && b < 70"
    assert pixels(page, "#view", red) == 0
    page.select_option("#color", label="Element")
    assert pixels(page, "#view", red) > 200
    page.get_by_role("columnheader", name="Charge (e)", exact=True).click()
    assert page.locator(".atoms").first.locator("tbody tr").last.get_attribute("data-key") == "0"
    with pytest.raises(AimtrajError, match="raw=True"):
        Report(waters(pattern("##")), raw=before)


def test_names_stay_text_in_a_notebook(show):
    results = waters(pattern("#."), names=(HOSTILE, "<!--<script>"))
    results.header.atoms.names[0] = "<i>"
    results.header.model["name"] = results.header.provenance[HOSTILE] = HOSTILE
    frame = show(Report(results, title=HOSTILE)._repr_html_()).frame_locator("iframe")
    assert frame.locator("h1").inner_text() == HOSTILE
    assert frame.locator("#contact option").text_content() == f"{HOSTILE} – <!--<script>"
    frame.locator("tr[data-key='10']").click()
    assert frame.locator("#picked").inner_text().startswith("HOH1 <i> (atom 10)")
    assert frame.locator("img").count() == 0 and frame.locator("script").count() == 2
    assert pixels(frame, "#view") > 2000


def test_a_long_run_with_no_coordinates_or_times(show):
    html = Report(waters(telegraph(100_000, 20, 50), np.nan, stride=0)).html
    assert len(html) < 600_000
    page = show(html)
    assert not page.is_visible("#scene") and pixels(page, "#delta") > 10_000
    assert page.locator(".events tbody tr").count() == 100
    assert "Give dt" in page.inner_text("[data-contact]")


def test_a_large_system_keeps_the_atoms_in_contact(monkeypatch):
    monkeypatch.setattr(scene, "MOST_ATOMS", 6)
    html = Report(waters(np.column_stack([pattern(".."), pattern(".."), pattern("##")]), sparse=True)).html
    assert '"indices":[10,11,12,19,20,21]' in html and '"omitted":6' in html
    assert "The strongest 1 of 3 contacts" in html


def test_the_view_holds_the_host_still_and_never_mirrors_it():
    from scipy.spatial.transform import Rotation

    flat_host_and_guest = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0.5, 0.5, 3]])
    tumbling = np.array([turn.apply(flat_host_and_guest) + 5 for turn in Rotation.random(20, rng=0)])
    steady = scene._steadied(tumbling, np.array([0, 0, 0, 1]), np.ones(4, bool))
    np.testing.assert_allclose(steady - steady[0], 0, atol=1e-6)
    assert np.linalg.det(steady[0, 1:] - steady[0, 0]) == pytest.approx(6)
