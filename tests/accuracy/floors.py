"""
Holds recognition and retrieval to their floors, on real images, through the command line.

    floors.py DATA [--seed N] [EXPERIMENT...]

DATA is laid out as docs/figures.md says. Exits with 1 if any figure is under its floor.
`large_bursts` takes minutes to draw its frames, so it runs only when it is named.
"""

import argparse
import io
import itertools
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
import edits  # noqa: E402
import handheld  # noqa: E402

BUILD = Path(os.environ.get("STIPPLE_BUILD", Path(__file__).resolve().parents[2] / "build"))
shortfalls = []


def hold(name, figure, floor):
    print(f"{name:44}{figure:7.2f}   floor {floor}{'' if figure >= floor else '   UNDER'}", flush=True)
    if figure < floor:
        shortfalls.append(name)


def per_cent(outcomes):
    outcomes = list(outcomes)
    return 100 * sum(outcomes) / len(outcomes)


def photos(folder):
    return sorted(folder.glob("**/*.jpg"))


class Trial:
    """A catalogue in a folder of its own, with room for edited pictures."""

    def __init__(self, scratch):
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.written = 0

    def ask(self, *words, paths=(), check=True):
        command = [BUILD / "stipple", "--json", *words, *paths]
        output = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=check, env={}).stdout
        return [json.loads(line) for line in output.splitlines()]

    def teach(self, paths, *labelling):
        self.ask("index", *labelling, paths=paths)
        self.ask("train")
        return self

    def recognise(self, paths, truths, *options):
        """Per cent whose first candidate is right, and per cent whose answer is."""
        pairs = list(zip(self.ask("classify", *options, paths=paths), truths))
        first = per_cent(answer["candidates"][0]["label"] == truth for answer, truth in pairs)
        return first, per_cent(answer["label"] == truth for answer, truth in pairs)

    def neighbours(self, paths, count):
        answers = self.ask("similar", "-k", str(count), paths=paths)
        return [[Path(match["path"]) for match in answer["matches"]] for answer in answers]

    def edit(self, paths, change):
        copies = []
        for path in paths:
            self.written += 1
            copies.append(self.folder / f"{self.written}.png")
            with Image.open(path) as image:
                change(image.convert("RGB")).save(copies[-1], compress_level=0)
        return copies


BY_OBJECT = ("--label-pattern", "^(obj[0-9]+)__")


def objects(paths):
    return [path.name.partition("__")[0] for path in paths]


def degrees(path):
    return int(path.stem.partition("__")[2])


def coil(data, scratch, rng):
    views = photos(data / "coil-100")
    taught = [path for at in range(0, len(views), 72) for path in rng.sample(views[at : at + 72], 29)]
    others = sorted(set(views) - set(taught))
    trial = Trial(scratch).teach(taught, *BY_OBJECT)
    hold("COIL-100, 40% taught", trial.recognise(others, objects(others))[0], 99.8)

    def spin(image):
        return image.rotate(360 * rng.random(), Image.BILINEAR, fillcolor=image.getpixel((1, 1)))

    def change_light(image):
        level = 0.6 + 0.7 * rng.random()
        gains = [level * (0.9 + 0.2 * rng.random()), level, level * (0.9 + 0.2 * rng.random())]
        return image.point([min(255, int(value * gain)) for gain in gains for value in range(256)])

    sample = rng.sample(others, 1000)
    for name, change, floors in (("turned", spin, (99.5, 97)), ("in other light", change_light, (99, 90))):
        first, named = trial.recognise(trial.edit(sample, change), objects(sample))
        hold(f"  {name}", first, floors[0])
        hold(f"  {name}, and named", named, floors[1])

    trial.ask("train", "--descriptor", "sdpf", "--model", "paper")
    hold("  with sdpf", trial.recognise(others, objects(others), "--model", "paper")[0], 91)


def few_views(data, scratch, rng):
    views = photos(data / "coil-100")
    others = [path for path in views if degrees(path) % 90]
    trial = Trial(scratch).teach([path for path in views if degrees(path) % 90 == 0], *BY_OBJECT)
    first, named = trial.recognise(others, objects(others))
    hold("COIL-100, 4 views taught", first, 99)
    hold("  and named", named, 90)


def strangers(data, scratch, rng):
    views = photos(data / "coil-100")
    known = set(rng.sample(sorted(set(objects(views))), 50))
    familiar = [path for path, name in zip(views, objects(views)) if name in known]
    trial = Trial(scratch).teach([path for path in familiar if degrees(path) % 30 == 0], *BY_OBJECT)
    others, strange = [path for path in familiar if degrees(path) % 30], sorted(set(views) - set(familiar))
    hold("COIL-100, half taught: those named", trial.recognise(others, objects(others))[1], 98)
    hold("  the others refused", trial.recognise(strange, [None] * len(strange))[1], 95)


