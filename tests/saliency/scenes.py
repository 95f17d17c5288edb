"""Made-up footage whose motion is known exactly."""

import cv2
import numpy as np

WIDTH = 640
HEIGHT = 360


def texture(seed, width=WIDTH, height=HEIGHT):
    """Blotches of every size, as in a photograph."""
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(random.random((height // side + 2, width // side + 2, 3), np.float32), (width, height))
        for side in (6, 16, 48)
    ]
    return ((np.mean(layers, axis=0) - 0.5) * 450 + 128).clip(0, 255).astype(np.uint8)


WALL = texture(0, 2400, 1200)
THING = 255 - texture(1, 64, 64)


def lens(focal_px, width, height):
    return np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])


def from_wall(yaw_deg=0.0, pitch_deg=0.0):
    """The homography from the wall's pixels to those of a 60-degree camera that is turned."""
    turn = cv2.Rodrigues(np.radians([pitch_deg, -yaw_deg, 0.0]))[0]
    return lens(554, WIDTH, HEIGHT) @ turn @ np.linalg.inv(lens(554, 2400, 1200))


def shot(yaw_deg=0.0, pitch_deg=0.0, thing_at=None):
    """The wall, and perhaps a square in front of it, centred on a pixel of the frame."""
    picture = cv2.warpPerspective(WALL, from_wall(yaw_deg, pitch_deg), (WIDTH, HEIGHT))
    if thing_at is not None:
        place = np.array([[1, 0, thing_at[0] - 32], [0, 1, thing_at[1] - 32]], float)
        cv2.warpAffine(THING, place, (WIDTH, HEIGHT), picture, borderMode=cv2.BORDER_TRANSPARENT)
    return picture


def turn_between(before_deg, after_deg):
    """The homography of a yaw, in fractions of the frame."""
    to_pixels = np.array([[WIDTH, 0, -0.5], [0, HEIGHT, -0.5], [0, 0, 1]])
    return np.linalg.inv(to_pixels) @ from_wall(after_deg) @ np.linalg.inv(from_wall(before_deg)) @ to_pixels


def around(plane, x, y, reach_px=48):
    """The part of a map that lies around a pixel of the frame."""
    scale_y = plane.shape[0] / HEIGHT
    scale_x = plane.shape[1] / WIDTH
    rows = slice(round((y - reach_px) * scale_y), round((y + reach_px) * scale_y))
    return plane[rows, round((x - reach_px) * scale_x) : round((x + reach_px) * scale_x)]


def correlation(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]
