"""The saliency presets: what each makes of one picture, and the readout that weighs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import onnxruntime

from streamer.errors import InputError
from streamer.frames.frame import Frame
from streamer.saliency.content_models import Content, network_content, own_content, xu_content
from streamer.saliency.network import Network
from streamer.saliency.own_model import OwnModel
from streamer.saliency.pass_budget import PassBudget
from streamer.saliency.readout import Readout, as_given, load_readouts


@dataclass(frozen=True)
class Preset:
    # Given the frame, its width in degrees and the area in pixels to see it at. None needs no network.
    content: Callable[[Frame, float, int], Content] | None
    readouts: Mapping[str, Readout]  # by category

    def readout(self, category: str) -> Readout:
        return self.readouts.get(category, self.readouts["natural"])


class Presets:
    """Loaded once, and shared by all streams.

    `own` names a user's ONNX models, `providers` are ONNX Runtime's, and `like` says which built-in category's readout
    each of a user's categories takes.
    """

    def __init__(
        self,
        own: Mapping[str, Path] | None = None,
        providers: Sequence[str] | None = None,
        like: Mapping[str, str] | None = None,
    ) -> None:
        installed = onnxruntime.get_available_providers()
        # The runtime would only warn, and run on the processor.
        absent = set(providers or ()) - set(installed)
        if absent:
            raise InputError(
                "bad_option", f"providers: this ONNX Runtime has {', '.join(installed)}, not {min(absent)}"
            )
        network = Network(providers=providers)
        fitted = load_readouts()
        fitted |= {tag: fitted[built_in] for tag, built_in in (like or {}).items() if built_in in fitted}
        plain = {"natural": as_given}
        self._presets = {
            "default": Preset(partial(network_content, network), fitted),
            "xu2014": Preset(partial(xu_content, network), plain),
            "uniform": Preset(None, plain),
        }
        for name, path in (own or {}).items():
            if name in self._presets:
                raise InputError("bad_option", f"the saliency preset {name!r} is built in; give yours another name")
            self._presets[name] = Preset(partial(own_content, OwnModel(path, providers), network), plain)
        self.budget = PassBudget(cv2.getNumberOfCPUs())

    @property
    def names(self) -> list[str]:
        return list(self._presets)

    def __getitem__(self, name: str) -> Preset:
        if name not in self._presets:
            raise InputError("bad_option", f"saliency: use one of {', '.join(self._presets)}, not {name!r}")
        return self._presets[name]