def by_folder(data, scratch, name):
    trial = Trial(scratch).teach([data / name / "train"], "--label-from", "folder")
    tests = photos(data / name / "test")
    return trial, tests, [path.parent.name for path in tests]


def holidays_refused(data, trial):
    paths = photos(data / "holidays")
    return trial.recognise(paths, [None] * len(paths))[1]


def grocery(data, scratch, rng):
    trial, tests, truths = by_folder(data, scratch, "grocery")
    first, named = trial.recognise(tests, truths)
    hold("Grocery Store", first, 72)
    hold("  and named", named, 68)
    hold("  holiday photos refused", holidays_refused(data, trial), 98)


def categories(data, scratch, rng):
    trial, tests, truths = by_folder(data, scratch, "categories")
    labels = [answer["label"] for answer in trial.ask("classify", paths=tests)]
    hold("Caltech-101, 50 kinds, named", per_cent(a == b for a, b in zip(labels, truths)), 20)
    hold("  names that are right", per_cent(a == b for a, b in zip(labels, truths) if a), 80)
    hold("  holiday photos refused", holidays_refused(data, trial), 94)


def caltech(data, scratch, rng):
    trial, tests, truths = by_folder(data, scratch, "caltech-4")
    hold("Caltech-4, named", trial.recognise(tests, truths)[1], 95)
    hold("  holiday photos refused", holidays_refused(data, trial), 70)
    trial.ask("index", "--descriptor", "pca-bow")
    trial.ask("train", "--descriptor", "pca-bow")
    hold("  with pca-bow", trial.recognise(tests, truths)[0], 97)


BY_NAME = ("--label-pattern", "^([^.]+)[.]")


def covers(data, scratch, rng):
    clean = photos(data / "covers/reference")
    shots = [path for path in photos(data / "covers") if path not in clean]
    trial = Trial(scratch).teach(clean, *BY_NAME)
    hold("covers, one picture taught: named", trial.recognise(shots, [path.stem for path in shots])[1], 98)

    # A photo often shows the next cover of the pile too, so two are left out between the halves.
    half = len(clean) // 2
    others = [path for path in shots if path.stem > clean[half + 1].stem] + photos(data / "holidays")[::4]
    trial = Trial(scratch).teach(clean[:half], *BY_NAME)
    hold("  half taught: others refused", trial.recognise(others, [None] * len(others))[1], 99.5)


def shelves(data, scratch, rng):
    truths = json.loads((data / "shelves/truth.json").read_text())
    trial = Trial(scratch).teach(photos(data / "shelves/boxes"), *BY_NAME)
    there = right = false = 0
    for answer in trial.ask("classify", paths=photos(data / "shelves/scenes")):
        truth = truths[Path(answer["path"]).stem]
        seen, boxes = Counter(found["label"] for found in answer["objects"]), Counter(truth["right"])
        there += boxes.total()
        right += (seen & boxes).total()
        false += (seen - boxes - Counter(truth["ignore"])).total()
    hold("shelves: boxes found", 100 * right / there, 94)
    hold("  objects that are right", 100 * right / max(right + false, 1), 100)


def landmarks(data, scratch, rng):
    truths = json.loads((data / "landmarks/truth.json").read_text())
    trial = Trial(scratch)
    trial.ask("index", data / "landmarks/photos", data / "holidays")
    precisions, recalls, verdicts = [], [], []
    for answer in trial.ask("find", "-k", "1000", paths=photos(data / "landmarks/queries")):
        truth = truths[Path(answer["query"]).stem]
        matches = [match for match in answer["matches"] if Path(match["path"]).stem not in truth["ignore"]]
        hits = [Path(match["path"]).stem in truth["right"] for match in matches]
        ranks = [rank for rank, is_hit in enumerate(hits, 1) if is_hit]
        precisions.append(sum(number / rank for number, rank in enumerate(ranks, 1)) / len(truth["right"]))
        verified = [is_hit for is_hit, match in zip(hits, matches) if match["corners"]]
        recalls.append(sum(verified) / len(truth["right"]))
        verdicts += verified
    hold("find, buildings: mean average precision", per_cent(precisions), 78)
    hold("  right photos that are verified", per_cent(recalls), 60)
    hold("  verified photos that are right", per_cent(verdicts), 99)


