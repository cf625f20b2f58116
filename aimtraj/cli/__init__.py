"""The `aimtraj` command."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

import aimtraj
from aimtraj.errors import AimtrajError, AimtrajWarning

# Each is the function NAME in aimtraj/cli/NAME.py, which imports what is heavy only when it runs.
COMMANDS: tuple[str, ...] = (
    # one a line, in the order of --help
    "demo",
    "run",
    "predict",
    "events",
    "explain",
    "export",
    "report",
    "check",
    "finetune",
    "label",
    "train",
    "pka",
    "qspr",
    "eem",
)


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    """The typer application with these commands."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in names:
        app.command(name)(getattr(import_module(f"aimtraj.cli.{name}"), name))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 on success, 1 on a refusal, 2 on a usage error, 130 when interrupted."""
    if arguments is None:
        _start_quickly()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    app = build_app(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
    with warnings.catch_warnings():
        warnings.simplefilter("default", AimtrajWarning)
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="aimtraj")
        except (AimtrajError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            sys.exit(1)
        except MemoryError:
            typer.echo("Error: out of memory. Report fewer atoms, or use a machine with more.", err=True)
            sys.exit(1)


def _start_quickly() -> None:
    """Spare the garbage collector the libraries' 300,000 lasting objects, which cost 40% of a short run."""
    usual = gc.get_threshold()

    def settle(phase: str, _: object) -> None:
        if phase == "stop":
            gc.set_threshold(*usual)

    gc.set_threshold(400_000)
    gc.callbacks.append(settle)
    atexit.register(gc.freeze)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"aimtraj {aimtraj.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """QTAIM charges, localization and delocalization indices along molecular dynamics runs."""


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    if not issubclass(category, DeprecationWarning):  # the libraries' notes to programmers
        typer.echo(f"Warning: {message}", err=True)
