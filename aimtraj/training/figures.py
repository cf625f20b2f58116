"""A training run's learning curves and parity plots."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from aimtraj.training.assessment import Parity

_MOST_PANELS = 6  # for a property with more elements or pairs than this, one panel holds them all
_MOST_POINTS = 20_000


def draw(curve: Any, parities: Mapping[str, Parity], units: Mapping[str, str], held_out: str) -> Figure:
    """The losses by step, then predicted against labelled values."""
    panels = []
    for name, parity in parities.items():
        kinds = parity.kinds()
        apart = len(parities) == 1 and len(kinds) <= _MOST_PANELS  # elements' values may differ far more than they vary
        panels += [(name, {kind: rows}) for kind, rows in kinds.items()] if apart else [(name, kinds)]
    columns = min(len(panels) + 1, 4)
    lines = -(-(len(panels) + 1) // columns)
    figure = Figure(figsize=(3.4 * columns, 3.3 * lines), layout="constrained")
    ax = figure.add_subplot(lines, columns, 1, xlabel="step", ylabel="loss", yscale="log", title="learning curves")
    for column in ("training", "validation"):
        ax.plot(curve["step"], curve[column], label=column)
    ax.legend(frameon=False)
    for k, (name, kinds) in enumerate(panels, 2):
        (_, true, predicted), unit = parities[name], f" ({units[name]})".replace("$", r"\$") * bool(units[name])
        ax = figure.add_subplot(lines, columns, k, xlabel=f"labelled{unit}", ylabel=f"predicted{unit}")
        for kind, rows in kinds.items():
            shown = rows[:: len(true) // _MOST_POINTS + 1]
            ax.plot(true[shown], predicted[shown], ".", markersize=3, alpha=0.6, label=kind)
        ax.axline((true[rows[0]],) * 2, slope=1, color="0.4", linewidth=0.6)
        error = sum(abs(true - predicted)[rows].sum() for rows in kinds.values()) / sum(map(len, kinds.values()))
        ax.set_title(f"{name}, {held_out}: MAE {error:.2g}", fontsize="medium")
        if len(kinds) <= 12:
            ax.legend(frameon=False, fontsize="small", ncols=2, markerscale=3, handletextpad=0, columnspacing=0.5)
    return figure
