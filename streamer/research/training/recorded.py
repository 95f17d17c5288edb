"""Views of the pictures that people were recorded on, changed so little that they would look at the same things."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.random import Generator

from streamer.arrays import Floats, Pixels
from streamer.research import recordings
from streamer.research.drawn import lettering
from streamer.research.recordings import Stimulus
from streamer.research.stimulus_files import read_masks, read_picture
from streamer.research.training.example import FACE, TEXT, Example
from streamer.saliency.network import PHOTOGRAPH, WEBPAGE

GAZE_GRID = (160, 120)
BLUR_DEG = 0.4  # about a tracker's error; a wider blur would teach a wider map
BURNT_IN_SHARE = 0.2  # of the photographs get a clock or a caption, which nobody was there to look at
MIRRORED_SHARE = 0.5
STRETCHED = 0.3  # of a difference in shape is taken up by stretching, so that less is cut away
CROPS_TRIED = 3


@dataclass(frozen=True)
class Recorded:
    source: str
    stimulus: Stimulus
    face_boxes: pd.DataFrame | None = None

    def masks(self) -> dict[int, Floats]:
        """Those that were marked, at the picture's size."""
        if self.source == "osie":
            marked = read_masks(self.stimulus)
            return dict(enumerate(np.array([*marked, marked.any(0)], np.float32)))
        if self.face_boxes is None:
            return {}
        faces = np.zeros((self.stimulus.height, self.stimulus.width), np.float32)
        for left, top, width, height in self.face_boxes[["left", "top", "width", "height"]].to_numpy():
            cv2.ellipse(faces, ((left + width / 2, top + height / 2), (width, height), 0), (1,), cv2.FILLED)
        return {FACE: faces}

    def with_text_mask(self) -> tuple[Pixels, Floats]:
        return read_picture(self.stimulus), self.masks()[TEXT].copy()

    def view(self, random: Generator, aspect: float, span: float) -> Example:
        """A crop of about this `aspect`, width over height. A `span` of 1 is the largest such crop."""
        stimulus = self.stimulus
        size = np.array([stimulus.width, stimulus.height])
        points = stimulus.fixations[["x", "y"]].to_numpy()
        excess = (stimulus.width / stimulus.height / aspect) ** (1 - STRETCHED)
        crop = np.rint(size * span * np.array([1 / max(excess, 1), min(excess, 1)])).astype(int)
        corners = random.integers(0, size - crop + 1, (CROPS_TRIED, 2))
        # The crop that keeps most fixations changes least what people would have looked at.
        left, top = max(corners, key=lambda corner: ((points >= corner) & (points < corner + crop)).all(1).sum())
        right = left + crop[0]
        bottom = top + crop[1]

        counts = np.histogram2d(points[:, 1], points[:, 0], GAZE_GRID[::-1], [(top, bottom), (left, right)])[0]
        blur_x, blur_y = BLUR_DEG * stimulus.ppd * np.divide(GAZE_GRID, crop)
        gaze = cv2.GaussianBlur(counts.astype(np.float32), (0, 0), sigmaX=blur_x, sigmaY=blur_y)

        is_page = stimulus.category == "webpage"
        # Pages are read from the left, so they are never mirrored.
        step = -1 if not is_page and random.random() < MIRRORED_SHARE else 1
        picture = np.ascontiguousarray(read_picture(stimulus)[top:bottom, left:right][:, ::step])
        masks = {k: np.ascontiguousarray(mask[top:bottom, left:right][:, ::step]) for k, mask in self.masks().items()}
        if not is_page and random.random() < BURNT_IN_SHARE:
            sheet = lettering.Sheet(picture, masks.get(TEXT))
            lettering.add_burnt_in(random, sheet)
            picture = sheet.bgr
            if TEXT in masks:
                masks[TEXT] = sheet.text
        near, far = (2 * np.array([left, right]) / stimulus.width - 1)[::step]
        window = near, 2 * top / stimulus.height - 1, far, 2 * bottom / stimulus.height - 1
        head = WEBPAGE if is_page else PHOTOGRAPH
        return Example(picture, self.source, np.ascontiguousarray(gaze[:, ::step]), masks, head, window)


def load_recorded(folder: Path) -> list[Recorded]:
    """The pictures of one data set that may be trained on: its train split, less those that are held out."""
    stimuli = [one for one in recordings.load(folder, "train") if not one.held_out]
    if not (folder / "faces.csv").is_file():
        return [Recorded(folder.name, one) for one in stimuli]
    faces = pd.read_csv(folder / "faces.csv", dtype={"stimulus": str})
    return [Recorded(folder.name, one, faces[faces.stimulus == one.name]) for one in stimuli]
