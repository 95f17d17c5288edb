"""OSIE's pictures as the channels of Xu et al. 2014, with marked or detected objects."""

from dataclasses import dataclass

import numpy as np

from streamer.arrays import Floats
from streamer.research.fitting.xu_svm import small_picture
from streamer.research.papers.xu2014_objects import marked_objects
from streamer.research.recordings import Stimulus
from streamer.research.stimulus_files import read_attribute_bits
from streamer.saliency.itti import pixel_channels
from streamer.saliency.network import VIDEO_AREA_PX, Network
from streamer.saliency.object_shapes import SceneObject, detected_objects, plain_objects
from streamer.saliency.segments import PLAIN_OBJECTS
from streamer.saliency.xu import object_channels

SOURCES = ("marked", "detected")
PLAIN_COUNTS = (0, PLAIN_OBJECTS, 16)


@dataclass(frozen=True)
class OsiePicture:
    stimulus: Stimulus
    pixel_channels: Floats
    objects: dict[str, list[SceneObject]]  # by source: those with an attribute
    plain: dict[str, list[SceneObject]]  # and the segmenter's beside them, the clearest first

    @classmethod
    def of(cls, stimulus: Stimulus, network: Network) -> OsiePicture:
        bgr = small_picture(stimulus)
        output = network(bgr, VIDEO_AREA_PX)
        _, rows, columns = output.log_gaze.shape
        objectness = {"marked": (read_attribute_bits(stimulus) > 0).astype(np.float32), "detected": output.objectness}
        return cls(
            stimulus,
            pixel_channels(bgr, (columns, rows)),
            {"marked": marked_objects(stimulus), "detected": detected_objects(output)},
            {source: plain_objects(bgr, objectness[source], max(PLAIN_COUNTS)) for source in SOURCES},
        )

    def channels(self, source: str, plain_count: int) -> Floats:
        """(20, rows, columns), with at most so many plain objects."""
        _, rows, columns = self.pixel_channels.shape
        objects = self.objects[source] + self.plain[source][:plain_count]
        return np.concatenate([self.pixel_channels, object_channels(objects, (columns, rows), self.stimulus.width_deg)])
