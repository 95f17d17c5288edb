"""`gaze-streamer serve`"""

from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.arguments import ConfigOption, SetOption, asked_options
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.server.app import Server


def serve(
    host: Annotated[str | None, typer.Option(help="127.0.0.1 by default. Any other address needs a token.")] = None,
    port: Annotated[int | None, typer.Option(help="8765 by default; 0 takes a free one.")] = None,
    config: ConfigOption = None,
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="Also serve through mqtt://HOST:PORT.")] = None,
    opengaze: Annotated[int | None, typer.Option(metavar="PORT", help="Also be an Open Gaze eye tracker.")] = None,
    lsl: Annotated[bool, typer.Option("--lsl", help="Also be a Lab Streaming Layer outlet.")] = False,
    camera: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SOURCE",
            help="Also read a camera: an RTSP or HTTP address, a device or a file. May be repeated.",
        ),
    ] = None,
    pairs: SetOption = None,
) -> None:
    """Run the server: frames in and gaze out, over websockets and MQTT."""
    from streamer.server.process import serve_until_stopped
    from streamer.server.settings import load_settings

    settings = load_settings(
        config,
        host=host,
        port=port,
        mqtt={"url": mqtt},
        opengaze={"port": opengaze},
        lsl={"enabled": lsl or None},
        cameras=_cameras(camera or []),
        stream=asked_options(pairs),
    )
    serve_until_stopped(settings, _announce)


def _cameras(pairs: list[str]) -> dict[str, dict[str, str]]:
    """No error quotes a pair, since an address may hold a password."""
    from streamer.server.stream_options import NAME

    cameras = {}
    for pair in pairs:
        name, _, source = (part.strip() for part in pair.partition("="))
        if not source or not NAME.fullmatch(name):
            raise InputError("bad_setting", "--camera takes NAME=SOURCE, with a name of letters, digits, - and _")
        if name in cameras:
            raise InputError("bad_setting", f"--camera names {name} twice")
        cameras[name] = {"source": source}
    return cameras


def _announce(server: Server) -> None:
    if server.token and not server.hub.settings.token:
        typer.echo(f"Other machines can reach this server, so it made a token. Open {server.page_url}")
    for name in server.hub.cameras:
        typer.echo(f"Watch the camera {name} at {server.http_url}/?watch={name}")
    typer.echo(f"Serving streams at {server.url}/v1/streams/NAME and the demo page at {server.http_url}/")
