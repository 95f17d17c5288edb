"""Tells from small grey pictures how the camera moved."""

from functools import lru_cache
from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import Size, size_of
from streamer.geometry.homography import Homography, compose, in_fractions, in_pixels, warp
from streamer.geometry.planes import resized
from streamer.motion.change import relit
from streamer.motion.flow import track
from streamer.motion.thumbnail import BLOCK_PX

MIN_TEXTURE = 1.5  # grey levels a pixel, over a block
STILL_PX = 0.2  # a smaller move is left to add up
STILL_NOISE = 0.4  # grey levels
STILL_SHARE = 0.5  # of the textured blocks: if so many are unchanged, no search is needed
REMEASURE_RATIO = 1.25  # a busy scene before a fixed camera is not measured again until it differs this much more
REFERENCE_MS = 1000  # how long a small move may add up
MAX_MISMATCH_LEVELS = 14  # more is something that was uncovered, not something that moved
MAX_POINTS = 56
MIN_POINTS = 10
MIN_AGREEING = 0.3  # of the points
MIN_SPREAD = 0.25  # of the frame: what moves as one in a smaller part of it is an object
AGREEMENT_PX = 0.5
SLOW_PX = 0.8
ANCHOR_MS = 300
FAST_PX = 3  # after a larger move the search starts from the same move again
FAR_DIFFERENCE = 1.0  # times the texture: a slide of more than a few pixels differs by at least this
_STILL = np.eye(3)
_CORNERS = np.array([[[0.2, 0.2], [0.8, 0.2], [0.2, 0.8], [0.8, 0.8]]])


