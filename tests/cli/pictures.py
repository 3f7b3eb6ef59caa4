"""Seeded pictures for tests, benchmarks and the demo."""

import math
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter


def _colour(rng):
    return tuple(rng.randrange(256) for _ in range(3))


def scene(seed, size=(192, 144)):
    """A picture unlike that of any other seed, and the same at any size."""
    rng = random.Random(f"scene {seed}")
    wash = Image.frombytes("RGB", (4, 3), rng.randbytes(36))
    image = wash.resize(size, Image.BICUBIC)
    draw = ImageDraw.Draw(image)
    for number in range(40):
        x, y, reach = rng.random(), rng.random(), 0.3 / (1 + number / 6)
        corners = [
            ((x + rng.uniform(-reach, reach)) * size[0], (y + rng.uniform(-reach, reach)) * size[1])
            for _ in range(rng.randint(3, 5))
        ]
        draw.polygon(corners, fill=_colour(rng))
    return image.filter(ImageFilter.GaussianBlur(size[0] / 400))


def thing(kind, view, side=160):
    """One of many views of a made-up object on a dark table: turned, moved, scaled and lit differently."""
    design, pose = random.Random(f"thing {kind}"), random.Random(f"view {kind} {view}")
    image = Image.new("RGB", (2 * side, 2 * side), (24, 24, 28))
    draw = ImageDraw.Draw(image)
    turn, scale = pose.uniform(0, 2 * math.pi), side * pose.uniform(0.68, 0.85)
    middle = [side * pose.uniform(0.92, 1.08) for _ in range(2)]
    palette = [_colour(design) for _ in range(3)]

    def place(radius, angle):
        return (
            middle[0] + scale * radius * math.cos(angle + turn),
            middle[1] + scale * radius * math.sin(angle + turn),
        )

    points, dent = design.randint(3, 9), design.uniform(0.55, 1)
    draw.polygon(
        [place(dent if n % 2 else 1, math.pi * n / points) for n in range(2 * points)], fill=palette[0]
    )
    for number in range(design.randint(3, 12)):
        x, y = place(design.uniform(0, 0.45), design.uniform(0, 2 * math.pi))
        radius = scale * design.uniform(0.05, 0.2)
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=palette[1 + number % 2])
    image = image.resize((side, side), Image.LANCZOS)
    return ImageEnhance.Brightness(image).enhance(pose.uniform(0.85, 1.1))


def write_demo(folder):
    """Twelve views of each of six objects, another view of one of them, and a seventh object."""
    for kind in ("badge", "brooch", "button", "cog", "medal", "rosette"):
        (folder / "photos" / kind).mkdir(parents=True)
        for view in range(12):
            thing(kind, view, 256).save(folder / "photos" / kind / f"{view + 1:02}.jpg", quality=90)
    thing("cog", 100, 256).save(folder / "new-view.jpg", quality=90)
    thing("token", 0, 256).save(folder / "never-taught.jpg", quality=90)


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]))
