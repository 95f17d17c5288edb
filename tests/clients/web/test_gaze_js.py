import json
import re

from playwright.sync_api import expect

from tests.serving import get, serving, until

USE_CLIENT = """async ({ server, token }) => {
  const { GazeStream, listStreams } = await import(`${server}/gaze.js`);
  const stream = new GazeStream("mine", { token, clock: "frames", observers: 2, maps: 1, weights: { text: 3 } });
  const hello = await new Promise((resolve) => stream.on("hello", resolve));
  const errors = [];
  stream.on("error", ({ message }) => errors.push(message));
  const canvas = document.createElement("canvas");
  const changed = [await stream.change({ sample_hz: 100 }), await stream.change({ obsevers: 3 })];
  const [first, second, third] = await Promise.all([0, 500, 600].map((t_ms) => stream.send(canvas, { t_ms })));
  return {
    weights: hello.options.weights, changed, errors, third,
    size: [first.width, first.height],
    mapSum: Math.round(first.saliency.data.reduce((sum, value) => sum + value) * 1000) / 1000,
    sampleValues: second.samples.xy.length,
    names: (await listStreams({ token })).map(({ name }) => name),
  };
}"""


GIVE_REGIONS = """async (regions) => {
  const { GazeStream } = await import("./gaze.js");
  const stream = new GazeStream("areas", { regions });
  const first = await new Promise((resolve) => stream.on("hello", resolve).on("close", resolve));
  stream.close();
  return first.options?.regions.map(({ label }) => label) ?? first.reason;
}"""


def test_regions_are_taken_on_connecting(page, server):
    page.goto(f"{server.http_url}/healthz")
    regions = [{"label": "logo", "box": [0, 0, 200, 80]}, {"label": "menu", "polygon": [[0, 0], [9, 0], [0, 9]]}]
    assert page.evaluate(GIVE_REGIONS, regions) == ["logo", "menu"]
    assert page.evaluate(GIVE_REGIONS, []) == []


def test_the_module_works_from_another_site(page, server):
    with serving(token="secret", origins=[server.http_url]) as other:
        page.goto(f"{server.http_url}/healthz")
        got = page.evaluate(USE_CLIENT, {"server": other.http_url, "token": "secret"})
    assert "obsevers" in got.pop("errors")[0]
    assert got == {
        "weights": {"text": 3},
        "changed": [True, False],
        "third": None,  # two were unanswered
        "size": [300, 150],
        "mapSum": 1,
        "sampleValues": 2 * 50 * 2,
        "names": ["mine"],
    }


def test_the_example_hits_its_targets(page, server):
    page.goto(f"{server.http_url}/example.html")
    expect(page.locator("output")).to_have_text(re.compile(r"[3-9]|\d\d"))


def test_the_example_asks_for_a_token_and_runs_in_two_tabs(page):
    with serving(token="a+b") as server:
        page.goto(f"{server.http_url}/example.html")
        expect(page.get_by_role("alert")).to_contain_text("#token=")
        page.evaluate("location.hash = 'token=a+b'")
        page.context.new_page().goto(f"{server.http_url}/example.html#token=a+b")
        until(lambda: len(json.loads(get(server, "/v1/streams", Authorization="Bearer a+b")[1])["streams"]) == 2)
        expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
