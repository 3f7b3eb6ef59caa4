"""
Recognition of coil-100 objects pasted over unrelated photos, with the backgrounds learnt:

    objects_in_scenes.py --data FOLDER [--quick] [--seed N] [--frames FOLDER]

An object is taught from 18 views, as its own photos or as one capture before one background, and is asked for
from other views before every background. Place, size, the object's brightness and the exposure all vary.
"""

import argparse
import json
import random
import sys
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))

from harness import OPTIONS, PROGRAM, SCRATCH, amount, run  # noqa: E402
import scenes  # noqa: E402

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1, help="chooses the backgrounds and the poses")
parser.add_argument("--frames", type=Path, default=SCRATCH, help="keep the streams here, and reuse them")
OWN = parser.parse_known_args()[0]

OBJECTS = range(1, 21 if OPTIONS.quick else 101)
STRANGERS = OBJECTS[::5]
TAUGHT_ANGLES = range(0, 360, 20)
BACKGROUNDS = 6
ASKED = [(number, place) for number in OBJECTS for place in range(BACKGROUNDS)]


def photo_path(number, angle):
    return OPTIONS.data / "coil-100" / f"obj{number}__{angle}.jpg"


def pick_photos(rng, count):
    folders = [sorted((OPTIONS.data / name).rglob("*.jpg")) for name in ("holidays", "mixed")]
    paths = [rng.choice(folders[number % 2]) for number in range(count)]
    return [Image.open(path).convert("RGB").resize(scenes.SIZE, Image.BICUBIC) for path in paths]


def shoot(rng, scene, exposure=0.25):
    gain = rng.uniform(1 - exposure, 1 + exposure)
    return scenes.shoot(scene, rng.random(), gain, rng.uniform(2, 6), rng.randint(60, 90))


def nudge(rng, scene):
    return scenes.nudge(scene, rng.randint(-15, 15), rng.randint(-15, 15))


def pose(rng, background, number, angle, style, exposure=0.25):
    photo = Image.open(photo_path(number, angle)).convert("RGB")
    mask = scenes.silhouette(photo) if style == "cut-outs" else None
    scene = scenes.place(background, photo, scenes.random_box(rng), mask, rng.uniform(0.8, 1.2))
    return shoot(rng, scene, exposure)


def stream(name, make_frames):
    path = OWN.frames / f"{OWN.seed}-{len(OBJECTS)}-{name}.mjpeg"
    if not path.exists():
        path.write_bytes(b"".join(make_frames(random.Random(f"{OWN.seed} {name}"))))
    return path


def stipple(catalogue, *words, source=None):
    with open(source or "/dev/null", "rb") as frames:
        output = run(PROGRAM, "--db", SCRATCH / f"{catalogue}.db", "--json", *words, stdin=frames)
    return [json.loads(line) for line in output.splitlines()]


def learn_backgrounds(catalogue, backgrounds):
    for place, background in enumerate(backgrounds):
        frames = stream(f"empty-{place}", lambda rng: (shoot(rng, background, 0.02) for _ in range(10)))
        stipple(catalogue, "learn", "--background", "-", source=frames)


def teach_in_scene(style, backgrounds, numbers):
    for number in numbers:
        background = backgrounds[number % BACKGROUNDS]
        frames = stream(
            f"{style}-{number}",
            lambda rng: (pose(rng, background, number, angle, style, 0.05) for angle in TAUGHT_ANGLES),
        )
        stipple(style, "learn", f"obj{number}", "-", source=frames)
    stipple(style, "train")


def ask(catalogue, style, backgrounds):
    frames = stream(
        f"{style}-asked",
        lambda rng: (
            pose(rng, backgrounds[place], number, rng.choice(TAUGHT_ANGLES) + rng.choice((5, 10, 15)), style)
            for number, place in ASKED
        ),
    )
    answers = stipple(catalogue, "classify", "-", source=frames)
    return [(number, answer) for (number, _), answer in zip(ASKED, answers, strict=True)]


def percent(outcomes):
    return 100 * sum(outcomes) / len(outcomes)


def report_right(what, answers):
    named = [answer["label"] == f"obj{number}" for number, answer in answers]
    first = [f"obj{number}" in [c["label"] for c in answer["candidates"][:1]] for number, answer in answers]
    amount(f"{what}, named rightly", percent(named), "%", at_least=95)
    amount(f"{what}, the first candidate", percent(first), "%")


def measure_taught_in_scene(style, backgrounds):
    learn_backgrounds(style, backgrounds)
    teach_in_scene(style, backgrounds, [number for number in OBJECTS if number not in STRANGERS])
    refused = [
        not answer["label"] for number, answer in ask(style, style, backgrounds) if number in STRANGERS
    ]
    amount(f"{style}, one capture an object, strangers called unknown", percent(refused), "%")
    teach_in_scene(style, backgrounds, STRANGERS)
    report_right(f"{style}, taught in the scene", ask(style, style, backgrounds))


def measure_without_objects(backgrounds):
    empty = stream("empty", lambda rng: (shoot(rng, photo, 0.4) for photo in backgrounds for _ in range(30)))
    answers = stipple("own", "classify", "-", source=empty)
    amount("empty scenes named", sum(answer["label"] is not None for answer in answers), "frames", at_most=0)
    amount("empty scenes called empty", percent([answer.get("empty", False) for answer in answers]), "%")
    nudged = stream("nudged", lambda rng: (shoot(rng, nudge(rng, photo)) for photo in backgrounds * 30))
    answers = stipple("own", "classify", "-", source=nudged)
    amount("those with the camera nudged", percent([answer.get("empty", False) for answer in answers]), "%")
    others = stream("elsewhere", lambda rng: (shoot(rng, photo) for photo in pick_photos(rng, 300)))
    pairs = zip(
        *(stipple("own", "classify", *more, "-", source=others) for more in ([], ["--no-background"]))
    )
    amount("other photos answered as with no background", percent([a == b for a, b in pairs]), "%")


def main():
    if not OPTIONS.data:
        sys.exit("name the folder of real images with --data")
    backgrounds = pick_photos(random.Random(OWN.seed), BACKGROUNDS)
    learn_backgrounds("own", backgrounds)
    for number in OBJECTS:
        stipple("own", "learn", f"obj{number}", *(photo_path(number, angle) for angle in TAUGHT_ANGLES))
    stipple("own", "train")
    measure_without_objects(backgrounds)
    for style in ("cut-outs", "squares"):
        report_right(f"{style}, taught from their own photos", ask("own", style, backgrounds))
        measure_taught_in_scene(style, backgrounds)


main()
