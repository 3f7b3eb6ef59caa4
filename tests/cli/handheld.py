"""Seeded bursts, as a camera in the hand would take them."""

import datetime
import math

import numpy as np
from PIL import Image, ImageDraw

BLURS = ("gaussian", "defocus", "motion")
NOON = datetime.datetime(2024, 5, 1, 12)


def exif(seconds, camera="Handy 1"):
    tags = Image.Exif()
    tags[0x0110] = camera
    tags[0x8769] = {0x9003: (NOON + datetime.timedelta(seconds=seconds)).strftime("%Y:%m:%d %H:%M:%S")}
    return tags


def view(scene, size, across=0, down=0, degrees=0, share=0.88):
    """A share of the scene's width, off its middle by fractions of the frame."""
    # A small frame is drawn twice as large, so that interpolation does not blur some frames more than others.
    over = 2 if size[0] < 1000 else 1
    width, height = size[0] * over, size[1] * over
    step = share * min(scene.width / width, scene.height / height)
    cos, sin = step * math.cos(math.radians(degrees)), step * math.sin(math.radians(degrees))
    left = scene.width / 2 + step * across * width - (cos * width - sin * height) / 2
    top = scene.height / 2 + step * down * height - (sin * width + cos * height) / 2
    matrix = (cos, -sin, left, sin, cos, top)
    return scene.transform((width, height), Image.AFFINE, matrix, Image.BICUBIC).reduce(over)


def blur(image, kind, radius, rng):
    """`radius`, in pixels, is a Gaussian's deviation, a disc's radius, or half of a streak's length."""
    u = np.fft.rfftfreq(image.width)[None].astype("f4") * radius
    v = np.fft.fftfreq(image.height)[:, None].astype("f4") * radius
    angle = rng.uniform(0, math.pi)
    if kind == "gaussian":
        transfer = np.exp(-2 * math.pi**2 * (u * u + v * v))
    elif kind == "motion":
        transfer = np.sinc(2 * (u * math.cos(angle) + v * math.sin(angle)))
    else:
        places, frequencies = np.linspace(-1, 1, 201), np.linspace(0, radius, 2000)
        chords = np.sqrt(1 - places**2)
        profile = np.cos(2 * math.pi * np.outer(frequencies, places)) @ chords / chords.sum()
        transfer = np.interp(np.hypot(u, v), frequencies, profile)
    bands = (np.fft.irfft2(np.fft.rfft2(band) * transfer, image.size[::-1]) for band in image.split())
    return Image.merge(image.mode, [Image.fromarray(b.round().clip(0, 255).astype("u1")) for b in bands])


def expose(image, gain, noise, rng):
    levels = np.asarray(image, "f4") * gain
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal(levels.shape[:2], "f4") * noise
    levels += grain[..., None] if levels.ndim == 3 else grain
    return Image.fromarray(levels.round().clip(0, 255).astype("u1"))


def shoot(scene, size, kind, strength, rng):
    """Five (frame, is blurred) pairs, of which one or two are. `strength` is a fraction of the width."""
    blurred = rng.sample(range(5), rng.choice((1, 2)))
    noise, x, y, reach = rng.uniform(1, 5), rng.uniform(0.2, 0.6), rng.uniform(0.3, 0.7), size[0] / 16
    for number in range(5):
        frame = view(scene, size, rng.uniform(-0.03, 0.03), rng.uniform(-0.03, 0.03), rng.uniform(-2, 2))
        left, top = (x + 0.04 * number) * size[0], y * size[1]
        ImageDraw.Draw(frame).ellipse((left, top, left + reach, top + 2 * reach), fill="sienna")
        if number in blurred:
            frame = blur(frame, kind, strength * size[0], rng)
        yield expose(frame, rng.uniform(0.92, 1.08), noise, rng), number in blurred


def write_burst(folder, name, seconds, frames):
    """Gives {path: is blurred}. The frames are three to a second."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = {}
    for number, (frame, is_blurred) in enumerate(frames):
        path = folder / f"{name}-{number}.jpg"
        frame.save(path, quality=90, exif=exif(seconds + number // 3))
        truth[str(path)] = is_blurred
    return truth
