#!/usr/bin/python3
"""Fits the projection of the sdpf2 descriptor on a folder of unrelated photos.

    cmake --build build --target sdpf2_features
    tools/fit_sdpf2.py PHOTOS engine/descriptors/sdpf2/projection.inc

The axes are those along which different pictures differ most, compared with how much a picture differs from
edited copies of itself: the generalised eigenvectors of the two covariances. No labels are needed.
"""

import argparse
import io
import subprocess
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageEnhance
from PIL.Image import Image as Picture

SIDE = 128
LENGTH = 256
FULL_COLOUR = 256
VARIANTS = 2  # recoloured crops of each photo, since a few thousand photos hold too few vivid colours
RIDGE = 0.15  # added to the edits' covariance, as a part of its mean variance
WHITENING = 0.25  # 0 keeps the variances, and 0.5 makes them all equal


def crop(picture: Picture, random: Random, largest: float = 0.9) -> Picture:
    part = random.uniform(0.6, largest)
    width, height = (min(1, part * random.uniform(0.88, 1.12)) * side for side in picture.size)
    left, top = random.uniform(0, picture.width - width), random.uniform(0, picture.height - height)
    return picture.crop((round(left), round(top), round(left + width), round(top + height)))


def recolour(picture: Picture, random: Random) -> Picture:
    turn, gain = random.randrange(256) if random.random() < 0.6 else 0, random.uniform(1, 2)
    hue, saturation, value = picture.convert("HSV").split()
    bands = hue.point(lambda h: (h + turn) % 256), saturation.point(lambda s: min(255, s * gain)), value
    return Image.merge("HSV", bands).convert("RGB")


def apply_gains(picture: Picture, gains: list[float]) -> Picture:
    return Image.fromarray((np.asarray(picture) * np.array(gains, "f4")).clip(0, 255).astype("u1"))


def relight(picture: Picture, random: Random) -> Picture:
    gain = random.uniform(0.6, 1.35)
    return apply_gains(picture, [gain * random.uniform(0.88, 1.12), gain, gain * random.uniform(0.88, 1.12)])


def change_lamp(picture: Picture, random: Random) -> Picture:
    """From shade to a filament lamp."""
    warmth = random.uniform(-0.3, 0.3)
    return apply_gains(picture, [1 + 0.7 * warmth, 1, 1 - warmth])


def retone(picture: Picture, random: Random) -> Picture:
    gamma = random.uniform(0.75, 1.33)
    curve = [round(255 * (level / 255) ** gamma) for level in range(256)]
    return ImageEnhance.Contrast(picture).enhance(random.uniform(0.65, 1.2)).point(curve * 3)


def turn(picture: Picture, random: Random) -> Picture:
    """At the descriptor's own size, where it blurs most. The corners are filled by reflection."""
    picture = picture.resize((SIDE, SIDE), Image.BILINEAR)
    margin = min(picture.size) // 2
    padded = np.pad(np.asarray(picture), ((margin, margin), (margin, margin), (0, 0)), "reflect")
    turned = Image.fromarray(padded).rotate(random.uniform(-45, 45), Image.BILINEAR)
    return turned.crop((margin, margin, margin + picture.width, margin + picture.height))


def degrade(picture: Picture, random: Random) -> Picture:
    part, jpeg = random.uniform(0.55, 0.9), io.BytesIO()
    smaller = picture.resize((int(picture.width * part), int(picture.height * part)), Image.LANCZOS)
    smaller.save(jpeg, "JPEG", quality=random.randrange(50, 95))
    return Image.open(jpeg)


def make_grey(picture: Picture, _: Random) -> Picture:
    return picture.convert("L").convert("RGB")


# Each edit, and how much it matters that the descriptor ignores it.
EDITS: dict[Callable[[Picture, Random], Picture], float] = {
    crop: 1.5,
    turn: 2,
    relight: 1,
    change_lamp: 0.5,
    retone: 0.3,
    degrade: 0.5,
    make_grey: 0.7,
}


def measure(photo: Path, program: Path, random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Features by variant, edit (none comes first) and feature; and how much each of them counts."""
    whole = Image.open(photo).convert("RGB")
    whole.thumbnail((4 * SIDE, 4 * SIDE))
    variants = [whole] + [recolour(crop(whole, random, 1), random) for _ in range(VARIANTS)]
    pictures = [picture for v in variants for picture in (v, *(edit(v, random) for edit in EDITS))]
    squares = b"".join(picture.resize((SIDE, SIDE), Image.BILINEAR).tobytes() for picture in pictures)
    output = subprocess.run([program], input=squares, stdout=subprocess.PIPE, check=True).stdout
    (count, luma_count), rows = np.split(np.frombuffer(output, "i2"), [2])
    rows = rows.reshape(len(variants), 1 + len(EDITS), count + 1).astype("f4")
    return rows[..., :-1], np.where(
        np.arange(count) < luma_count, np.float32(1), rows[..., -1:] / FULL_COLOUR
    )


def fit(features: np.ndarray, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and a matrix with an axis a row, the one of greatest variance first."""
    centre = np.average(features[:, 0], 0, trust[:, 0]).round()
    centred = (features - centre) * trust
    total = np.cov(centred[:, 0].T)
    within = np.zeros_like(total)
    for index, weight in enumerate(EDITS.values(), 1):
        changes = centred[:, index] - centred[:, 0]
        within += weight * (changes.T @ changes)
    within = within / within.diagonal().mean() + RIDGE * np.eye(len(within))
    whitener = np.linalg.inv(np.linalg.cholesky(within))
    variances, axes = np.linalg.eigh(whitener @ total @ whitener.T)
    variances, axes = variances[::-1][:LENGTH], axes.T[::-1][:LENGTH] @ whitener
    signs = np.sign(axes[np.arange(LENGTH), np.abs(axes).argmax(1)])
    return centre, axes * (signs / variances**WHITENING)[:, None]


def c_array(declaration: str, values: np.ndarray) -> str:
    lines = (",".join(map(str, row)) + "," for row in values.round().astype(int).reshape(-1, 32))
    return "\n".join([f"static const _Alignas(64) {declaration} = {{", *lines, "};\n"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path, help="a folder of a thousand or more .jpg files")
    parser.add_argument("output", type=Path)
    parser.add_argument("--program", type=Path, default="build/sdpf2_features")
    options = parser.parse_args()
    photos, random = sorted(options.photos.glob("*.jpg")), Random(1)
    if len(photos) < LENGTH:
        parser.error(f"{options.photos} has {len(photos)} .jpg files, and at least {LENGTH} are needed")
    features, trust = zip(*(measure(photo, options.program, random) for photo in photos))
    centre, matrix = fit(np.concatenate(features), np.concatenate(trust))
    peaks = np.abs(matrix).max(1)
    options.output.write_text(
        f"/* Generated by tools/fit_sdpf2.py from {len(photos)} photos. Do not edit. */\n"
        + c_array("int16_t centre[SDPF2_FEATURES]", centre)
        + c_array("int16_t gains[SDPF2_LENGTH]", peaks / peaks.max() * 32767)
        + c_array("int8_t axes[SDPF2_LENGTH * SDPF2_FEATURES]", matrix / peaks[:, None] * 127)
    )


if __name__ == "__main__":
    main()
