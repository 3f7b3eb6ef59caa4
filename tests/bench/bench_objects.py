"""
Naming taught things in a 640x480 MJPEG stream by their keypoints, beside a bare decode and OpenCV. The times
are the processor's, on one thread.
"""

import json
import sys

from PIL import Image, ImageOps

import harness
from harness import OPTIONS, PROGRAM, SCRATCH, amount, helper, overhead, pictures, run, speedup

import scenes  # isort: skip

THINGS, MANY_THINGS = (6, 20) if OPTIONS.quick else (100, 1000)
REPEATS = 1 if OPTIONS.quick else 3
POINT_REPEATS = 10 if OPTIONS.quick else 1000


def examples():
    """The covers, their mirror images, and then unrelated photos."""
    if not OPTIONS.data:
        return [pictures.scene(number, (240, 320)) for number in range(MANY_THINGS)]
    covers = [Image.open(path).convert("RGB") for path in sorted(OPTIONS.data.glob("covers/reference/*"))]
    others = (Image.open(path).convert("RGB") for path in sorted(OPTIONS.data.glob("mixed/**/*.jpg")))
    enlarged = (photo.resize((2 * photo.width, 2 * photo.height), Image.BICUBIC) for photo in others)
    chosen = (covers + list(map(ImageOps.mirror, covers)))[:MANY_THINGS]
    return chosen + [photo for _, photo in zip(range(MANY_THINGS - len(chosen)), enlarged)]


def frames(taught):
    """Each frame as a JPEG file, with the number of the thing that it shows."""
    if not OPTIONS.data:
        for number in range(THINGS // 2):
            room = pictures.scene(f"room {number}", scenes.SIZE)
            room.paste(taught[number].rotate(10, Image.BICUBIC), (200, 80))
            yield scenes.shoot(room, number), number
        return
    stems = sorted(path.stem for path in OPTIONS.data.glob("covers/reference/*"))[: THINGS // 2]
    for path in sorted(OPTIONS.data.glob("covers/*/*")):
        if path.parent.name != "reference" and path.stem in stems:
            yield path.read_bytes(), stems.index(path.stem)


def teach(name, taught):
    """Gives the catalogue, and the folder of its examples."""
    folder, catalogue = SCRATCH / name, SCRATCH / f"{name}.db"
    folder.mkdir()
    for number, picture in enumerate(taught):
        picture.save(folder / f"{number}.jpg", quality=92)
    table = SCRATCH / "labels.csv"
    table.write_text("path,label\n" + "".join(f"{path},{path.stem}\n" for path in folder.iterdir()))
    for words in ("index", folder), ("import", "csv", table), ("train",):
        run(PROGRAM, "--db", catalogue, *words)
    return catalogue, folder


def classify(catalogue, stream):
    with open(stream, "rb") as source:
        return run(PROGRAM, "--db", catalogue, "classify", "--json", "--threads", 1, "-", stdin=source)


def report_accuracy(who, names, truths):
    right = sum(name == str(truth) for name, truth in zip(names, truths, strict=True))
    wrong = sum(name is not None for name in names) - right
    amount(
        f"{who} names {right} of {len(truths)} frames rightly, and {wrong} wrongly",
        100 * right / len(truths),
        "%",
    )


def race_opencv(folder, shots, truths, frame_seconds):
    if not harness.has_peer("cv2"):
        return
    peer = json.loads(run(sys.executable, harness.SOURCE / "tests/bench/opencv_objects.py", folder, shots))
    opencv = f"OpenCV {peer['version']}'s"
    for settings, (names, seconds) in peer["orb"].items():
        at_least = 4 if settings == "accurate" else None
        speedup("a frame", frame_seconds, f"{opencv} ORB, LSH and RANSAC ({settings})", seconds, at_least)
        report_accuracy(f"OpenCV ({settings})", names, truths)
    half = Image.open(min(shots.iterdir())).convert("RGB").resize((320, 240), Image.BOX)
    (SCRATCH / "half").write_bytes(half.tobytes())
    (ours,) = harness.race(
        lambda: run(helper("levels"), "keypoints", POINT_REPEATS, SCRATCH / "half"),
        clock=harness.child_seconds,
    )
    speedup("512 points of 320x240 pixels", ours / POINT_REPEATS, f"{opencv} SIFT", peer["sift"], at_least=15)


def main():
    taught = examples()
    (few, folder), (many, _) = teach("few", taught[:THINGS]), teach("many", taught)
    plain, _ = teach(
        "plain", [Image.new("RGB", (320, 240), (n * 2, 99 + n % 7 * 20, 40)) for n in range(THINGS)]
    )
    jpegs, truths = zip(*frames(taught))
    shots, stream = SCRATCH / "frames", SCRATCH / "stream"
    shots.mkdir()
    for number, jpeg in enumerate(jpegs):
        (shots / f"{number:04}.jpg").write_bytes(jpeg)
    stream.write_bytes(b"".join(jpegs) * REPEATS)
    files = sorted(shots.iterdir()) * REPEATS

    seconds = harness.race(
        lambda: run(helper("bare_decode"), 1, 1, *files),
        *(lambda catalogue=catalogue: classify(catalogue, stream) for catalogue in (few, many, plain)),
        rounds=3,
        clock=harness.child_seconds,
    )
    bare, among_few, among_many, among_plain = (total / len(files) for total in seconds)
    overhead(f"a frame, with {THINGS} things", among_few, "its bare decode", bare, at_most=5)
    overhead(f"a frame, with {MANY_THINGS} things", among_many, f"with {THINGS}", among_few, at_most=2)
    overhead(f"a frame, with {THINGS} plain things", among_plain, "its bare decode", bare, at_most=1.5)
    for catalogue, count, megabytes in (few, THINGS, 32), (many, MANY_THINGS, 96):
        names = [json.loads(line)["label"] for line in classify(catalogue, stream).splitlines()]
        report_accuracy(f"with {count} things, stipple", names[: len(truths)], truths)
        with open(stream, "rb") as source:
            peak = harness.peak_megabytes(
                PROGRAM, "--db", catalogue, "classify", "--json", "--threads", 1, "-", stdin=source
            )
        amount(f"memory with {count} things", peak, "MB", at_most=megabytes)
        first, floor = harness.race(
            lambda: classify(catalogue, files[0]),
            lambda: run("sqlite3", catalogue, "select 1"),
            rounds=10,
            clock=harness.child_seconds,
        )
        overhead(f"start to first answer with {count} things", first, "sqlite3 'select 1'", floor)
    race_opencv(folder, shots, truths, among_few)


if __name__ == "__main__":
    main()
