"""Classifying a 640x480 MJPEG stream among 100 objects, with and without a learnt background."""

import random
import subprocess

from PIL import Image

from harness import (
    OPTIONS,
    PROGRAM,
    SCRATCH,
    amount,
    child_seconds,
    helper,
    overhead,
    peak_megabytes,
    pictures,
    race,
    run,
)
import scenes

OBJECTS = 5 if OPTIONS.quick else 100
VIEWS = 30
REPEATS = 5
CATALOGUE = SCRATCH / "camera.db"


def photo(number, view):
    if not OPTIONS.data:
        return pictures.thing(number, view)
    return Image.open(OPTIONS.data / "coil-100" / f"obj{number + 1}__{view * 5}.jpg")


def table():
    if not OPTIONS.data:
        return pictures.scene("table", scenes.SIZE)
    return Image.open(OPTIONS.data / "holidays" / "100000.jpg").resize(scenes.SIZE, Image.BICUBIC)


def save(name, frames):
    (SCRATCH / name).write_bytes(b"".join(frames))
    return SCRATCH / name


def teach():
    for number in range(OBJECTS):
        views = (scenes.shoot(photo(number, 2 * view), noise=0, quality=95) for view in range(VIEWS))
        with open(save("views", views), "rb") as frames:
            run(PROGRAM, "--db", CATALOGUE, "learn", f"object {number}", "-", stdin=frames)
    run(PROGRAM, "--db", CATALOGUE, "learn", "--background", save("table.jpg", [scenes.shoot(table())]))
    run(PROGRAM, "--db", CATALOGUE, "train")


def film():
    rng, background = random.Random(1), table()
    for number in range(OBJECTS):
        thing = photo(number, 2 * rng.randrange(VIEWS) + 1)
        scene = scenes.place(background, thing, scenes.random_box(rng), scenes.silhouette(thing))
        yield scenes.shoot(scene, number)


def runner(*words, source="/dev/null"):
    def run_once():
        with open(source, "rb") as frames:
            subprocess.run(list(map(str, words)), stdin=frames, stdout=subprocess.DEVNULL, check=True)

    return run_once


def main():
    teach()
    frames = list(film())
    files = [save(f"{number}.jpg", [frame]) for number, frame in enumerate(frames)] * REPEATS
    stream = save("stream", frames * REPEATS)
    classify = (PROGRAM, "--db", CATALOGUE, "classify", "--json", "-")
    bare, *ours = race(
        runner(helper("bare_decode"), 1, 1, *files),
        runner(*classify, source=stream),
        runner(*classify, "--no-background", source=stream),
        clock=child_seconds,
    )
    for what, seconds in zip(("before a background", "taken whole"), ours):
        overhead(f"a frame {what}", seconds / len(files), "its bare decode", bare / len(files), at_most=5)

    with subprocess.Popen(["cat", *[stream] * 4], stdout=subprocess.PIPE) as pipe:
        amount("memory on a long stream", peak_megabytes(*classify, stdin=pipe.stdout), "MB", at_most=32)
    first, floor = race(
        runner(*classify, source=files[0]),
        runner("sqlite3", CATALOGUE, "select 1"),
        rounds=40,
        clock=child_seconds,
    )
    overhead("start to first answer", first, "sqlite3 'select 1'", floor, at_most=5)


main()
