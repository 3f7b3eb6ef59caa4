"""What a fixed camera would see: objects before a background, with changing light, noise and compression."""

import functools
import io
import random

import numpy
from PIL import Image, ImageFilter

SIZE = (640, 480)


@functools.cache
def _noise():
    return numpy.random.default_rng(1).standard_normal(1 << 22, dtype=numpy.float32)


def silhouette(photo, threshold=48):
    """The mask of an object that was photographed on a dark backdrop."""
    bright = Image.fromarray(numpy.asarray(photo).max(axis=2)).point(lambda level: 255 * (level > threshold))
    return bright.filter(ImageFilter.MaxFilter(3)).filter(ImageFilter.MinFilter(3))


def place(background, photo, box, mask=None, gain=1.0):
    """A copy of the background with the photo in the square (left, top, side)."""
    left, top, side = box
    scene = background.copy()
    lit = photo.point(lambda level: min(255, round(level * gain))).resize((side, side), Image.BICUBIC)
    scene.paste(lit, (left, top), mask and mask.resize((side, side), Image.BILINEAR))
    return scene


def nudge(scene, across, down):
    """The scene moved by so many pixels. What comes into view mirrors what is there."""
    reach = max(abs(across), abs(down))
    wider = Image.fromarray(numpy.pad(scene, ((reach, reach), (reach, reach), (0, 0)), "reflect"))
    left, top = reach - across, reach - down
    return wider.crop((left, top, left + scene.width, top + scene.height))


def shoot(scene, seed=0, gain=1.0, noise=3.0, quality=80):
    """A JPEG's bytes. The gain is a number, or an array that multiplies the pixels."""
    pixels = numpy.asarray(scene, dtype=numpy.float32) * numpy.asarray(gain, dtype=numpy.float32)
    start = random.Random(seed).randrange(len(_noise()) - pixels.size)
    pixels += noise * _noise()[start:][: pixels.size].reshape(pixels.shape) + 0.5
    jpeg = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(numpy.uint8)).save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def random_box(rng, size=SIZE, shares=(0.27, 0.75)):
    """A square anywhere in the picture, whose side is some share of its height."""
    side = round(size[1] * rng.uniform(*shares))
    return rng.randint(0, size[0] - side), rng.randint(0, size[1] - side), side