def crops(data, scratch, rng):
    def cut(image):
        """A tenth of the area, anywhere and at any angle."""
        size = [round(side * 0.1**0.5) for side in image.size]
        reach = math.hypot(*size) / 2
        x, y = (rng.uniform(min(reach, side / 2), max(side - reach, side / 2)) for side in image.size)
        turned = image.rotate(360 * rng.random(), Image.BICUBIC, center=(x, y))
        left, top = round(x - size[0] / 2), round(y - size[1] / 2)
        return turned.crop((left, top, left + size[0], top + size[1]))

    originals = [path for path in photos(data / "holidays") if path.stem[4:] == "00"]
    trial = Trial(scratch)
    trial.ask("index", data / "ukbench", paths=originals)
    # A crop of plain sky is refused, which counts as a miss.
    answers = trial.ask("find", "-k", "1", paths=trial.edit(originals, cut), check=False)
    firsts = [[Path(match["path"]) for match in answer.get("matches", [])] for answer in answers]
    found = (first == [original] for first, original in zip(firsts, originals, strict=True))
    hold("find: a turned tenth finds its original", per_cent(found), 88)


def ukbench(data, scratch, rng):
    def subject(path):
        return int(path.stem[-5:]) // 4

    trial, paths = Trial(scratch), photos(data / "ukbench")
    trial.ask("index", data / "ukbench")
    found = zip(paths, trial.neighbours(paths, 3))
    hits = sum(subject(match) == subject(path) for path, matches in found for match in matches)
    hold("UKBench, of 4", 1 + hits / len(paths), 3.87)


def holidays(data, scratch, rng):
    trial, paths = Trial(scratch), photos(data / "holidays")
    trial.ask("index", data / "holidays")
    queries = [path for path in paths if path.stem[4:] == "00"]
    averages = []
    for query, ranking in zip(queries, trial.neighbours(queries, len(paths))):
        places = [place for place, path in enumerate(ranking, 1) if path.stem[:4] == query.stem[:4]]
        if places:
            averages.append(sum((found + 1) / place for found, place in enumerate(places)) / len(places))
    hold("Holidays, mAP", per_cent(averages), 78)


def recompress(image):
    file = io.BytesIO()
    image.reduce(2).save(file, "JPEG", quality=40)
    return Image.open(file)


def add_banner(image):
    banner = (0, 0.87 * image.height, 0.6 * image.width, image.height)
    ImageDraw.Draw(image).rectangle(banner, fill="white")
    ImageDraw.Draw(image).text((8, banner[1] + 8), "wish you were here", fill="black")
    return image


def crop(image):
    width, height = image.size
    return image.crop((0.06 * width, 0.14 * height, 0.86 * width, 0.94 * height))


COPIES = {
    "shrunk": recompress,
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "flatter": lambda image: ImageEnhance.Contrast(image).enhance(0.7),
    "cropped": crop,
    "turned": lambda image: image.transpose(Image.ROTATE_270),
    "mirrored": lambda image: image.transpose(Image.FLIP_LEFT_RIGHT),
    "captioned": add_banner,
    "grey": lambda image: image.convert("L"),
}


def copies(data, scratch, rng):
    trial = Trial(scratch)
    originals = [path for path in photos(data / "holidays") if path.stem[4:] == "00"]
    trial.ask("index", data / "ukbench", data / "caltech-4", paths=originals)
    source = {}
    for name, change in COPIES.items():
        edited = trial.edit(originals, change)
        found = per_cent(nearest == [path] for path, nearest in zip(originals, trial.neighbours(edited, 1)))
        hold(f"original found from a copy: {name}", found, 85 if name == "grey" else 99)
        source |= {} if name == "grey" else dict(zip(edited, originals))

    trial = Trial(scratch)
    trial.ask("index", data / "ukbench", paths=[*originals, *source])
    groups = [set(map(Path, group["paths"])) for group in trial.ask("dupes")]
    grouped = {path for group in groups for path in group if source.get(path) in group}
    hold("dupes: copies grouped", per_cent(path in grouped for path in source), 97)
    hold("dupes: groups of one photo", per_cent(len({source.get(p, p) for p in g}) == 1 for g in groups), 100)


def warps(data, scratch, rng):
    """Among the other shots of each scene, four views of each of many things, and views 5 degrees apart."""
    originals = [path for path in photos(data / "holidays") if path.stem[4:] == "00"]
    others = Trial(scratch)
    others.ask("index", data / "holidays", data / "ukbench")
    for name, warp in edits.WARPS.items():
        trial = Trial(scratch)
        shutil.copy(others.folder / "stipple.db", trial.folder)
        source = {trial.folder / path.name: path for path in originals}
        for copy, path in source.items():
            with Image.open(path) as image:
                warp(image.convert("RGB"), rng).save(copy, quality=85)
        trial.ask("index", ".")
        files = [group["files"] for group in trial.ask("dupes")]
        groups = [{Path(file["path"]) for file in group} for group in files]
        spare = {Path(file["path"]) for group in files for file in group if file["held_by"]}
        hold(f"dupes: {name}, grouped", per_cent(set(pair) in groups for pair in source.items()), 96)
        hold("  groups of one photo", per_cent(len({source.get(p, p) for p in g}) == 1 for g in groups), 100)
        hold("  originals not spare", per_cent(path not in spare for path in originals), 100)
    trial, views = Trial(scratch), photos(data / "coil-100")
    trial.ask("index", data / "coil-100")
    grouped = {Path(path) for group in trial.ask("dupes") for path in group["paths"]}
    hold("dupes: COIL-100 views in no group", per_cent(path not in grouped for path in views), 99.9)


