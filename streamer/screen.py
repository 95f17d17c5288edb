"""The screen that a frame is viewed on: how wide the frame appears, and how much of a tall page shows at a time.

No recordings of scrolling stand behind this. Every constant but the usual screen is chosen, not fitted.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2

from streamer.frames.frame import Frame
from streamer.frames.scaling import Size
from streamer.options import ClientObject, Options
from streamer.regions import Region

USUAL_HEIGHT_DEG = 25.0  # of the screens in the recordings, which are 33 degrees wide
TALLEST_SCREEN = 2.4  # height over width: a frame taller than any phone is a page
NARROWEST_PAGE_PX = 300
NARROWEST_DESKTOP_PX = 800
# A window's height over its width.
DESKTOP_SHAPE = 9 / 16
PHONE_SHAPE = 2.0
READING_MS = 4000.0  # between scrolls
SCROLL_SHARE = 0.75  # of the window
_READ_WIDTH_PX = 800  # more than the network needs


@dataclass(frozen=True, eq=False)
class Screen:
    """Never changed once made. The model sees only `visible`, under `options`, which are in that frame's pixels."""

    frame: Frame  # as it was sent
    asked: Options  # as the user gave them
    visible: Frame
    options: Options
    top_px: int = 0
    scroll_ms: float = math.inf  # when the window moves on

    @classmethod
    def of(cls, frame: Frame, asked: Options, t_ms: float, last: Self | None) -> Self:
        """A page that is sent again stays where it was scrolled to."""
        window_px = _window_px(frame.size, asked)
        if last and (last.frame.size, last.visible.height) != (frame.size, window_px):
            last = None
        if window_px == frame.height:
            return cls(
                frame, asked, frame, last.options if last and last.asked is asked else _fitted(asked, frame.size)
            )
        if not (last and _is_same_page(frame, last.frame)):
            return cls._of_page(frame, asked, 0, t_ms + READING_MS)
        screen = cls._of_page(frame, asked, last.top_px, last.scroll_ms, last.visible if frame is last.frame else None)
        return replace(screen, options=last.options) if last.asked is asked else screen

    @property
    def is_page(self) -> bool:
        return self.visible is not self.frame

    def scrolled(self) -> Self:
        """At `scroll_ms`. After the page's end comes its top again."""
        lowest_px = self.frame.height - self.visible.height
        top_px = min(self.top_px + math.ceil(SCROLL_SHARE * self.visible.height), lowest_px)
        return self._of_page(self.frame, self.asked, top_px if top_px > self.top_px else 0, self.scroll_ms + READING_MS)

    def showing(self, y_px: float, until_ms: float) -> Self:
        """With this row of the page in the window, which stays for a reading's time after `until_ms`."""
        if self.top_px <= y_px <= self.top_px + self.visible.height:
            return replace(self, scroll_ms=until_ms + READING_MS)
        top_px = min(max(round(y_px - self.visible.height / 2), 0), self.frame.height - self.visible.height)
        return self._of_page(self.frame, self.asked, top_px, until_ms + READING_MS)

    def in_window(self, objects: list[ClientObject]) -> list[ClientObject]:
        return [_raised(thing, self.top_px) for thing in objects] if self.top_px else objects

    @classmethod
    def _of_page(cls, page: Frame, asked: Options, top_px: int, scroll_ms: float, visible: Frame | None = None) -> Self:
        size = page.width, _window_px(page.size, asked)
        options = _fitted(asked, size)
        if top_px and options.regions:
            options = options.model_copy(update={"regions": tuple(_raised(one, top_px) for one in options.regions)})
        return cls(page, asked, visible or _window(page, top_px, size), options, top_px, scroll_ms)


def _window_px(size: Size, options: Options) -> int:
    """How many of the frame's rows show at a time."""
    width, height = size
    if options.has_lens or options.viewport_px == 0:
        return height
    if options.viewport_px:
        return min(max(options.viewport_px, width // 8), height)
    fits = "width_deg" in options.model_fields_set and options.width_deg * height / width <= 1.5 * USUAL_HEIGHT_DEG
    if fits or height <= TALLEST_SCREEN * width or width < NARROWEST_PAGE_PX:
        return height
    return round(width * (DESKTOP_SHAPE if width >= NARROWEST_DESKTOP_PX else PHONE_SHAPE))


def _fitted(options: Options, size: Size) -> Options:
    """Unless its width is known, a frame is taken to fit inside the usual screen."""
    width_deg = max(USUAL_HEIGHT_DEG * size[0] / size[1], 1.0)
    if options.has_lens or "width_deg" in options.model_fields_set or width_deg >= options.width_deg:
        return options
    return options.model_copy(update={"width_deg": width_deg})


def _window(page: Frame, top_px: int, size: Size) -> Frame:
    scale = min(_READ_WIDTH_PX / page.width, 1)
    pixels = page.bgr((round(scale * page.width), max(round(scale * page.height), 1)))
    first = min(round(scale * top_px), len(pixels) - 1)
    return Frame(size, Frame.from_array(pixels[first : first + max(round(scale * size[1]), 1)]))


def _is_same_page(one: Frame, other: Frame) -> bool:
    """Whether they differ by much less than either varies, as when a banner has changed."""
    if one is other:
        return True
    first = one.grey((32, 128))
    second = other.grey((32, 128))
    return cv2.norm(first, second) / math.sqrt(first.size) <= 0.5 * float(first.std()) + 1


def _raised[Shape: (Region, ClientObject)](shape: Shape, by_px: int) -> Shape:
    if shape.box:
        left, top, right, bottom = shape.box
        return shape.model_copy(update={"box": (left, top - by_px, right, bottom - by_px)})
    if shape.polygon:
        return shape.model_copy(update={"polygon": tuple((x, y - by_px) for x, y in shape.polygon)})
    return shape
