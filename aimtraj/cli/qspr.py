"""`aimtraj qspr`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aimtraj.cli import options
from aimtraj.cli.pka import Column

_SHOWN = "n", "R2", "RMSE", "MAE", "s", "F", "wo_R2", "wo_RMSE", "cv_R2", "cv_RMSE"
_MOST_SKIPPED = 10


def qspr(
    table: Annotated[Path, Argument(metavar="TABLE", help="A CSV or SDF with molecules and their measured pKa.")],
    model: Annotated[
        list[str] | None,
        Option("--model", "-m", help="A source of charges, or 'default'. Repeatable. Default: it and every EEM set."),
    ] = None,
    plots: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the correlations in a .pdf, .png or .svg file.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Write every statistic and coefficient.")
    ] = None,
    column: Column = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit linear pKa models to atomic charges, and compare the sources of charges."""
    import io

    from aimtraj.export import write_csv
    from aimtraj.export.files import check_destination, write_file
    from aimtraj.pka.comparison import compare_qspr

    plots = plots and check_destination(plots, [".pdf", ".png", ".svg"], overwrite)
    output = output and check_destination(output, [".csv"], overwrite)
    models = [None if name == "default" else name for name in model] if model else None
    comparison = compare_qspr(table, models, column=column)
    found = comparison.to_dataframe()
    for (kind, subset, name), block in found.groupby(["kind", "subset", "model"], sort=False):
        text = block.set_index("charges")[list(_SHOWN)].to_string(index_names=False, float_format="{:.3f}".format)
        echo(f"{name} model of {kind.replace('_', ' ')}s, {subset}\n{text}\n")
    echo("wo: without the 10% of largest Cook's distance. cv: 5-fold cross-validation, stratified by pKa.\n")
    overview = found.pivot_table("R2", "charges", ["subset", "model"], sort=False)
    echo(f"R2, charges by models\n{overview.to_string(index_names=False, float_format='{:.3f}'.format, na_rep='')}")
    for reason in comparison.skipped[:_MOST_SKIPPED]:
        echo(f"Left out {reason}", err=True)
    if (more := len(comparison.skipped) - _MOST_SKIPPED) > 0:
        echo(f"Left out {more:,} more rows.", err=True)
    if output:
        write_csv(found, output, overwrite=overwrite)
    if plots:
        from aimtraj.plot.qspr import correlations

        correlations(comparison).savefig(picture := io.BytesIO(), format=plots.suffix[1:].lower(), dpi=130)
        echo(f"Wrote {write_file(plots, [picture.getvalue()])}.")