def spares(data, scratch, rng):
    """Each copy is older than its original, and has the shorter name."""
    trial, copies = Trial(scratch), {}
    originals = [path for path in photos(data / "holidays") if path.stem[4:] == "00"]
    for number, path in enumerate(originals + photos(data / "ukbench")[::4] + photos(data / "camera")):
        original = Path(shutil.copy(path, trial.folder / f"original {number}.jpg"))
        with Image.open(original) as image:
            scale = rng.uniform(0.25, 0.75)
            size = [round(side * scale) for side in image.size]
            shrunk = image.resize(size, rng.choice([Image.BILINEAR, Image.BICUBIC, Image.LANCZOS]))
            for name, copy, quality in (("shrunk", shrunk, (70, 90)), ("recompressed", image, (30, 70))):
                made = trial.folder / f"{name[0]}{number}.jpg"
                copy.save(made, quality=rng.randint(*quality))
                os.utime(made, (1, 1))
                copies.setdefault(name, []).append(made)
    trial.ask("index", ".")
    listed = {Path(file["path"]) for g in trial.ask("dupes") for file in g["files"] if file["held_by"]}
    for name, paths in copies.items():
        hold(f"dupes: {name} copies spare", per_cent(path in listed for path in paths), 95)
    hold(
        "  originals not spare", per_cent(path not in listed for path in trial.folder.glob("original*")), 100
    )


def rank_bursts(scratch, name, plans, rng, floor):
    """A plan is a photo, the width of its frames, a kind of blur and its strength."""
    trial, truths = Trial(scratch), []
    for number, (path, width, kind, strength) in enumerate(plans):
        with Image.open(path) as photo:
            size = (width, width * photo.height // photo.width)
            frames = handheld.shoot(photo.convert("RGB" if width < 1000 else "L"), size, kind, strength, rng)
            truths.append(handheld.write_burst(trial.folder / "card", f"{number:03}", 3 * number, frames))
    is_blurred = {path: flag for truth in truths for path, flag in truth.items()}
    trial.ask("index", "card")
    (trial.folder / "card").rename(trial.folder / "unplugged")
    by_thumbnails = trial.ask("dupes", "--bursts")
    (trial.folder / "unplugged").rename(trial.folder / "card")
    groups = trial.ask("dupes", "--bursts")
    found = [set(group["paths"]) for group in groups]
    hold(f"{name}: found whole", per_cent(set(truth) in found for truth in truths), 97)
    hold("  groups of one scene", per_cent(any(paths <= set(t) for t in truths) for paths in found), 100)
    hold("  a sharp frame first", per_cent(not is_blurred[group["keep"]] for group in groups), 98.1)
    hold("  the same, unplugged", per_cent(not is_blurred[group["keep"]] for group in by_thumbnails), floor)


def bursts(data, scratch, rng):
    scenes = [path for path in photos(data / "holidays") if path.stem[4:] == "00"]
    blurs = itertools.cycle(itertools.product((0.001, 0.002, 0.004, 0.008), handheld.BLURS))
    plans = [(path, 400, kind, strength) for path, (strength, kind) in zip(scenes, blurs)]
    rank_bursts(scratch, "bursts at 400 pixels", plans, rng, 90)


def large_bursts(data, scratch, rng):
    plans = [(path, 4000, kind, 0.001) for kind in handheld.BLURS for path in photos(data / "camera")]
    rank_bursts(scratch, "bursts at 4000 pixels", plans, rng, 70)


def main():
    functions = (
        coil,
        few_views,
        strangers,
        grocery,
        caltech,
        covers,
        shelves,
        categories,
        landmarks,
        crops,
        ukbench,
        holidays,
        copies,
        warps,
        spares,
        bursts,
        large_bursts,
    )
    experiments = {f.__name__: f for f in functions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("names", nargs="*", metavar="EXPERIMENT", help=", ".join(experiments))
    options = parser.parse_intermixed_args()
    for name in options.names or [name for name in experiments if name != "large_bursts"]:
        with tempfile.TemporaryDirectory() as scratch:
            experiments[name](options.data.resolve(), Path(scratch).resolve(), random.Random(options.seed))
    if shortfalls:
        sys.exit(f"{len(shortfalls)} under their floors")


if __name__ == "__main__":
    main()
