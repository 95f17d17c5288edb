"""`gaze-streamer`: gathers the commands, and turns bad input into one line."""

import io
import sys
import warnings

import typer

from streamer.cli import bench, demo, evaluate, fit, rebuild, reproduce, send, serve, simulate, train
from streamer.errors import InputError

app = typer.Typer(
    help="Video frames in, human-like gaze out. New here? Start with `gaze-streamer demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo.demo, serve.serve, send.send, simulate.simulate, bench.bench):
    app.command(rich_help_panel="Use")(command)
for research in (fit.fit, evaluate.evaluate, reproduce.reproduce, rebuild.rebuild, train.train):
    app.command(rich_help_panel="Research")(research)


def main() -> None:
    warnings.filterwarnings("ignore", module=r"PIL\.")  # Pillow warns of damaged EXIF, which is passed over
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Reports quote users' names, which a legacy encoding, as of redirected output on Windows, may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"gaze-streamer: {error}")
