#!/usr/bin/python3
"""Fits the projection that makes a keypoint's features into its code, on a folder of unrelated photos.

    cmake --build build --target keypoint_features
    tools/fit_keypoints.py PHOTOS engine/keypoints/projection.inc

Each photo is warped and spoilt as a camera would do it, and the points that are found in both make pairs. The
axes are those along which different points differ most, compared with the two of a pair, as in LDAHash
(Strecha et al., 2012). The key takes the best axes as they are, and the other bits are random mixes of them.
"""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from PIL.Image import Image as Picture

FEATURES = 128
CODE_BITS = 128
KEY_BITS = 16
AXES = 56
LENGTH = 384  # of the features, as a vector
FARTHEST = 31000  # of a sum from its threshold, which leaves room for rounding
WARPS = 2
RIDGE = 0.05  # added to the pairs' covariance, as a part of its mean variance
RECORD = np.dtype([("place", "<u2", 2), ("scale", "u1"), ("angle", "u1"), ("features", "i1", FEATURES)])


def rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def warp(picture: Picture, random: Generator) -> tuple[Picture, np.ndarray, np.ndarray]:
    """A view from elsewhere, and the matrix and the shift that take places to it."""
    axis = rotation(random.uniform(0, np.pi))
    tilt = axis @ np.diag([1, random.uniform(0.6, 1)]) @ axis.T
    matrix = random.uniform(0.85, 1.5) * rotation(random.uniform(0, 2 * np.pi)) @ tilt
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * picture.size @ matrix.T
    shift, inverse = -corners.min(0), np.linalg.inv(matrix)
    width, height = np.ceil(corners.max(0) + shift).astype(int)
    back = np.column_stack([inverse, -inverse @ shift]).ravel().tolist()
    return picture.transform((width, height), Image.AFFINE, back, Image.BICUBIC), matrix, shift


def spoil(picture: Picture, random: Generator) -> Picture:
    """Softness, uneven light, another tone curve, noise and compression."""
    levels = np.asarray(picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 1))), "f4") / 255
    light = Image.fromarray(random.uniform(0.5, 1.2, (6, 6)).astype("f4")).resize(picture.size, Image.BICUBIC)
    levels = 255 * (levels * np.asarray(light)).clip(0, 1) ** random.uniform(0.6, 1.5)
    levels += random.normal(0, random.uniform(0, 5), levels.shape)
    jpeg = io.BytesIO()
    Image.fromarray(levels.clip(0, 255).astype("u1")).save(jpeg, "JPEG", quality=int(random.integers(40, 95)))
    return Image.open(jpeg)


def find_points(program: Path, pictures: list[Picture]) -> list[np.ndarray]:
    given = b"".join(np.array(p.size, "<u4").tobytes() + p.convert("RGB").tobytes() for p in pictures)
    output = io.BytesIO(subprocess.run([program], input=given, stdout=subprocess.PIPE, check=True).stdout)
    counts = (int.from_bytes(output.read(4), "little") for _ in pictures)
    return [np.frombuffer(output.read(count * RECORD.itemsize), RECORD) for count in counts]


def pair_up(first: np.ndarray, second: np.ndarray, matrix: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The differences of the features of points that are the same blob, at about the same angle."""
    places = first["place"] / 16 @ matrix.T + shift
    sizes = 2 ** (first["scale"] / 32) * np.linalg.det(matrix) ** 0.5
    angles = first["angle"] * np.pi / 128
    gradients = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.inv(matrix) @ [1, 1j]
    is_pair = (
        (np.linalg.norm(places[:, None] - second["place"] / 16, axis=2) < sizes[:, None])
        & (abs(np.log2(sizes)[:, None] - second["scale"] / 32) < 0.4)
        & (abs(np.angle(gradients[:, None] / np.exp(1j * np.pi / 128 * second["angle"]))) < 0.45)
    )
    rows, columns = is_pair.nonzero()
    return first["features"][rows].astype("f4") - second["features"][columns]


def fit(features: np.ndarray, differences: np.ndarray, random: Generator) -> np.ndarray:
    """One row of weights for each bit."""
    noise = differences.T @ differences / len(differences)
    noise = noise + RIDGE * np.trace(noise) / FEATURES * np.eye(FEATURES)
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    _, vectors = np.linalg.eigh(whitening @ np.cov(features.T) @ whitening.T)
    axes = vectors.T[::-1][:AXES] @ whitening
    mixes = [np.linalg.qr(random.normal(size=(AXES, AXES)))[0] @ axes for _ in range(CODE_BITS // AXES + 1)]
    return np.vstack([axes[:KEY_BITS], *mixes])[:CODE_BITS]


def quantise(rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The weights in bytes, small enough that no sum is further from its threshold than 16 bits can say."""
    middles = np.median(features @ rows.T.astype("f4"), axis=0)
    above = LENGTH * np.linalg.norm(rows.clip(min=0), axis=1) - middles
    below = LENGTH * np.linalg.norm(rows.clip(max=0), axis=1) + middles
    gains = np.minimum(FARTHEST / np.maximum(above, below), 127 / abs(rows).max(1))
    # One gain for the whole key, so that the margins of its bits can be compared.
    gains[:KEY_BITS] = gains[:KEY_BITS].min()
    return np.round(rows * gains[:, None]).astype(int)


def c_list(values: np.ndarray) -> str:
    return str(values.tolist()).replace(" ", "").replace("[", "{").replace("]", "}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--program", type=Path, default="build/keypoint_features")
    options = parser.parse_args()

    random = np.random.default_rng(0)
    photos = [Image.open(path).convert("L") for path in sorted(options.photos.rglob("*.jpg"))]
    points = find_points(options.program, photos)
    differences = []
    for _ in range(WARPS):
        warps = [warp(photo, random) for photo in photos]
        found = find_points(options.program, [spoil(picture, random) for picture, _, _ in warps])
        differences += [
            pair_up(a, b, matrix, shift) for a, b, (_, matrix, shift) in zip(points, found, warps)
        ]
    features = np.concatenate(points)["features"].astype("f4")
    weights = quantise(fit(features, np.concatenate(differences), random), features)
    thresholds = np.median(features @ weights.T.astype("f4"), axis=0).astype(int)
    lines = ",\n".join(map(c_list, weights.reshape(CODE_BITS, FEATURES // 2, 2).swapaxes(0, 1)))
    options.table.write_text(
        f"/* Generated by tools/fit_keypoints.py from {len(photos)} photos. Do not edit. */\n"
        f"static const struct projection projection = {{\n{c_list(thresholds)},\n{{{lines}}}}};\n"
    )


if __name__ == "__main__":
    main()
