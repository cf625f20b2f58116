"""Correlation plots of pKa models."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from aimtraj.plot.style import BLUE, GREY, ORANGE, plain

if TYPE_CHECKING:
    from aimtraj.pka.comparison import Comparison

_PANEL = 1.9, 1.75  # inches
_MARGINS = 0.55, 0.15, 0.3, 0.5  # left, right, top, bottom


def correlations(comparison: Comparison) -> Figure:
    """Fitted against measured pKa: a row for each source of charges, and a column for each model."""
    results = [result for result in comparison.results if result.subset == "all"]
    rows = list(dict.fromkeys(result.charges for result in results))
    columns = list(dict.fromkeys((result.kind, result.model) for result in results))
    left, right, top, bottom = _MARGINS
    width, height = len(columns) * _PANEL[0] + left + right, len(rows) * _PANEL[1] + top + bottom
    figure = Figure((width, height))
    edges = left / width, bottom / height, 1 - right / width, 1 - top / height
    grid = figure.add_gridspec(len(rows), len(columns), wspace=0.25, hspace=0.45)
    grid.update(**dict(zip(("left", "bottom", "right", "top"), edges, strict=True)))
    for kind, _, model, charges, fit in results:
        ax = figure.add_subplot(grid[rows.index(charges), columns.index((kind, model))])
        fitted, found = fit.predict(fit.charges), fit.statistics
        ends = min(fit.pka.min(), fitted.min()) - 0.5, max(fit.pka.max(), fitted.max()) + 0.5
        ax.plot(ends, ends, color=GREY, lw=0.6)
        ax.plot(fit.pka, fitted, ".", color=BLUE if kind == "phenol" else ORANGE, markersize=2.5, alpha=0.6)
        ax.set(xlim=ends, ylim=ends)
        ax.locator_params(nbins=4, integer=True)
        ax.tick_params(labelsize=7, length=2)
        ax.set_title(f"{plain(charges)}\n{kind.replace('_', ' ')}s, {model}", fontsize=7, y=1, pad=3)
        summary = f"R² {found['R2']:.2f}\nRMSE {found['RMSE']:.2f}\nn {len(fit.pka)}"
        ax.text(0.04, 0.96, summary, fontsize=6.5, va="top", transform=ax.transAxes)
    figure.supxlabel("measured pKa", fontsize=9, y=0.05 / height)
    figure.supylabel("fitted pKa", fontsize=9, x=0.05 / width)
    return figure
