"""What the page draws, and its keys."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.clients.web.browsing import (
    AMBER,
    GREY,
    box,
    centre,
    draw_gaze_to,
    expect_notice,
    expect_status,
    open_paused,
    shot,
)
from tests.serving import ask, jpeg, producer, receive, serving, until, watcher


@pytest.mark.parametrize("size", [(640, 360), (300, 600)])
def test_the_mark_lands_on_the_gaze_at_any_window_shape(page, server, size):
    page.goto(f"{server.http_url}/?watch=robot")
    expect_notice(page, "robot is not running")
    page.click("#trails")
    with producer(server, "robot", clock="frames", seed=1) as robot:
        gaze = draw_gaze_to(robot, size, [0.2, 0.7, 0.3, 0.8], "<b>cup</b>")
        last = gaze["fixations"][-1]
        expect(page.locator("#label")).to_have_text("<b>cup</b>")
        expect(page.locator("#polar canvas").nth(last["cell"] - 1)).to_have_class("lit")
        expect(page.locator("#category")).to_be_disabled()
        expect(page.locator("#ball")).to_have_attribute("transform", re.compile(r"translate\(-1\d\S* [4-7]"))

        def lands():
            image = shot(page)
            shown = box(image, GREY, 3)
            mark = centre(image, AMBER)
            return shown and mark is not None and np.abs(shown[0] + shown[1] * gaze["eyes"][0] / size - mark).max() < 2

        for width, height in [(1500, 560), (850, 1000), (360, 740), (740, 360)]:
            page.set_viewport_size({"width": width, "height": height})
            until(lands)
            assert np.divide(*box(shot(page), GREY, 3)[1]) == pytest.approx(np.divide(*size), rel=0.02)
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_tall_picture_scrolls_to_the_amber_ring(page, server):
    page.goto(f"{server.http_url}/?watch=reader")
    expect_status(page, "Waiting")
    with producer(server, "reader", clock="frames", seed=1) as robot:
        draw_gaze_to(robot, (400, 2000), [0.1, 0.6, 0.4, 0.7])
        expect(page.locator("#label")).to_have_text("thing")
        page.click("#trails")
        until(lambda: centre(shot(page), AMBER) is not None)
        assert box(shot(page), GREY, 3)[1][0] > 400


def test_the_heat_map_leaves_clearest_what_it_marks(page, server):
    page.goto(f"{server.http_url}/?watch=heat")
    expect_status(page, "Waiting")
    page.click("#trails")
    with producer(server, "heat", clock="frames") as robot:
        thing = {"box": [20, 80, 120, 160], "weight": 1000}
        ask(robot, type="frame", t_ms=0, image=jpeg(), objects=[thing])
        corner, size = until(lambda: box(shot(page), GREY, 3))
        expect(page.locator("#heat-key")).to_be_hidden()
        page.keyboard.press("h")
        expect(page.locator("#heat-key")).to_be_visible()

        def change_at(x, y):
            column, row = (corner + size * (x, y) / (320, 180)).astype(int)
            return np.abs(shot(page)[row, column] - np.array(GREY)).max()

        until(lambda: change_at(280, 150) > 50)
        assert change_at(70, 120) < 25


def test_pause_holds_the_picture_and_the_rings_and_says_so(page, server):
    open_paused(page, server, "?stream=pause")
    expect(page.locator("#paused")).to_be_visible()

    def is_still_while_the_eyes_move_on():
        before = shot(page)
        with watcher(server, "pause") as later:
            until(lambda: receive(later, "gaze")["fixations"] and receive(later, "gaze")["fixations"])
        return np.array_equal(before, shot(page))

    until(is_still_while_the_eyes_move_on)
    page.keyboard.press("p")
    expect_status(page, "Live")
    expect(page.locator("#paused")).to_be_hidden()


def test_keys_work_after_a_menu_and_a_held_key_counts_once(page, server):
    open_paused(page, server)
    page.focus("#category")
    for key, button, pressed in [("t", "#trails", "false"), ("H", "#heat", "true"), ("p", "#pause", "false")]:
        page.keyboard.press(key)
        expect(page.locator(button)).to_have_attribute("aria-pressed", pressed)
    for _ in range(4):  # the later ones are repeats
        page.keyboard.down("p")
    page.keyboard.up("p")
    expect(page.locator("#pause")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("f")
    expect(page.locator("#screen:fullscreen")).to_be_focused()
    page.keyboard.press("f")
    expect(page.locator("#category")).to_be_focused()
    expect(page.locator("#category")).to_have_value("natural")


CLIPPED = """() => [...document.querySelectorAll("button, select, input, output, #notice")].filter((control) => {
  const own = control.getBoundingClientRect();
  for (let parent = control.parentElement; own.width && parent !== document.body; parent = parent.parentElement) {
    const { left, right, top, bottom } = parent.getBoundingClientRect();
    if (own.left < left - 1 || own.right > right + 1 || own.top < top - 1 || own.bottom > bottom + 1) return true;
  }
  return own.right > innerWidth || (control.matches("button") && control.scrollWidth > control.clientWidth);
}).map((control) => control.id || control.name)"""


def test_no_control_is_clipped_on_any_screen(page):
    def check():
        for width, height in [(320, 568), (390, 844), (740, 360), (830, 540), (1024, 640), (1920, 1080)]:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(CLIPPED) == [], (width, height)

    with serving(token="secret") as server:
        page.goto(f"{server.http_url}/?weights=face:3#token=wrong")
        expect_notice(page, "not this server's token")
        page.click("#pause")
        check()
        page.fill("#token", "secret")
        page.keyboard.press("Enter")
        expect(page.locator("#steered")).to_be_visible()
        check()
