"""One stream's saliency, at two rates: the network a few times a second, and motion on every frame."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from streamer.frames.frame import Frame
from streamer.geometry.displacement import share_in_view
from streamer.geometry.homography import Homography
from streamer.motion.analyser import NO_MOTION, Motion
from streamer.motion.cuts import Transition
from streamer.motion.thumbnail import thumbnail
from streamer.options import ClientObject, Options
from streamer.saliency.activity import ActivityChannels
from streamer.saliency.centre import OffRest, frame_centre_channels
from streamer.saliency.classifier import CategoryGuess
from streamer.saliency.content import ContentChannels, blank_content
from streamer.saliency.content_models import map_size
from streamer.saliency.lasting_objects import LastingObjects
from streamer.saliency.passes import Passes
from streamer.saliency.presets import Presets
from streamer.saliency.readout import Channels
from streamer.saliency.saliency_map import SaliencyMap
from streamer.saliency.scene_state import Scene
from streamer.saliency.schedule import REST_MS
from streamer.saliency.steering import steered

POLL_MS = 50  # how often a live stream that gets no frames looks whether a pass has ended


class Saliency:
    """Frames and times in, maps out. Make one call at a time.

    With an `executor` the network runs in the background, and the result is the same. A `live` stream does not wait
    for it, and runs it less often where the machine is slow; its results do not repeat exactly.
    """

    # These are set by the first frame.
    _frame: Frame
    _scene: Scene
    _options: Options
    _map: SaliencyMap

    def __init__(self, presets: Presets, executor: Executor | None = None, live: bool = False) -> None:
        self._presets = presets
        self._passes = Passes(executor, live, presets.budget)
        self._content: ContentChannels | None = None
        self._outdated = False  # the content only stands in until the next pass
        self._unfollowed = NO_MOTION  # the newest frame's, until `prepare` has followed its flow
        self._guess = CategoryGuess()
        self._objects: tuple[ClientObject, ...] = ()
        self._lasting_objects = LastingObjects()
        self._off_rest: OffRest = None
        self._t_ms = -math.inf
        self._frame_ms = -math.inf
        self._steady = False  # the same frame would give the same map

    def see(
        self,
        frame: Frame,
        t_ms: float,
        options: Options,
        objects: Sequence[ClientObject] = (),
        camera: Homography = None,
        off_rest: OffRest = None,
    ) -> SaliencyMap:
        """The map of the next frame. `camera` is the camera's move since the last, where the caller knows it.

        `off_rest` is how far a robot's camera has turned from straight ahead; see `frame_centre_channels`.
        """
        self.prepare()
        interval_ms = t_ms - self._frame_ms
        first = self._frame_ms == -math.inf
        if first or options.saliency != self._options.saliency:
            self._forget()
        motion, changed = self._start(frame, t_ms) if first else self._step(frame, t_ms, camera)
        objects = self._lasting_objects.step(objects, t_ms, motion, frame.size)
        same_input = not first and options is self._options and objects == self._objects and off_rest == self._off_rest
        same_map = self._steady and not changed and same_input
        self._frame = frame
        self._options = options
        self._objects = objects
        self._off_rest = off_rest
        self._t_ms = self._frame_ms = t_ms
        if not (same_map and camera is None):
            self._run_network(interval_ms)
            self._map = self._read_out(motion)
        return self._map

    def reweigh(self, options: Options) -> SaliencyMap:
        """The last frame's map under other options. Time does not advance, so it tells of no cut or motion."""
        self.prepare()
        if options.saliency != self._options.saliency:
            self._forget()
        self._options = options
        self._run_network(frame_interval_ms=0)
        self._map = self._read_out(NO_MOTION)
        return self._map

    @property
    def next_refresh_ms(self) -> float:
        """When `refresh` may have something new, if no frame comes first."""
        if self._steady:
            return math.inf
        return self._t_ms + (POLL_MS if self._passes.running else REST_MS / 4)

    def refresh(self, t_ms: float) -> SaliencyMap | None:
        """For a live stream between frames: a better map of the last frame, if there is one by now."""
        if t_ms < self.next_refresh_ms:
            return None
        self.prepare()
        self._t_ms = t_ms
        stopped = t_ms - self._frame_ms >= REST_MS and not self._scene.settled(t_ms)
        if stopped:  # the video has become a still
            self._scene = Scene(self._scene.grey, t_ms)
        if not self._run_network(frame_interval_ms=0, ease=False) and not stopped:
            return None
        self._map = self._read_out(NO_MOTION)
        return self._map

    def stop_waiting(self) -> None:
        """Any thread may call it. See `Passes.stop_waiting`."""
        self._passes.stop_waiting()

    @property
    def can_prepare(self) -> bool:
        return self._unfollowed.measure_flow is not None

    def prepare(self) -> None:
        """Measures the newest frame's optical flow, and moves the channels on by it to where things will be next.

        A frame's own map does not rest on its flow, so this can wait until the map is sent. The next call would do it.
        """
        flow = self._unfollowed.flow
        self._unfollowed = NO_MOTION
        if flow is not None:
            self._scene.activity.follow_flow(flow)
            self._passes.follow_flow(flow)
            if self._content:
                self._content.follow_flow(flow)

    def channels(self) -> Channels:
        """What the last frame's map is made from."""
        content = self._content.read(self._t_ms) if self._content else blank_content(map_size(self._frame.size))
        scene = self._scene
        activity = ActivityChannels(scene.activity.size) if scene.settled(self._t_ms) else scene.activity
        centre = frame_centre_channels(activity.size, self._off_rest)
        width_deg = self._options.width_deg
        return Channels(content, centre, activity.planes, scene.edges(), activity.liveliness, width_deg)

    def _start(self, frame: Frame, t_ms: float) -> tuple[Motion, bool]:
        self._scene = Scene(thumbnail(frame), t_ms)
        return NO_MOTION, True

    def _step(self, frame: Frame, t_ms: float, camera: Homography) -> tuple[Motion, bool]:
        """Follows the picture to this frame. Gives its motion, and whether it differs from the last at all."""
        scene = self._scene
        grey = scene.grey if frame is self._frame else thumbnail(frame)
        same_shape = grey.shape == scene.grey.shape and map_size(frame.size) == map_size(self._frame.size)
        changed = not same_shape or frame.size != self._frame.size or grey.tobytes() != scene.grey.tobytes()
        motion = scene.step(grey if changed else scene.grey, t_ms, camera) if same_shape else Motion(Transition.CUT)
        stands_alone = changed and t_ms - self._frame_ms >= REST_MS

        if motion.transition is Transition.CUT or stands_alone:
            self._scene = Scene(grey, t_ms)
            if not stands_alone:
                self._scene.follow_on(scene)
            motion = replace(motion, measure_flow=None)
        if motion.transition is Transition.CUT:
            self._forget()
        elif motion.transition is Transition.JUMP or stands_alone:
            self._outdate()
        self._unfollowed = motion
        self._passes.add_frame(motion, changed)
        if self._content:
            self._content.follow_camera(motion)
        return motion, changed

    def _outdate(self) -> None:
        self._outdated = True
        self._steady = False
        self._passes.cancel()

    def _forget(self) -> None:
        self._outdate()
        self._content = None
        self._guess.reset()

    def _run_network(self, frame_interval_ms: float, ease: bool = True) -> bool:
        """Gives whether new content came."""
        model = self._presets[self._options.saliency].content
        usable = None if self._outdated else self._content
        found = model and self._passes.run(
            partial(model, self._frame, self._options.width_deg),
            self._t_ms,
            in_view=share_in_view(usable.displacement) if usable else 0,
            at_rest=self._scene.at_rest(self._t_ms),
            frame_interval_ms=frame_interval_ms,
        )
        if found:
            shown = usable.read(self._t_ms) if usable and ease else None
            self._content = ContentChannels(*found, self._t_ms, shown)
            self._outdated = False
        easing = self._content is not None and self._content.easing(self._t_ms)
        has_seen_all = model is None or (self._passes.idle and not self._outdated and not easing)
        self._steady = has_seen_all and self._scene.settled(self._t_ms)
        return bool(found)

    def _read_out(self, motion: Motion) -> SaliencyMap:
        options = self._options
        output = self._content.content.output if self._content else None
        category = options.category
        if category == "auto":
            category = self._guess.update(output.embedding, self._t_ms) if output else self._guess.category
        readout = self._presets[options.saliency].readout(category)
        density = readout(self.channels())
        plain = SaliencyMap(
            density,
            output.attributes if output else None,
            category,
            cut=motion.transition is Transition.CUT,
            moving=not self._scene.at_rest(self._t_ms),
            motion=motion,
            objects=self._objects,
            frame_size=self._frame.size,
            off_rest=self._off_rest,
            to_attributes=self._content.displacement if self._content else None,
        )
        self._steady &= not (plain.cut or motion.has_motion)
        return steered(plain, options)
