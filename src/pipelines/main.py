"""The `zsar` command. Exit status: 0 done, 1 an input or a service failed, 2 bad usage, 130 interrupted."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import zsar
from pipelines.commands import cache, graph, hoi, research, skeleton, videos
from pipelines.console import reporting, say
from zsar_base.errors import UsageError, ZsarError, first_line

INTERRUPTED = 130

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (
    videos.classify,
    videos.timeline,
    videos.search,
    research.extract,
    research.train,
    research.evaluate,
    research.rerun,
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
        if exit.code == INTERRUPTED:
            say("Interrupted. Scored videos are kept, and a `train` command resumes when repeated.")
        return int(exit.code or 0)
    except ZsarError as error:
        say(f"error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        say(f"error: {error.filename}: {first_line(error)}" if error.filename else f"error: {first_line(error)}")
    except MemoryError:
        say("error: out of memory")
    return 1


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        os._exit(status)  # without waiting for threads in the middle of a long video
    sys.exit(status)
