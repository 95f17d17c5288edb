"""Made-up text: headlines, whole pages, and the clocks and captions that cameras burn in."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import Size
from streamer.geometry.planes import resized
from streamer.research.drawn.shapes import Colour, contrasting_colour, log_uniform, random_colour

# These come with Matplotlib, so every machine draws the same.
FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONTS = (
    *("DejaVuSans", "DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono", "DejaVuSerif"),
    *("DejaVuSerif-Bold", "STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "cmss10", "cmss10", "cmtt10"),
)
LETTERS = list("eeeeeettttaaaaooooiiinnnssshhhrrrddllcumwfgypbvk")
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
YELLOW = (0, 230, 255)
type Box = tuple[int, int, int, int]  # left, top, right, bottom


@lru_cache(maxsize=512)
def _font(name: str, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_FOLDER / f"{name}.ttf", size_px)


def words(random: Generator, count: int) -> str:
    text = " ".join("".join(random.choice(LETTERS, random.integers(2, 9))) for _ in range(count))
    return str(random.choice([text.capitalize(), text.capitalize(), text.title(), text.upper()]))


class Sheet:
    """A picture to write on, and the mask of its text."""

    def __init__(self, bgr: Pixels, text: Floats | None = None) -> None:
        self._image = Image.fromarray(bgr)
        self._pen = ImageDraw.Draw(self._image)
        self.size = self._image.size
        self.text: Floats = np.zeros(bgr.shape[:2], np.float32) if text is None else resized(text, self.size)

    @property
    def bgr(self) -> Pixels:
        return np.array(self._image)

    def fill(self, box: Box, colour: Colour, corner_px: int = 0) -> None:
        self._pen.rounded_rectangle(box, corner_px, colour)
        self.text[max(box[1], 0) : box[3], max(box[0], 0) : box[2]] = 0

    def paste(self, box: Box, bgr: Pixels, text: Floats) -> None:
        left, top, right, bottom = box
        size = right - left, bottom - top
        self._image.paste(Image.fromarray(cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)), box)
        self.text[top:bottom, left:right] = cv2.resize(text, size, interpolation=cv2.INTER_AREA)

    def write(
        self, place: tuple[int, int], line: str, font: tuple[str, int], colour: Colour, behind: Colour | None = None
    ) -> Box:
        """Writes one line from its top left corner, on a plate if `behind` is given. `font` is a name and a size."""
        left, top, right, bottom = map(int, self._pen.textbbox(place, line, _font(*font)))
        margin = font[1] // 6 + 1
        if behind:
            self.fill((left - 2 * margin, top - 2 * margin, right + 2 * margin, bottom + 2 * margin), behind, margin)
        self._pen.text(place, line, colour, _font(*font))
        self.text[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin] = 1
        return left, top, right, bottom


def _fitted(line: str, font: tuple[str, int], width_px: float) -> str:
    """As much of the line as fits."""
    return line[: max(1, int(len(line) * width_px / _font(*font).getlength(line)))]


def add_headline(random: Generator, sheet: Sheet, background: Colour | None = None) -> Box:
    """A few words of any size, anywhere. Without a known `background` they often get a plate."""
    width, height = sheet.size
    font = str(random.choice(FONTS)), round(log_uniform(random, 0.025, 0.2) * height)
    line = _fitted(words(random, int(random.integers(1, 6))), font, 0.9 * width)
    left = random.uniform(0, max(width - _font(*font).getlength(line), 1))
    place = round(left), round(random.uniform(0, height - 1.3 * font[1]))
    plate = random_colour(random) if random.random() < (0.25 if background else 0.5) else None
    behind = plate or background
    colour = contrasting_colour(random, behind) if behind else (WHITE, BLACK, YELLOW)[random.integers(3)]
    return sheet.write(place, line, font, colour, plate)


def add_burnt_in(random: Generator, sheet: Sheet) -> None:
    """A camera's clock, name or caption, at the top or bottom edge."""
    width, height = sheet.size
    date = "{}-{:02}-{:02}".format(*random.integers((1990, 1, 1), (2040, 13, 29)))
    clock = "{:02}:{:02}:{:02}".format(*random.integers(0, (24, 60, 60)))
    name = f"{words(random, int(random.integers(1, 3)))} {random.integers(20)}"
    line = str(random.choice([clock, f"{date} {clock}", f"{date} {clock}", name, f"{name}  {date} {clock}"]))
    font = str(random.choice(FONTS)), max(7, round(random.uniform(0.028, 0.07) * height))
    line = _fitted(line, font, 0.8 * width)
    room = np.array([width - _font(*font).getlength(line), height - 1.2 * font[1]])
    margins = random.uniform(0, 0.06, 2) * room
    left, top = np.where(random.random(2) < 0.5, margins, room - margins)
    colour = WHITE if random.random() < 0.7 else contrasting_colour(random, BLACK)
    sheet.write((round(left), round(top)), line, font, colour, BLACK if random.random() < 0.4 else None)


def page(random: Generator, size: Size, photographs: Sequence[tuple[Pixels, Floats]]) -> Sheet:
    """Columns of paragraphs, headings, panels and photographs. Each photograph comes with the mask of its text."""
    paper = WHITE if random.random() < 0.6 else random_colour(random)
    sheet = Sheet(np.full((size[1], size[0], 3), paper, np.uint8))
    sixths = np.arange(1, 6) * size[0] // 6
    edges = np.sort([0, size[0], *random.choice(sixths, random.integers(4), replace=False)])
    body_px = log_uniform(random, 0.008, 0.02) * size[0]
    for left, right in zip(edges[:-1] + 10, edges[1:] - 10, strict=True):
        top = int(random.integers(30))
        while top < size[1] - 30:
            bottom = min(top + round(log_uniform(random, 0.05, 0.5) * size[1]), size[1])
            box = int(left), top, int(right), bottom
            kind = random.random()
            colour = random_colour(random) if random.random() < 0.3 else paper
            sheet.fill(box, colour, int(random.integers(8)))
            if kind < 0.3:
                sheet.paste(box, *photographs[int(random.integers(len(photographs)))])
            elif kind < 0.85:
                scale = 1 if random.random() < 0.7 else random.uniform(1.3, 4)
                _add_paragraph(random, sheet, box, round(body_px * scale), colour)
            top = bottom + int(random.integers(4, 40))
    return sheet


def _add_paragraph(random: Generator, sheet: Sheet, box: Box, size_px: int, paper: Colour) -> None:
    left, top, right, bottom = box
    font = str(random.choice(FONTS)), size_px
    ink = (40, 40, 40) if paper == WHITE and random.random() < 0.6 else contrasting_colour(random, paper)
    shortest = random.choice([0.15, 0.85])  # a menu, or running text
    for line_top in range(top + 4, bottom - size_px, round(size_px * random.uniform(1.2, 2.4))):
        line = _fitted(words(random, 30), font, random.uniform(shortest, 0.97) * (right - left))
        sheet.write((left + 4, line_top), line, font, ink)
