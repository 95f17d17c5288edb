"""Every setting of the server, read from a TOML file, the environment and flags, and checked here alone."""

import contextlib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AnyUrl,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    UrlConstraints,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from streamer.errors import InputError, validating
from streamer.models import Models
from streamer.options import MAX_OBSERVERS, Strict, Tag
from streamer.server.stream_options import Name, StreamOptions

ENV_PREFIX = "GAZE_STREAMER_"
FORMAT_VERSION = 1


def _existing(path: Path) -> Path:
    found = path.expanduser().resolve()
    if not found.is_file():
        raise ValueError(f"there is no file {found}")
    return found


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _origin(text: str) -> str:
    """As a browser sends it."""
    found = re.fullmatch(r"(null|[a-z][a-z0-9+.-]*://[^/?#*\s]+)/?", text.lower())
    if not found:
        raise ValueError("an origin is a scheme and a host, such as https://lab.example or http://localhost:3000")
    return found[1].removesuffix(":443" if found[1].startswith("https:") else ":80")


File = Annotated[Path, AfterValidator(_existing)]
Port = Annotated[int, Field(ge=0, le=65535)]  # 0 takes any free port
CommaSeparated = BeforeValidator(_split)


class Limits(Strict):
    streams: int = Field(256, ge=1)
    watchers: int = Field(2000, ge=0)
    observers: int = Field(4 * MAX_OBSERVERS, ge=1)  # over all streams
    message_bytes: int = Field(64 * 2**20, ge=1024)
    waiting_bytes: int = Field(128 * 2**20, ge=1)  # of large messages that are not answered yet, over all streams
    stall_s: float = Field(30, gt=0)  # a client that reads nothing for this long is cut off


class CameraSettings(Strict):
    """A `source`, beside any stream options. The source alone may stand for the table."""

    model_config = ConfigDict(extra="allow")

    source: SecretStr  # an address may hold a password

    @model_validator(mode="before")
    @classmethod
    def _from_source_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"source": value}

    @field_validator("source", mode="before")
    @classmethod
    def _spell_source(cls, source: Any) -> Any:
        if type(source) is int:  # a device's number
            return str(source)
        if isinstance(source, str) and "://" not in source and Path(source).suffix:
            return str(Path(source.strip()).expanduser().absolute())
        return source.strip() if isinstance(source, str) else source

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if StreamOptions().changed(self.options).clock != "live":
            raise ValueError("a camera's clock is always live")
        return self

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class MqttSettings(Strict):
    url: Annotated[AnyUrl, UrlConstraints(allowed_schemes=["mqtt", "mqtts"], host_required=True)] | None = Field(
        None, repr=False
    )
    user: str | None = None
    password: SecretStr | None = None
    ca_file: File | None = None
    prefix: str = Field("gaze", pattern=r"^[^#+$/\x00][^#+\x00]*$", max_length=128)
    worker: Name = "main"
    expiry_s: float = Field(10, gt=0)


class OpenGazeSettings(Strict):
    port: Port | None = None
    host: str = "127.0.0.1"
    stream: Name | None = None  # None follows the newest
    hz: int = 60

    @field_validator("hz")
    @classmethod
    def _check_rate(cls, hz: int) -> int:
        if hz not in (60, 150):
            raise ValueError("must be 60 or 150")
        return hz


class LslSettings(Strict):
    enabled: bool = False
    name: str = Field("gaze-streamer", min_length=1, max_length=128)
    stream: Name | None = None  # None follows the newest
    hz: float = Field(120, gt=0, le=1000)


class Settings(BaseSettings):
    """docs/settings.md explains each. `Settings(...)` takes only its arguments; `load_settings` reads the rest."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_nested_delimiter="__", env_ignore_empty=True, enable_decoding=False, frozen=True
    )

    host: str = Field("127.0.0.1", min_length=1)
    port: Port = 8765
    token: SecretStr | None = None
    origins: Annotated[list[Annotated[str, AfterValidator(_origin)]], CommaSeparated] = []
    hosts: Annotated[list[str], CommaSeparated] = []
    proxy: HttpUrl | None = None  # where this worker reaches the proxy that shares the streams out
    tls_certificate: File | None = None
    tls_key: File | None = None
    threads: int | None = Field(None, ge=1, le=1024)  # None: one a core
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    categories: dict[Tag, File] = {}
    presets: dict[Tag, File] = {}
    providers: Annotated[list[str], CommaSeparated] = []
    stream: dict[str, Any] = {}  # options for streams that do not set them
    cameras: dict[Name, CameraSettings] = {}

    limits: Limits = Limits()
    mqtt: MqttSettings = MqttSettings()
    opengaze: OpenGazeSettings = OpenGazeSettings()
    lsl: LslSettings = LslSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)

    @field_validator("stream")
    @classmethod
    def _check_stream(cls, options: dict[str, Any]) -> dict[str, Any]:
        StreamOptions().changed(options)
        return options

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr | None) -> SecretStr | None:
        text = "-" if token is None else token.get_secret_value()
        if not (text and text.isascii() and text.isprintable()) or " " in text:
            raise ValueError("must be printable ASCII with no spaces, and not empty")
        return token

    def models(self) -> Models:
        return Models(self.categories, self.presets, self.providers or None)


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags beat the environment, which beats the file. A flag that is None is not set. Raises `InputError`."""
    values = _from_file(config) if config else {}
    for layer in (_from_environment(), flags):
        values = _overlaid(values, layer)
    with validating("bad_setting"):
        return Settings.model_validate(values)


def _overlaid(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    return values | {
        name: _overlaid(values.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in layer.items()
        if value is not None
    }


def _checked(values: dict[str, Any], source: str) -> dict[str, Any]:
    try:
        with validating("bad_setting"):
            return Settings.model_validate(values).model_dump(exclude_unset=True)
    except InputError as error:
        raise InputError(error.code, f"{source}: {error}") from None


def _from_file(config: Path) -> dict[str, Any]:
    from streamer.text import read_toml  # slow to import, and most runs have no config

    try:
        values = read_toml(config)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError("bad_setting", f"{config} is not valid TOML: {error}") from None
    version = values.pop("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError("bad_setting", f"{config} has version {version!r}; this release reads {FORMAT_VERSION}")
    with contextlib.chdir(config.parent):  # paths in a file count from that file's folder
        return _checked(values, str(config))


def _from_environment() -> dict[str, Any]:
    values = EnvSettingsSource(Settings)()
    for variable, value in os.environ.items():
        name = variable.upper().removeprefix(ENV_PREFIX).partition("__")[0].lower()
        if variable.upper().startswith(ENV_PREFIX) and value and name not in values:
            raise InputError("bad_setting", f"{variable}: unknown variable; check its spelling")
    return _checked(values, f"the {ENV_PREFIX} variables")
