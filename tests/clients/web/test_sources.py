"""What the page plays: the scene, a camera, a screen and files."""

import subprocess

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from streamer.export.files import export
from streamer.models import Models
from streamer.options import Options
from tests.clients.web.browsing import (
    AMBER,
    GREY,
    RED,
    box,
    centre,
    choose_file,
    decoded,
    expect_notice,
    expect_status,
    open_live,
    open_paused,
    shot,
    summary,
)
from tests.serving import ask, jpeg, producer, receive, until, watcher

COUNT_LOOPS = """() => {
  const { play } = HTMLMediaElement.prototype;
  window.loops = 0;
  HTMLMediaElement.prototype.play = function () { this.onseeked = () => loops++; return play.call(this); };
}"""
KEEP_CAMERA = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wishes) => (window.opened = await open(wishes));
"""


def test_it_opens_moving_with_nothing_from_elsewhere(page, server):
    requests = []
    page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    open_live(page, server)
    expect(page.locator("#delay")).not_to_have_text("–")  # noqa: RUF001
    first = shot(page)
    eyes = page.locator("#ball").get_attribute("transform")
    assert first.std() > 20
    until(lambda: cv2.absdiff(first, shot(page)).max() > 100)
    expect(page.locator("#ball")).not_to_have_attribute("transform", eyes)
    assert all(url.startswith(server.http_url) for url in requests)


def test_the_camera_is_looked_at_and_turned_off_again(page, server):
    page.context.grant_permissions(["camera"])
    page.add_init_script(KEEP_CAMERA)
    open_paused(page, server, "?observers=1&stream=camera")
    page.keyboard.press("t")
    page.click("#camera")
    until(lambda: summary(server, "camera").get("height") == 416)  # 4:3, at the size that the page sends

    def on_the_disc():
        image = shot(page)
        mark = centre(image, AMBER)
        disc = box(image, RED)
        return disc and mark is not None and np.hypot(*(mark - centre(image, RED))) < disc[1][0]

    until(on_the_disc)
    page.click("#scene")
    until(lambda: not page.evaluate("opened.active"))


def test_a_refused_camera_is_said_plainly_and_the_scene_plays_on(page, server):
    open_paused(page, server)
    page.click("#camera")
    expect_notice(page, "camera was refused")
    expect(page.locator("#scene")).to_have_attribute("aria-pressed", "true")


def test_a_dropped_picture_an_overlay_from_simulate_and_a_bad_file(page, server, tmp_path):
    open_paused(page, server, "?stream=files")
    files = page.evaluate_handle(
        "data => { const files = new DataTransfer();"
        "files.items.add(new File([new Uint8Array(data)], 'a.jpg', {type: 'image/jpeg'})); return files; }",
        list(jpeg(200, 300)),
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": files})
    until(lambda: summary(server, "files").get("height") == 300)
    choose_file(page, "<i>.mp4", "video/mp4", b"no video")
    expect_notice(page, "cannot play <i>.mp4")
    overlay = tmp_path / "overlay.mp4"
    export("scene", [overlay], Options(), Models(), limit_ms=300)
    page.set_input_files("#chooser", overlay)
    until(lambda: summary(server, "files").get("height") == 360)


def test_a_shared_screen_plays_until_it_is_stopped(page, server):
    page.add_init_script(
        "const open = navigator.mediaDevices.getDisplayMedia.bind(navigator.mediaDevices);"
        "navigator.mediaDevices.getDisplayMedia = async (wishes) =>"
        "  (window.opened = await open({ ...wishes, preferCurrentTab: true }));"
    )
    open_paused(page, server)
    page.click("#share")
    expect(page.locator("#share")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#polar .lit")).to_have_count(1)
    page.evaluate("opened.getVideoTracks()[0].dispatchEvent(new Event('ended'))")
    expect_notice(page, "shared screen has stopped")
    expect(page.locator("#scene")).to_have_attribute("aria-pressed", "true")


def test_a_frame_waits_for_its_own_gaze(page, server):
    page.add_init_script(
        "const send = WebSocket.prototype.send;"
        "WebSocket.prototype.send = function (data) { window.held ? held.push(() => send.call(this, data))"
        "  : send.call(this, data); };"
    )
    open_paused(page, server)
    page.evaluate("window.held = []")
    until(lambda: page.evaluate("held.length") == 2)
    expect(page.locator("#fps")).to_have_text("0")
    assert page.evaluate("held.length") == 2
    page.evaluate("held.forEach((send) => send()); held = null")
    expect(page.locator("#fps")).not_to_have_text("0")


def test_an_unplugged_camera_is_said_and_takes_no_stream_back(page, server):
    page.context.grant_permissions(["camera"])
    page.add_init_script(KEEP_CAMERA)
    open_paused(page, server, "?stream=unplugged")
    page.click("#camera")
    until(lambda: summary(server, "unplugged").get("height") == 416)
    with producer(server, "unplugged", observers=2) as other:
        expect_status(page, "Stopped")
        # What a browser does when the device goes.
        page.evaluate("const [track] = opened.getTracks(); track.stop(); track.dispatchEvent(new Event('ended'))")
        expect_notice(page, "The camera has stopped")
        expect(page.locator("#scene")).to_have_attribute("aria-pressed", "true")
        assert ask(other, type="frame", image=jpeg())["type"] == "gaze"


def first_half_of_a_clip(ffmpeg, path, *flags):
    clip = ["-f", "lavfi", "-i", "testsrc2=size=160x120:rate=15:duration=4"]
    subprocess.run([ffmpeg, "-v", "error", *clip, *flags, path], check=True)
    return path.read_bytes()[: path.stat().st_size // 2]


def test_an_mp4_that_is_cut_short_is_said(page, server, require_program, tmp_path):
    half = first_half_of_a_clip(require_program("ffmpeg"), tmp_path / "a.mp4", "-movflags", "faststart")
    open_paused(page, server, "?stream=mp4")
    choose_file(page, "cut.mp4", "video/mp4", half)
    expect_notice(page, "cut.mp4 is damaged or cut short")
    until(lambda: summary(server, "mp4").get("height") == 360)
    expect(page.locator("#scene")).to_have_attribute("aria-pressed", "true")


def test_a_webm_that_is_cut_short_loops_what_is_there(page, server, require_program, tmp_path):
    half = first_half_of_a_clip(require_program("ffmpeg"), tmp_path / "a.webm", "-deadline", "realtime")
    open_paused(page, server)
    page.evaluate(COUNT_LOOPS)
    choose_file(page, "cut.webm", "video/webm", half)
    until(lambda: page.evaluate("loops") >= 2)
    expect_status(page, "Live")


def test_without_its_scene_it_says_so_and_plays_a_file(page, server):
    page.route("**/scene.mp4", lambda route: route.abort())
    page.goto(server.http_url)
    expect_notice(page, "The scene could not be fetched")
    expect_status(page, "No new frames")
    choose_file(page, "a.jpg", "image/jpeg", jpeg())
    expect_status(page, "Live")


def test_a_video_that_stands_still_is_not_called_live(page, server):
    page.add_init_script("HTMLMediaElement.prototype.play = () => Promise.reject(new Error('saving power'))")
    page.goto(server.http_url)
    expect_notice(page, "The video is not moving")
    expect_status(page, "No new frames")


@pytest.mark.parametrize("size", ["", 'viewBox="0 0 200 100"', 'width="100%" height="100%"'])
def test_a_drawing_with_no_size_is_shown(page, server, size):
    open_paused(page, server)
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><rect width="100%" height="100%" fill="#808080"/></svg>'
    choose_file(page, "drawing.svg", "image/svg+xml", drawing.encode())
    until(lambda: (np.abs(shot(page) - np.array(GREY)) < 3).mean() > 0.4)
    expect(page.locator("#polar .lit")).to_have_count(1)
    expect_status(page, "Live")


@pytest.mark.parametrize("ink", [0, 255])
def test_a_clear_picture_stands_out_from_its_ground_for_visitor_and_server(page, server, ink):
    logo = np.full((180, 320, 4), (ink, ink, ink, 0), np.uint8)
    logo[:, :160, 3] = 255

    def contrast(image):
        height, width = image.shape[:2]
        band = image[height * 2 // 5 : height * 3 // 5]
        return abs(np.median(band[:, width // 3 : width // 2]) - np.median(band[:, width // 2 : width * 2 // 3]))

    open_paused(page, server, "?stream=logo")
    choose_file(page, "logo.png", "image/png", cv2.imencode(".png", logo)[1].tobytes())
    until(lambda: summary(server, "logo").get("height") == 180)
    until(lambda: contrast(shot(page)) > 200)
    with watcher(server, "logo", preview=1) as watching:
        assert contrast(decoded(receive(watching, "preview")["image"])) > 200


def test_a_full_page_screenshot_is_wide_enough_to_read(page, server):
    open_paused(page, server, "?stream=tall")
    choose_file(
        page, "page.jpg", "image/jpeg", cv2.imencode(".jpg", np.full((6144, 1366, 3), 128, np.uint8))[1].tobytes()
    )
    expect(page.locator("#tall-key")).to_be_visible()
    until(lambda: (shown := box(shot(page), GREY, 3)) and shown[1][0] > 400)
    assert until(lambda: summary(server, "tall").get("width")) == 640
