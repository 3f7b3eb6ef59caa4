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


def straighten(image, rng):
    """By 2 to 10 degrees: with filled corners, on a larger canvas, or trimmed so that no corner shows."""
    angle, way = rng.choice([-1, 1]) * rng.uniform(2, 10), rng.choice(["filled", "larger", "trimmed"])
    turned = image.rotate(angle, Image.BICUBIC, way == "larger", fillcolor=rng.choice(["black", "white"]))
    if way != "trimmed":
        return turned
    tilt = math.radians(abs(angle))
    trim = (1 - 1 / (math.cos(tilt) + math.sin(tilt) * max(image.size) / min(image.size))) / 2
    return turned.crop([round(side * share) for share in (trim, 1 - trim) for side in image.size])


def zoom(image, rng):
    share = rng.uniform(0.6, 0.92)
    left, top = (side * rng.uniform(0, 1 - share) for side in image.size)
    return image.resize(
        image.size, Image.LANCZOS, (left, top, left + share * image.width, top + share * image.height)
    )


def screenshot(image, rng, screens=((750, 1334), (1080, 2340), (1170, 2532))):
    """A post on a phone. All those of one screen and theme share their bars, buttons and text."""
    (width, height), (paper, ink) = rng.choice(screens), rng.choice([("white", "black"), ("black", "white")])
    screen = Image.new("RGB", (250, 250 * height // width), paper)
    draw = ImageDraw.Draw(screen)
    draw.text((8, 3), "9:41                         5G  87%", ink)
    draw.ellipse((8, 24, 32, 48), "teal")
    draw.text((40, 30), "a_friend shared a photo", ink)
    for line, words in enumerate(("128 likes", "What a day that was!", "View all 12 comments")):
        draw.text((8, screen.height - 80 + 14 * line), words, ink)
    for left in range(15, 250, 50):
        draw.rounded_rectangle(
            (left, screen.height - 28, left + 20, screen.height - 8), left // 25, None, ink, 2
        )
    screen = screen.resize((width, height), Image.BICUBIC)
    top, room = round(0.23 * width), height - round(0.58 * width)
    photo = ImageOps.contain(image, (round(width * rng.choice([1, 1, 0.9])), room), Image.BICUBIC)
    screen.paste(photo, ((width - photo.width) // 2, top + rng.randint(0, room - photo.height)))
    return screen


# Those that only keypoints find.
WARPS = {"straightened": straighten, "zoomed": zoom, "in a screenshot": screenshot}


def aim(scene, number, rng, size):
    """The affine map from a hand-held camera's view to a scene. Each number has its own tilt.

    The scale hardly varies, since a view that lay within another would be a straightened copy of it.
    """
    tilt = math.radians(4 * (number - 2))
    scale = min(scene.width / size[0], scene.height / size[1]) * rng.uniform(0.71, 0.74)
    across, down = scale * math.cos(tilt), scale * math.sin(tilt)
    x, y = (side * rng.uniform(0.45, 0.55) for side in scene.size)
    left, top = x - (across * size[0] - down * size[1]) / 2, y - (down * size[0] + across * size[1]) / 2
    return across, -down, left, down, across, top


def shot(scene, number, rng, size):
    return scene.transform(size, Image.AFFINE, aim(scene, number, rng, size), Image.BILINEAR)
