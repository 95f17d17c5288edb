"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamer.categories import BUILT_IN
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.models import Models
    from streamer.options import Options

CategoryOption = Annotated[
    str | None,
    typer.Option("--category", help=f"{', '.join(BUILT_IN)}, auto or yours; natural by default."),
]
ObserversOption = Annotated[int | None, typer.Option("--observers", help="How many simulated viewers; 1 by default.")]
SeedOption = Annotated[int | None, typer.Option("--seed", help="Makes the gaze repeatable.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any stream option, such as eyes=lemeur2016. May be repeated."),
]
ConfigOption = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings.")]


def asked_options(pairs: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The `--set` pairs and the flags that were given, not yet checked."""
    asked = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError("bad_option", f"--set takes NAME=VALUE, not {pair!r}")
        asked[name.strip()] = value.strip()
    return asked | {name: value for name, value in flags.items() if value is not None}


def options_and_models(config: Path | None, pairs: list[str] | None, **flags: Any) -> tuple[Options, Models]:
    """The checked options and the models, for a command with no server. Raises `InputError` for a wrong one.

    `flags`, such as `seed=seed`, overrule the `--set` pairs, which overrule the config.
    """
    from streamer.options import Options
    from streamer.server.settings import load_settings

    settings = load_settings(config)
    defaults = {name: value for name, value in settings.stream.items() if name in Options.model_fields}
    options = Options().changed(defaults | asked_options(pairs, **flags))
    models = settings.models()
    models.check(options)
    return options, models
