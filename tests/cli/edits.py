"""What people do to a copy of a photo, and what makes another shot of the same scene."""

import io
import math

from PIL import Image, ImageDraw, ImageEnhance, ImageOps


def recompress(image, rng):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=rng.randint(30, 60))
    return Image.open(stream)


def shrink(image, rng):
    scale = rng.uniform(0.5, 0.8)
    return image.resize((round(image.width * scale), round(image.height * scale)), Image.LANCZOS)


def crop(image, rng):
    width, height = (round(side * rng.uniform(0.75, 0.95)) for side in image.size)
    left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def caption(image, rng):
    image, height = image.copy(), image.height * rng.uniform(0.1, 0.15)
    top = rng.choice([0, image.height - height])
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, top, image.width * rng.uniform(0.5, 1), top + height), rng.choice(["white", "black"]))
    draw.text((4, top + 2), "Summer at the lake", "gray")
    return image


EDITS = {
    "shrunk": shrink,
    "recompressed": recompress,
    "brightened": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(1.15, 1.35)),
    "flattened": lambda image, rng: ImageEnhance.Contrast(image).enhance(rng.uniform(0.6, 0.8)),
    "cropped": crop,
    "captioned": caption,
    "turned": lambda image, rng: image.rotate(rng.choice([90, 180, 270]), expand=True),
    "mirrored": lambda image, rng: ImageOps.mirror(image),
}


def aim(scene, number, rng, size):
    """The affine map from a hand-held camera's view to a scene. Each number has its own tilt."""
    tilt = math.radians(4 * (number - 2))
    scale = min(scene.width / size[0], scene.height / size[1]) * rng.uniform(0.65, 0.8)
    across, down = scale * math.cos(tilt), scale * math.sin(tilt)
    x, y = (side * rng.uniform(0.45, 0.55) for side in scene.size)
    left, top = x - (across * size[0] - down * size[1]) / 2, y - (down * size[0] + across * size[1]) / 2
    return across, -down, left, down, across, top


def shot(scene, number, rng, size):
    return scene.transform(size, Image.AFFINE, aim(scene, number, rng, size), Image.BILINEAR)
