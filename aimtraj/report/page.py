"""The report, for a file or a notebook."""

import json
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files
from os import PathLike
from pathlib import Path

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.events.detector import ON, EventDetector
from aimtraj.export.files import Destination, check_destination, write_file
from aimtraj.query.source import Source
from aimtraj.query.structures import as_structures
from aimtraj.report import sections
from aimtraj.report.charts import chart_data
from aimtraj.report.scene import scene_data
from aimtraj.report.sections import Html, markup
from aimtraj.report.study import Study
from aimtraj.results import Prediction, Results

SUFFIXES = (".html", ".htm")
_SCRIPTS = ("chart.js", "viewer.js", "main.js")


class Report:
    """A run, or one structure, as one HTML page that needs no network. A notebook shows it in place.

    Parameters
    ----------
    results : Results, path or Prediction
    raw : Prediction, optional
        The same structure predicted with `raw=True`, to list its charges before equilibration beside those after.
    title : str, optional
        Default: the file's name.
    on, off, min_duration, max_gap, dt : float, optional
        As in `binding_events`.

    Attributes
    ----------
    html : str
        The page.
    """

    def __init__(
        self,
        results: Source | Prediction,
        *,
        raw: Prediction | None = None,
        title: str | None = None,
        on: float = ON,
        off: float | None = None,
        min_duration: float = 0,
        max_gap: float = 0,
        dt: float | None = None,
    ) -> None:
        title = title or (Path(results).name if isinstance(results, str | PathLike) else "aimtraj report")
        detector = EventDetector(on, off, min_duration, max_gap)
        shown = as_structures(results)
        self.html = _page(Study.of(shown if raw is None else _with_raw_charges(shown, raw), detector, dt), title)

    def save(self, path: Destination, *, overwrite: bool = False) -> Path:
        """Write the page."""
        return write_file(check_destination(path, SUFFIXES, overwrite), [self.html.encode(errors="replace")])

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 760px; border: 0"
        return str(markup(t'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{str(self.html)}"></iframe>'))


def _with_raw_charges(results: Results, raw: Prediction) -> Results:
    header = results.header
    if len(results) != 1 or not np.array_equal(raw.numbers, header.atoms.numbers):
        raise AimtrajError("`raw` is not a prediction of this one structure. Predict it again with raw=True.")
    if raw.charges is None:
        return results
    units = {"charges": "e", "raw_charges": "e", **header.atom_units}
    return Results(replace(header, atom_units=units), {**results.tables, "atom/raw_charges": raw.charges[None]})


def _asset(name: str) -> Html:
    return Html((files("aimtraj.report") / "assets" / name).read_text(encoding="utf-8"))


def _page(study: Study, title: str) -> str:
    names = [study.contact_name(contact) for contact in study.contacts]
    data = {"contacts": names, "charts": chart_data(study), "scene": scene_data(study)}
    payload = Html(json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"))
    script = Html("\n".join(map(_asset, _SCRIPTS)))
    # The browser runs this one script and loads nothing, whatever a name in the result may say.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    parts = sections.contacts, sections.uncertainty, sections.atoms, sections.chosen_pairs, sections.provenance
    body = [part(study) for part in parts]
    return markup(t"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{_asset("style.css")}</style>
</head>
<body>
<header><h1>{title}</h1>{sections.summary(study)}</header>
{_asset("stage.html")}
{body}
<script id="data" type="application/json">{payload}</script>
<script type="module">{script}</script>
</body>
</html>
""")
