"""The `zsar` command. Exit status: 0 done, 1 an input or a service failed, 2 bad usage."""

import os
from collections.abc import Sequence
from typing import Annotated

import typer

import zsar
from pipelines.commands import cache, graph, hoi, moments, research, skeleton, videos
from pipelines.console import reporting, say
from zsar_base.errors import InternalError, UsageError, ZsarError, describe_fault, first_line

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (
    videos.classify,
    videos.describe,
    moments.timeline,
    moments.watch,
    moments.search,
    research.extract,
    research.embed,
    research.train,
    research.evaluate,
    research.rerun,
    research.calibrate,
):
    app.command()(command)
app.add_typer(graph.app, name="kg")
app.add_typer(skeleton.app, name="skeleton")
app.add_typer(hoi.app, name="hoi")
app.add_typer(cache.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"zsar {zsar.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Recognise actions in video that no model was trained on.

    Example: zsar classify clip.mp4 --labels "cycling, swimming, cooking"
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        with reporting():
            app(list(arguments), prog_name="zsar")
    except SystemExit as exit:
        return int(exit.code or 0)
    except Exception as error:
        if os.environ.get("ZSAR_DEBUG"):
            raise
        say(f"error: {_one_line(error)}")
        return 2 if isinstance(error, UsageError) else 1
    return 0


def _one_line(error: Exception) -> str:
    if isinstance(error, ZsarError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.errno:
        return f"{error.filename}: {first_line(error)}" if error.filename else first_line(error)
    return str(InternalError.of(describe_fault(error)))
