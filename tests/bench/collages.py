"""Any number of different photos, each made of parts of four out of a few thousand."""

import random
from pathlib import Path

from PIL import Image

SETS = ("categories", "caltech-4", "grocery", "covers")  # not `mixed`, which shows the same buildings
TILE = (192, 144)


def read_sources(data):
    sources = []
    for path in sorted(path for name in SETS for path in (data / name).rglob("*.jpg")):
        with Image.open(path) as photo:
            photo.draft("RGB", TILE)
            sources.append(photo.convert("RGB"))
    return sources


def tile(sources, rng):
    """Mirroring and stretching make new codes of the same photo."""
    photo = rng.choice(sources)
    width, height = (side * rng.uniform(0.6, 1) for side in photo.size)
    left, top = rng.uniform(0, photo.width - width), rng.uniform(0, photo.height - height)
    part = photo.resize(TILE, Image.BILINEAR, (left, top, left + width, top + height))
    return part.transpose(Image.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else part


def write(sources, folder, numbers):
    """A number always gives the same collage."""
    for number in numbers:
        rng = random.Random(number)
        collage = Image.new("RGB", (2 * TILE[0], 2 * TILE[1]))
        for place in range(4):
            collage.paste(tile(sources, rng), (place % 2 * TILE[0], place // 2 * TILE[1]))
        path = Path(folder, f"{number // 1000:04}", f"{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        collage.save(path, quality=80)
