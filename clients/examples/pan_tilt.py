"""A robot's day in a closed loop: a pan-tilt camera faces a wall of pictures, and each command reaches it 200 ms late.

    python pan_tilt.py [WIDE_PICTURE] [--out pan_tilt.mp4]

The camera has a fisheye lens and a burnt-in clock, and its poses are compass headings that pass through 180 degrees.
The robot looks around, takes an order, listens, speaks, keeps off a region, and at last loses its camera.
"""

import argparse
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from cv2.typing import MatLike

from streamer import Gaze, Simulator
from streamer.arrays import Floats
from streamer.export.movie import Movie
from streamer.frames.sources import SCENE_CLIP, open_source
from streamer.geometry.displacement import cell_centres
from streamer.geometry.lens import Lens
from streamer.geometry.orientation import orientation, wrapped, yaw_pitch_deg
from streamer.options import Options, Pose

SIZE = (480, 360)
CAMERA = Options(fov_deg=60, distortion_model="equidistant", seed=1)
LENS = Lens.of(CAMERA, SIZE)
PIXEL_RAYS = LENS.rays(cell_centres(SIZE).reshape(-1, 2)).astype(np.float32)
HEADING_DEG = 170  # of the middle of the wall
WALL_DEG = 120  # that the picture spans
FRAME_MS = 1000 / 30
DELAY_MS = 200
SERVO_MS = 50


@dataclass
class Cue:
    """What the application does at one time."""

    t_s: float
    caption: str
    options: dict[str, Any] = field(default_factory=dict)
    look_at: dict[str, float] | None = None
    camera_works: bool = True


# Where the two visitors stand.
LEFT_DEG = HEADING_DEG - 30
RIGHT_DEG = HEADING_DEG + 30
NOT_THE_RIGHT = {"yaw_deg": (HEADING_DEG + 10, HEADING_DEG + 90), "pitch_deg": (-60, 60), "weight": 0}
DAY = [
    Cue(0, "idle", {"conversation": "idle"}),
    Cue(8, "an order: up and right", look_at={"yaw_deg": HEADING_DEG + 40, "pitch_deg": 18, "hold_ms": 3000}),
    Cue(11, "idle"),
    Cue(13, "listening to the left", {"conversation": "listening", "sound_yaw_deg": LEFT_DEG}),
    Cue(22, "listening to the right", {"sound_yaw_deg": RIGHT_DEG}),
    Cue(27, "speaking to both", {"conversation": "speaking", "sound_yaw_deg": None}),
    Cue(40, "idle, with the right side banned", {"conversation": "idle", "regions": [NOT_THE_RIGHT]}),
    Cue(47, "the camera has failed", camera_works=False),
]


@dataclass
class Snapshot:
    t_ms: float
    caption: str
    picture: MatLike
    gaze: Gaze
    camera_deg: Floats  # yaw and pitch from the middle of the wall
    goal_deg: Floats


def on_wall(wall: MatLike, rays: Floats, camera_deg: Floats) -> Floats:
    """The wall's (n, 2) pixels that the camera's (n, 3) rays meet."""
    height, width = wall.shape[:2]
    focal_px = width / 2 / np.tan(np.radians(WALL_DEG / 2))
    turned = rays @ orientation(Pose(yaw_deg=camera_deg[0], pitch_deg=camera_deg[1])).T.astype(np.float32)
    return (focal_px * turned[:, :2] / np.maximum(turned[:, 2:], 0.01) + np.array([width, height]) / 2).astype("f4")


def photograph(wall: MatLike, camera_deg: Floats, t_ms: float) -> MatLike:
    pixels = on_wall(wall, PIXEL_RAYS, camera_deg).reshape(SIZE[1], SIZE[0], 2)
    picture = cv2.remap(wall, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return write(picture, f"09:41:{t_ms // 1000 % 60:02.0f}", (370, 345))


def write(picture: MatLike, text: str, place: tuple[int, int]) -> MatLike:
    return cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2, cv2.LINE_AA)


