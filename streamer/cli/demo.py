"""`gaze-streamer demo`"""

import errno
import os
import sys
import threading
import webbrowser
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.arguments import ConfigOption

if TYPE_CHECKING:
    from streamer.server.app import Server


def demo(
    port: Annotated[int | None, typer.Option(help="8765 by default, or a free one if that is taken.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
    config: ConfigOption = None,
) -> None:
    """Open a page on which simulated people watch a built-in scene, your camera or a file."""
    from streamer.server.process import serve_until_stopped
    from streamer.server.settings import load_settings

    def announce(server: Server) -> None:
        typer.echo(f"The demo is at {server.page_url} (Ctrl-C stops it)")
        typer.echo(f"Its streams are at {server.url}/v1/streams/NAME")
        if browser and _has_desktop():
            # Some browsers' commands return only when their window closes.
            threading.Thread(target=webbrowser.open, args=[server.page_url], daemon=True).start()

    settings = load_settings(config, port=port)
    try:
        serve_until_stopped(settings, announce)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        typer.echo(f"Port {settings.port} is taken, so the demo uses a free one.")
        serve_until_stopped(load_settings(config, port=0), announce)


def _has_desktop() -> bool:
    """Without one, `webbrowser` would hand the terminal to a text browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
