"""Video frames in, human-like gaze out. Start with `Simulator`, which docs/library.md describes."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamer.errors import InputError
    from streamer.gaze import Gaze
    from streamer.models import Models
    from streamer.simulator import Simulator

# Some builds of ONNX Runtime report to their maker unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["Gaze", "InputError", "Models", "Simulator"]
_MODULES = {"Gaze": "gaze", "InputError": "errors", "Models": "models", "Simulator": "simulator"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `--help` and training do not wait for the models' libraries."""
    if name not in _MODULES:
        raise AttributeError(f"module 'streamer' has no attribute {name!r}")
    return getattr(import_module(f"streamer.{_MODULES[name]}"), name)
