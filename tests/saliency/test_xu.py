import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from streamer.saliency.itti import PIXEL_CHANNELS, normalised, pixel_channels
from streamer.saliency.network import NetworkOutput
from streamer.saliency.object_shapes import OBJECT_CHANNELS, SceneObject, detected_objects, objects_in, plain_objects
from streamer.saliency.saliency_map import ATTRIBUTES
from streamer.saliency.segments import PLAIN_OBJECTS
from streamer.saliency.xu import CHANNELS, object_channels, xu_channels, xu_map

GREY = np.full((256, 384, 3), 120, np.uint8)


def shape_of(mask):
    (thing,) = objects_in(mask, np.ones((*mask.shape, 12)))
    return dict(zip(OBJECT_CHANNELS, thing.shape, strict=True))


def meaning_with(**boxes):
    """Attributes in boxes of the 48 x 32 grid."""
    attributes = np.zeros((32, 48, 12), np.float32)
    for name, box in boxes.items():
        attributes[(*box, ATTRIBUTES.index(name))] = 0.9
    return NetworkOutput(np.zeros((2, 64, 96), np.float32), attributes, attributes.max(2), np.zeros(1, np.float32))


@pytest.mark.parametrize(
    ("channel", "usual", "odd"),
    [
        ("colour", ((60, 180, 60), 0), ((60, 60, 180), 0)),
        ("intensity", ((140, 140, 140), 0), ((255, 255, 255), 0)),
        ("orientation", ((255, 255, 255), 0), ((255, 255, 255), 90)),
    ],
)
def test_the_odd_bar_pops_out(channel, usual, odd):
    picture = GREY.copy()
    for x in range(32, 384, 64):
        for y in range(32, 256, 64):
            colour, angle_deg = odd if (x, y) == (288, 96) else usual
            cv2.ellipse(picture, (x, y), (18, 4), angle_deg, 0, 360, colour, cv2.FILLED)
    plane = pixel_channels(picture, (96, 64))[PIXEL_CHANNELS.index(channel)]
    assert np.unravel_index(plane.argmax(), plane.shape) == pytest.approx((24, 72), abs=5)


def test_one_peak_is_kept_and_many_alike_are_suppressed():
    one, many = np.zeros((2, 20, 20), np.float32)
    one[5, 5] = 1
    many[::4, ::4] = 1
    assert normalised(one).max() == 1
    assert normalised(many).max() == 0


def test_a_disc_is_convex_solid_simple_and_round():
    shape = shape_of(cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 60, 1, cv2.FILLED))
    circle = [0.3 * math.sqrt(math.pi), 1, 1, 2 * math.sqrt(math.pi), 0]
    assert list(shape.values()) == pytest.approx(circle, rel=0.06, abs=0.01)


def test_holes_dents_and_length_show_in_their_own_measures():
    ring = shape_of(cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 60, 1, 10))
    assert ring["convexity"] > 0.9 and ring["solidity"] < 0.4
    comb = np.zeros((200, 200), np.uint8)
    comb[20:180, 20:180:8] = 1
    comb[20, 20:175] = 1
    assert shape_of(comb)["convexity"] < 0.2 and shape_of(comb)["complexity"] > 20
    ellipse = shape_of(cv2.ellipse(np.zeros((200, 200), np.uint8), (100, 100), (80, 48), 30, 0, 360, 1, cv2.FILLED))
    assert ellipse["eccentricity"] == pytest.approx(0.8, abs=0.01)


@given(arrays(np.uint8, (12, 15), elements=st.integers(0, 2)))
def test_any_patch_has_measures_in_range(kinds):
    for thing in objects_in(kinds, np.ones((12, 15, 12))):
        size, convexity, solidity, complexity, eccentricity = thing.shape
        assert all(0 <= value <= 1 + 1e-6 for value in (*thing.centre, size, convexity, solidity, eccentricity))
        assert complexity > 3


def test_touching_objects_of_two_kinds_stay_apart():
    text, face = detected_objects(meaning_with(text=np.s_[8:16, 6:18], face=np.s_[8:16, 18:24]))
    assert text.centre == pytest.approx((0.25, 0.375), abs=0.01)
    assert (ATTRIBUTES[text.attributes.argmax()], ATTRIBUTES[face.attributes.argmax()]) == ("text", "face")


def two_discs_under_a_sky():
    picture = GREY.copy()
    picture[:40] = 255, 200, 120
    cv2.circle(picture, (96, 128), 24, (150, 150, 150), cv2.FILLED)
    cv2.circle(picture, (288, 128), 24, (0, 0, 255), cv2.FILLED)
    return picture


def test_plain_objects_come_clearest_first_and_the_background_is_none():
    red, faint = plain_objects(two_discs_under_a_sky(), meaning_with().objectness)
    assert (*red.centre, *faint.centre) == pytest.approx((0.75, 0.5, 0.25, 0.5), abs=0.01)
    assert red.shape[0] == pytest.approx(24 * math.sqrt(math.pi / (256 * 384)), rel=0.06)


def test_a_known_object_is_not_a_plain_one_too():
    (faint,) = plain_objects(two_discs_under_a_sky(), meaning_with(face=np.s_[12:20, 32:40]).objectness)
    assert faint.centre == pytest.approx((0.25, 0.5), abs=0.01)


def test_a_plain_object_fills_the_object_layer_and_leaves_the_semantic_one_empty():
    channels = dict(zip(CHANNELS, xu_channels(two_discs_under_a_sky(), meaning_with(), 33), strict=True))
    assert channels["solidity"][32, 72] > 0.9
    assert not any(channels[name].any() for name in ATTRIBUTES)


@given(st.integers(0, 1000), st.sampled_from([(56, 882), (882, 56), (196, 252)]), st.integers(1, 40))
def test_any_picture_has_a_few_plain_objects_at_most(seed, shape, blocks):
    noise = np.random.default_rng(seed).integers(0, 256, (blocks, blocks, 3), np.uint8)
    things = plain_objects(cv2.resize(noise, shape, interpolation=cv2.INTER_NEAREST), meaning_with().objectness)
    assert len(things) <= PLAIN_OBJECTS
    assert all(np.isfinite(thing.shape).all() for thing in things)


@pytest.mark.parametrize("width_deg", [20, 40])
def test_an_object_is_a_gaussian_of_two_degrees(width_deg):
    faint = SceneObject((0.5, 0.5), (0.1, 1, 1, 4, 0.5), np.full(12, 0.25))
    channels = object_channels([faint], (201, 151), width_deg)
    profile = channels[0, 75]
    degrees = np.linspace(-0.5, 0.5, 201) * width_deg
    assert math.sqrt(np.average(degrees**2, weights=profile)) == pytest.approx(2, rel=0.02)
    assert channels.max((1, 2)) == pytest.approx([1] * 5 + [0.25] * 12)


def test_the_shipped_weights_put_a_face_above_a_tool():
    plane = xu_map(GREY, meaning_with(face=np.s_[12:18, 6:12], operability=np.s_[12:18, 36:42]), 33)
    assert plane.min() >= 0
    assert plane[30, 18] > 1.3 * plane[30, 78] > plane[60, 48]


@pytest.mark.parametrize("width_deg", [0.1, 33, 360])
def test_a_flat_frame_has_empty_channels(width_deg):
    assert not xu_channels(GREY, meaning_with(), width_deg).any()
    assert xu_channels(GREY, meaning_with(), width_deg).shape == (len(CHANNELS), 64, 96) == (20, 64, 96)
    assert np.isfinite(xu_map(GREY, meaning_with(face=np.s_[2:6, 2:6]), width_deg)).all()
