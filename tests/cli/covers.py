"""Seeded printed covers, and cluttered scenes that show them at known corners."""

import functools
import math
import random

import numpy
import pictures
from PIL import Image, ImageDraw, ImageFilter

SIZE = (640, 480)
COVER = (240, 320)


@functools.cache
def cover(seed):
    """Large shapes under many small ones, as a picture lies under print. Never draw on the result."""
    rng = random.Random(f"cover {seed}")
    image = pictures.scene(f"cover {seed}", (2 * COVER[0], 2 * COVER[1]))
    draw = ImageDraw.Draw(image)
    for _ in range(150):
        x, y, reach = rng.uniform(0, image.width), rng.uniform(0, image.height), rng.uniform(10, 36)
        corners = [(x + rng.uniform(-reach, reach), y + rng.uniform(-reach, reach)) for _ in range(4)]
        draw.polygon(corners, fill=tuple(rng.randrange(256) for _ in range(3)))
    return image.reduce(2)


@functools.cache
def room(seed):
    """Clutter that is like no cover. Never draw on the result."""
    scene = pictures.scene(f"room {seed}", SIZE)
    for number in range(6):
        corners = pose(60 + 104 * number, 70 + 340 * (number % 2), 0.4, 50 * number)
        scene = lay(scene, cover(f"room {seed} {number}"), corners)
    return scene


def pose(x, y, scale, degrees=0, lean=0):
    """A cover's corners, clockwise from its own top left. `lean` narrows its top, as perspective does."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = scale * COVER[0] / 2, scale * COVER[1] / 2
    top = across * (1 - lean)
    upright = [(-top, -down), (top, -down), (across, down), (-across, down)]
    return [(x + u * cos - v * sin, y + u * sin + v * cos) for u, v in upright]


def lay(scene, picture, corners):
    """A copy of the scene with the picture at those corners."""
    left, top = numpy.floor(numpy.min(corners, axis=0)).astype(int)
    right, bottom = numpy.ceil(numpy.max(corners, axis=0)).astype(int)
    own = [(0, 0), (picture.width, 0), picture.size, (0, picture.height)]
    equations = []
    for (x, y), (u, v) in zip(numpy.subtract(corners, (left, top)), own):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    inverse = numpy.linalg.solve(equations, numpy.ravel(own))
    soft = picture.filter(ImageFilter.GaussianBlur(0.6)).convert("RGBA")
    laid = soft.transform((right - left, bottom - top), Image.PERSPECTIVE, list(inverse), Image.BILINEAR)
    scene = scene.copy()
    scene.paste(laid, (left, top), laid)
    return scene


def arrange(scene, things):
    """A copy of the scene with a cover for each (seed, corners)."""
    for seed, corners in things:
        scene = lay(scene, cover(seed), corners)
    return scene


def with_hand(scene, x, y):
    """A copy in which an arm in a patterned sleeve reaches up to that place."""
    scene = lay(
        scene, cover("sleeve"), [(x - 40, y + 50), (x + 40, y + 50), (x + 60, y + 190), (x - 60, y + 190)]
    )
    draw = ImageDraw.Draw(scene)
    skin = {"fill": (214, 160, 130), "outline": (140, 90, 70), "width": 2}
    draw.ellipse((x - 44, y - 6, x + 44, y + 66), **skin)
    for finger in range(4):
        left = x - 40 + 20 * finger
        draw.rounded_rectangle((left, y - 34 - 8 * (finger in (1, 2)), left + 19, y + 20), 9, **skin)
    return scene