class CameraTracker:
    """Follows the background: whatever moves as one over most of the frame."""

    def __init__(self, grey: Pixels, t_ms: float) -> None:
        self._expected_move: Homography = None
        self._still_difference = 0.0  # up to this difference from the reference, the camera is taken to be still
        self.restart(grey, t_ms)

    def restart(self, grey: Pixels, t_ms: float) -> None:
        """Measure the next move from this picture."""
        self._anchor = grey
        self._anchor_ms = t_ms
        self._since_anchor: Homography = None
        self._refer_to(grey, t_ms)

    def follow(self, grey: Pixels, t_ms: float) -> Homography:
        """The move since the last picture; None if there was none, or none that can be told."""
        difference = cv2.norm(grey, self._reference, cv2.NORM_L1)
        found = _STILL if difference <= self._still_difference else self._measure(grey, difference / grey.size)
        reach_px = 0.0 if found is None or found is _STILL else _reach_px(found, size_of(grey))
        move = in_fractions(found, size_of(grey)) if found is not None and reach_px > STILL_PX else None
        self._expected_move = move if reach_px > FAST_PX else None
        if move is not None and reach_px < SLOW_PX and t_ms - self._anchor_ms < ANCHOR_MS:
            # Tracking overrates a move of less than a pixel. Measured from an older picture, that does not add up.
            self._since_anchor = compose(self._since_anchor, move)
            self._refer_to(grey, t_ms)
        elif move is not None or found is None or t_ms - self._reference_ms >= REFERENCE_MS:
            self.restart(grey, t_ms)
        elif difference > self._still_difference:
            self._still_difference = REMEASURE_RATIO * difference
        return move

    def _refer_to(self, grey: Pixels, t_ms: float) -> None:
        self._reference = grey
        self._reference_ms = t_ms
        self._texture: Floats | None = None
        self._still_difference = 0.0

    def _measure(self, grey: Pixels, mean_difference: float) -> Floats | None:
        """The background's move in pixels, if it can be found."""
        if self._texture is None:
            across, down = map(cv2.convertScaleAbs, cv2.spatialGradient(self._reference))
            self._texture = _block_means(cv2.addWeighted(across, 1 / 8, down, 1 / 8, 0))
        textured = self._texture > MIN_TEXTURE
        difference = _block_means(cv2.absdiff(grey, relit(self._reference, grey)))
        unchanged = difference < STILL_NOISE + STILL_PX / 2 * self._texture
        if np.count_nonzero(unchanged & textured) >= STILL_SHARE * np.count_nonzero(textured):
            return _STILL
        points = _block_centres(size_of(textured)).compress(textured.ravel(), axis=0)
        if len(points) < MIN_POINTS:
            return None
        move = self._match(grey, points, self._expected_move)
        if move is None and mean_difference > FAR_DIFFERENCE * cv2.mean(self._texture)[0]:
            return self._match(grey, points, slide(self._reference, grey))
        return move

    def _match(self, grey: Pixels, points: Floats, guess: Homography) -> Floats | None:
        """The move in pixels that most points agree on, searched near a guess."""
        size = size_of(grey)
        if guess is not None:
            points = cast(Floats, cv2.perspectiveTransform(points[None], in_pixels(guess, size))[0])
            points = points[((points > 2) & (points < (size[0] - 3, size[1] - 3))).all(axis=1)]
        if len(points) < MIN_POINTS:
            return None
        if len(points) > MAX_POINTS:
            points = points[np.arange(MAX_POINTS) * len(points) // MAX_POINTS]
        ends, mismatch = track(warp(self._anchor, compose(self._since_anchor, guess), grey), grey, points)
        kept = mismatch < MAX_MISMATCH_LEVELS
        starts = points.compress(kept, axis=0)
        ends = ends.compress(kept, axis=0)
        min_inliers = max(MIN_POINTS, MIN_AGREEING * len(points))
        # A homography can bend to fit a swaying speaker, so a still camera is preferred wherever enough points fit it.
        stayed = starts[np.hypot(*(ends - starts).T) < STILL_PX / 2]
        if guess is None and len(stayed) >= min_inliers and _spread(stayed, size) >= MIN_SPREAD:
            return _STILL
        move = _consensus(starts, ends, size, min_inliers)
        return move if move is None or guess is None else move @ in_pixels(guess, size)


def _consensus(starts: Floats, ends: Floats, size: Size, min_inliers: float) -> Floats | None:
    """The homography of a wide spread of points that move as one. `cv2.findHomography` takes ten times as long."""
    if len(starts) < min_inliers:
        return None
    _, rough = cv2.estimateAffinePartial2D(starts, ends, None, cv2.RANSAC, 1.5 * AGREEMENT_PX, 60, 0.98, 0)
    if rough is None or np.count_nonzero(rough) < MIN_POINTS / 2:
        return None
    # The equations of a homography less the identity, which are linear in its eight unknowns.
    rows = np.zeros((len(starts), 2, 8))
    rows[:, 0, 0:2] = rows[:, 1, 3:5] = starts
    rows[:, 0, 2] = rows[:, 1, 5] = 1
    rows[:, :, 6:] = -ends[:, :, None] * starts[:, None, :]
    shifts = (ends - starts).astype(float)
    agree = rough.ravel() == 1
    for _ in range(2):
        solved, terms = cv2.solve(rows[agree].reshape(-1, 8), shifts[agree].reshape(-1, 1), flags=cv2.DECOMP_NORMAL)
        if not solved:
            return None
        misses = np.hypot(*(rows @ terms.ravel() - shifts).T)
        # Tighter where the fit is good, so that a thing that moves slowly is not taken in.
        agree = misses < min(AGREEMENT_PX, 0.05 + 3 * cv2.mean(misses[agree])[0])
        if np.count_nonzero(agree) < min_inliers:
            return None
    move = _STILL + np.append(terms, 0).reshape(3, 3)
    return move if _spread(starts[agree], size) >= MIN_SPREAD and 0.4 < cv2.determinant(move) < 2.5 else None


def _spread(points: Floats, size: Size) -> float:
    return cv2.contourArea(cv2.convexHull(points)) / (size[0] * size[1])


@lru_cache(maxsize=16)
def _block_centres(blocks: Size) -> Floats:
    """(n, 2) float32 pixels, by rows."""
    row, column = np.indices(blocks[::-1]).reshape(2, -1)
    return (np.column_stack([column, row]) * BLOCK_PX + (BLOCK_PX - 1) / 2).astype(np.float32)


def _block_means(plane: cv2.typing.MatLike) -> Floats:
    half = resized(plane.astype(np.float32), (plane.shape[1] // 2, plane.shape[0] // 2))
    blocks = plane.shape[1] // BLOCK_PX, plane.shape[0] // BLOCK_PX
    return cast(Floats, cv2.resize(half, blocks, interpolation=cv2.INTER_AREA))


def _reach_px(move: Floats, size: Size) -> float:
    """How far the move takes the farthest of four points around the centre."""
    points = _CORNERS * size
    return cv2.norm(cv2.perspectiveTransform(points, move), points, cv2.NORM_INF)


def slide(before: Pixels, after: Pixels) -> Floats:
    """A first guess at a move too large to track: the slide that best lines two pictures up."""
    size = before.shape[1] // 2, before.shape[0] // 2
    shift_px, _ = cv2.phaseCorrelate(_zero_mean(before, size), _zero_mean(after, size), _taper(size))
    x, y = np.nan_to_num(shift_px) / size
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def _zero_mean(grey: Pixels, size: Size) -> Floats:
    small = resized(grey, size).astype(np.float32)
    return small - cv2.mean(small)[0]


@lru_cache(maxsize=16)
def _taper(size: Size) -> Floats:
    return np.sqrt(cv2.createHanningWindow(size, cv2.CV_32F))