def run(
    wall: MatLike,
    seconds: float,
    follow: Literal["eyes", "head"] = "head",
    encoders: bool = True,
    cues: Sequence[Cue] = (),
) -> Iterator[Snapshot]:
    """With `encoders` each frame comes with its pose; without, the simulator works the turn out from the picture."""
    simulator = Simulator(CAMERA)
    zero_deg = np.array([HEADING_DEG if encoders else 0, 0])  # the wall's middle, in the simulator's directions
    camera_deg: Floats = np.zeros(2)
    goal_deg = camera_deg
    orientations: list[Floats] = []
    commands: deque[tuple[float, Floats]] = deque()
    cue = Cue(0, "")
    waiting = deque(cues)
    for t_ms in np.arange(0, 1000 * seconds, FRAME_MS).tolist():
        if waiting and 1000 * waiting[0].t_s <= t_ms:
            cue = waiting.popleft()
            simulator.change(**cue.options)
            if cue.look_at:
                simulator.look_at(**cue.look_at)
        if cue.camera_works:
            picture = photograph(wall, camera_deg, t_ms)
            pose = Pose(yaw_deg=float(wrapped(zero_deg[0] + camera_deg[0])), pitch_deg=camera_deg[1])
            orientations.append(orientation(pose))
            gaze = simulator.see(picture, t_ms, pose=pose if encoders else None)
        else:
            gaze = simulator.advance(t_ms)

        if follow == "head" and gaze.head is not None:
            commands.append((t_ms + DELAY_MS, gaze.head[0]))
        for fixation in gaze.fixations if follow == "eyes" else []:
            # The pose of the fixation's own frame. With the present one the camera would overshoot.
            ray = orientations[fixation["frame_id"]] @ fixation["ray"]
            commands.append((t_ms + DELAY_MS, yaw_pitch_deg(ray[None])[0]))
        yield Snapshot(t_ms, cue.caption, picture, gaze, camera_deg, goal_deg)

        while commands and commands[0][0] <= t_ms:
            goal_deg = wrapped(commands.popleft()[1] - zero_deg)
        camera_deg = goal_deg + (camera_deg - goal_deg) * np.exp(-FRAME_MS / SERVO_MS)


def drawn(wall: MatLike, snapshot: Snapshot) -> MatLike:
    """The wall with the camera's view on it, beside the camera's picture. The ring is the gaze."""
    assert snapshot.gaze.eye_rays is not None
    grid = PIXEL_RAYS.reshape(SIZE[1], SIZE[0], 3)
    border = np.concatenate([grid[0], grid[:, -1], grid[-1, ::-1], grid[::-1, 0]])
    scale = SIZE[1] / wall.shape[0]
    room = cv2.resize(wall, (2 * round(wall.shape[1] * scale / 2), SIZE[1]), interpolation=cv2.INTER_AREA)
    cv2.polylines(room, [on_wall(room, border, snapshot.camera_deg).astype(np.int32)], True, (255, 255, 255), 1)
    picture = snapshot.picture.copy()
    colour = (0, 0, 255) if snapshot.gaze.stale else (0, 255, 0)
    eye_on_wall = on_wall(room, snapshot.gaze.eye_rays, snapshot.camera_deg)[0]
    cv2.circle(room, eye_on_wall.astype(int).tolist(), 9, colour, 2)
    cv2.circle(picture, snapshot.gaze.eyes[0].astype(int).tolist(), 9, colour, 2)
    caption = f"{snapshot.t_ms / 1000:.1f} s  {snapshot.caption}{'  STALE' if snapshot.gaze.stale else ''}"
    return cv2.hconcat([write(room, caption, (10, 345)), picture])


def built_in_wall() -> MatLike:
    """The pictures of the built-in scene, with its portrait standing in for two visitors."""
    with open_source(SCENE_CLIP) as scene:
        gallery = np.asarray(next(iter(scene)).image)
    wall = np.full((900, 1600, 3), (90, 80, 40), np.uint8)
    portrait = cv2.resize(gallery[170:510, 80:370], (218, 255))
    wall[355:610, 424:642] = portrait
    wall[355:610, 958:1176] = portrait[:, ::-1]
    wall[380:510, 705:895] = cv2.resize(gallery[220:510, 440:880], (190, 130))
    wall[170:320, 1150:1300] = cv2.resize(gallery[260:510, 950:1200], (150, 150))
    return wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("picture", nargs="?", help="a wide picture to hang on the wall")
    parser.add_argument("--out", type=Path, default=Path("pan_tilt.mp4"), help="the recording (%(default)s)")
    flags = parser.parse_args()
    wall = cv2.imread(flags.picture) if flags.picture else built_in_wall()
    if wall is None:
        parser.error(f"{flags.picture} is missing, or is not a picture")
    with closing(Movie(flags.out)) as movie:
        for count, snapshot in enumerate(run(wall, seconds=50, cues=DAY)):
            movie.add(np.asarray(drawn(wall, snapshot)), snapshot.t_ms)
            if count % 30 == 0:
                print(f"{snapshot.t_ms / 1000:3.0f} s  camera {snapshot.camera_deg.round()!s:12} {snapshot.caption}")
    print(f"Wrote {flags.out}")


if __name__ == "__main__":
    main()
