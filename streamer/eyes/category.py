"""A fitted category, and the file that it is kept in: NumPy arrays in a zip, with no pickle."""

import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from streamer.arrays import Floats
from streamer.categories import BUILT_IN
from streamer.errors import InputError
from streamer.eyes.biases import AMPLITUDE_BINS, CELLS, DIRECTION_BINS
from streamer.eyes.terms import TABLES, TRAITS, Weights

FORMAT_VERSION = 2
# Version 1 lacks these tables. At zero they have no effect, so such a file behaves as it was fitted.
_SINCE_VERSION_2 = ("amplitude_by_salience", "amplitude_by_face")
MAX_UNPACKED_BYTES = 32 * 2**20

_SHAPES = {
    "log_biases": (CELLS, AMPLITUDE_BINS, DIRECTION_BINS),
    "cell_saccades": (CELLS,),
    "trait_spread": (len(TRAITS),),
    "usual_width_deg": (),
    "flight": (2,),
} | {
    f"{kind}.{name}": tuple(axis.size for axis in axes) for kind in ("still", "moving") for name, axes in TABLES.items()
}


@dataclass(frozen=True, eq=False)
class Category:
    """How people move their eyes on one kind of scene."""

    like: str  # the built-in category whose saliency readout this one uses
    biases: Floats  # (9, 80, 360): the paper's distributions, each summing to 1
    cell_saccades: Floats  # (9,) how many recorded saccades left from each cell
    still: Weights  # the default eyes on a picture: one table for each of terms.TABLES
    moving: Weights  # the same on a video
    trait_spread: Floats  # the standard deviation between people of each of terms.TRAITS
    usual_width_deg: float  # of the screens in the recordings
    flight: Floats  # a saccade takes flight[0] * amplitude_deg ** flight[1] milliseconds

    @cached_property
    def pooled_biases(self) -> Floats:
        """(80, 360): one distribution for the whole frame, the paper's N = 1."""
        return np.average(self.biases, axis=0, weights=self.cell_saccades).astype(np.float32)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:  # given a name, NumPy would add .npz to it
            np.savez_compressed(
                file,
                allow_pickle=False,
                format_version=FORMAT_VERSION,
                like=self.like,
                log_biases=np.log(self.biases).astype(np.float16),
                cell_saccades=self.cell_saccades,
                trait_spread=self.trait_spread,
                usual_width_deg=self.usual_width_deg,
                flight=self.flight,
                **{f"still.{name}": table for name, table in self.still.items()},
                **{f"moving.{name}": table for name, table in self.moving.items()},
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises `InputError` if the file is not a whole category of a format that this version knows."""
        try:
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
                if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError("it is too large")
                version = int(file["format_version"])
                if not 1 <= version <= FORMAT_VERSION:
                    raise ValueError(f"its format is version {version}, so it needs a newer gaze-streamer")
                like = str(file["like"])
                absent = [name for name in _SHAPES if version == 1 and name.endswith(_SINCE_VERSION_2)]
                arrays = {name: np.zeros(_SHAPES[name], np.float32) for name in absent}
                arrays |= {name: file[name].astype(np.float32) for name in _SHAPES if name not in absent}
            for name, array in arrays.items():
                if array.shape != _SHAPES[name] or not np.isfinite(array).all():
                    raise ValueError(f"its table {name} is damaged")
            if like not in BUILT_IN:
                raise ValueError(f"it builds on the unknown category {like!r}")
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            message = f"cannot load the category in {path}: {error}. `gaze-streamer fit` makes such files"
            raise InputError("bad_category", message) from None
        biases = np.exp(arrays["log_biases"])
        return cls(
            like,
            biases / biases.sum(axis=(1, 2), keepdims=True),
            arrays["cell_saccades"],
            {name: arrays[f"still.{name}"] for name in TABLES},
            {name: arrays[f"moving.{name}"] for name in TABLES},
            arrays["trait_spread"],
            float(arrays["usual_width_deg"]),
            arrays["flight"],
        )
