"""`zsar cache`: what is stored, and clearing it."""

from typing import Annotated

import typer
from typer import Argument

import zsar
from pipelines import options
from pipelines.console import say
from pipelines.output import show_each
from zsar_base.files import home

app = typer.Typer()


@app.callback(invoke_without_command=True)
def show_stored(context: typer.Context, format: options.OutputFormat = "table") -> None:
    """Show what is stored under $ZSAR_HOME, or clear it.

    Example: zsar cache
    """
    if context.invoked_subcommand is None:
        say(f"In {home()}:")
        show_each(zsar.stored(), format)


@app.command()
def clear(
    parts: Annotated[list[str] | None, Argument(metavar="[PART...]", help="As `zsar cache` lists them.")] = None,
    format: options.OutputFormat = "table",
) -> None:
    """Delete these parts; by default all but conceptnet. Graphs, matrices and trained models are never touched.

    Example: zsar cache clear features
    """
    zsar.clear_stored(parts or ())
    show_each(zsar.stored(), format)
