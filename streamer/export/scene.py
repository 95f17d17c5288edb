"""Draws the built-in scene, a gallery wall, as a seamless loop. `python -m streamer.export.scene` rebuilds the clip.

The photographs come with matplotlib and scikit-learn; docs/demo.md credits them.
"""

import math
from contextlib import closing
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from sklearn.datasets import load_sample_image

from streamer.export.movie import Movie
from streamer.frames.sources import SCENE_CLIP

WIDTH = 1280
HEIGHT = 720
FLOOR_Y = 610
FPS = 30
LOOP_S = 16
CREAM = "#f6efe2"
CORAL = "#f2603f"
GOLD = "#ffc857"
INK = "#15232b"
MATPLOTLIB_DATA = Path(matplotlib.get_data_path())
OVERSAMPLING = 4  # Pillow draws shapes with hard edges, so they are drawn large and shrunk


def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(MATPLOTLIB_DATA / "fonts" / "ttf" / f"{name}.ttf", size)


def wall() -> Image.Image:
    """Three framed photographs under spotlights, and a title."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    spots = ((235, 300, 250), (640, 370, 300), (1055, 300, 260))
    light = sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2 * 0.6) / radius**2) for cx, cy, radius in spots)
    colour = np.where((y < FLOOR_Y)[..., None], (38, 78, 88), (74, 58, 50))
    image = Image.fromarray((colour * (0.5 + 0.62 * np.asarray(light)[..., None])).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, FLOOR_Y - 12, WIDTH, FLOOR_Y), fill="#16303a")
    draw.text((640, 112), "Where would you look?", CREAM, font("STIXGeneral", 62), anchor="mm")

    photographs = (
        (Image.open(MATPLOTLIB_DATA / "sample_data" / "grace_hopper.jpg"), (95, 185, 355, 495), "Grace Hopper"),
        (Image.fromarray(load_sample_image("china.jpg")), (455, 235, 865, 495), "Summer Palace"),
        (Image.fromarray(load_sample_image("flower.jpg")), (965, 275, 1185, 495), "Dahlia"),
    )
    for photograph, (left, top, right, bottom), caption in photographs:
        shadow = Image.new("L", (WIDTH, HEIGHT))
        ImageDraw.Draw(shadow).rectangle((left - 16, top - 4, right + 16, bottom + 28), fill=150)
        image.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(12)))
        draw.rectangle((left - 16, top - 16, right + 15, bottom + 15), fill=CREAM, outline="#1a1512", width=6)
        image.paste(ImageOps.fit(photograph, (right - left, bottom - top), Image.Resampling.LANCZOS), (left, top))
        draw.text(((left + right) / 2, bottom + 48), caption, "#b9cdd0", font("STIXGeneralItalic", 23), anchor="mm")
    return image


def sprite() -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (200 * OVERSAMPLING, 200 * OVERSAMPLING))
    return image, ImageDraw.Draw(image)


def paper_plane() -> Image.Image:
    image, draw = sprite()
    draw.polygon([(640, 400), (250, 420), (230, 540)], "#b8ad98")
    draw.polygon([(640, 400), (160, 250), (250, 400)], "#ffffff")
    draw.polygon([(640, 400), (250, 420), (330, 530)], CREAM)
    return image


def ball() -> Image.Image:
    image, draw = sprite()
    for slice_number, colour in enumerate((CORAL, CREAM, GOLD, CREAM, "#3fb8c9", CREAM)):
        draw.pieslice((250, 250, 550, 550), slice_number * 60, slice_number * 60 + 60, colour)
    draw.ellipse((372, 372, 428, 428), CREAM)
    return image


def badge() -> Image.Image:
    image, draw = sprite()
    corners = [(k * math.pi / 14, 330 if k % 2 else 285) for k in range(28)]
    draw.polygon([(400 + radius * math.cos(angle), 400 + radius * math.sin(angle)) for angle, radius in corners], GOLD)
    draw.multiline_text((400, 400), "LOOK\nHERE", INK, font("DejaVuSans-Bold", 135), anchor="mm", align="center")
    return image


def place(image: Image.Image, thing: Image.Image, x: float, y: float, turn_deg: float, scale: float = 1) -> None:
    """Pastes a sprite with its centre at (x, y), to a fraction of a pixel, turned counter-clockwise."""
    side = max(1, round(thing.width * scale / OVERSAMPLING))
    left = x - side / 2
    top = y - side / 2
    shift = round(left % 1 * thing.width / side), round(top % 1 * thing.width / side)
    turned = thing.rotate(turn_deg, Image.Resampling.BILINEAR, translate=shift).resize((side, side))
    image.paste(turned, (math.floor(left), math.floor(top)), turned)


def draw_scene(path: Path) -> None:
    """One thing happens at a time, and each starts and ends out of sight, so the loop has no seam."""
    background = wall()
    plane = paper_plane()
    beach_ball = ball()
    sticker = badge()
    with closing(Movie(path, preset="slow", crf=22)) as movie:
        for number in range(LOOP_S * FPS):
            t_s = number / FPS
            image = background.copy()
            flown = t_s / 5.5
            if flown < 1:
                swing = 2.4 * math.pi * flown
                place(image, plane, -50 + 1400 * flown, 195 + 45 * math.sin(swing), -14 * math.cos(swing))
            shown_s = t_s - 6.5
            if 0 < shown_s < 2.7:
                spring = 1 - math.exp(-14 * shown_s) * math.cos(18 * shown_s)
                place(image, sticker, 1140, 150, -12 + 4 * math.sin(5 * shown_s), min(spring, (2.7 - shown_s) * 5))
            rolled = (t_s - 9.8) / 6.2
            if 0 < rolled < 1:
                bounce = 170 * (1 - rolled) ** 2 * abs(math.sin(7 * math.pi * rolled**1.3))
                place(image, beach_ball, 1330 - 1380 * rolled, 640 - bounce, 1500 * rolled)
            movie.add(np.ascontiguousarray(np.asarray(image)[..., ::-1]), t_s * 1000)


if __name__ == "__main__":
    draw_scene(SCENE_CLIP)
