"""From files to groups of copies, beside Czkawka's command line. Both start with nothing stored."""

import json
import os
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import BUILD, OPTIONS, PROGRAM, SCRATCH, amount, peak_megabytes, pictures, race, run, speedup
from PIL import Image, ImageChops, ImageFilter

import edits

CZKAWKA = Path(os.environ.get("STIPPLE_PEERS", BUILD / "peers")) / "bin/czkawka_cli"
SETTINGS = {
    "Czkawka": [],
    "Czkawka, searching wider": [
        "-s",
        20,
        "-z",
        "Lanczos3",
        "--geometric-invariance",
        "mirror-flip-rotate90",
    ],
}
CATALOGUE = SCRATCH / "copies.db"
PHOTOS_A_COPY = 5
CAMERA_SIZE = (4000, 3000)


def real(*names):
    folders = [OPTIONS.data / name for name in names] if OPTIONS.data else []
    return sorted(path for folder in folders for path in folder.rglob("*.jpg"))


def as_from_a_camera(image, seed):
    """Enlarged, with enough grain to make a file of the usual size."""
    noise = Image.frombytes("L", CAMERA_SIZE, random.Random(seed).randbytes(CAMERA_SIZE[0] * CAMERA_SIZE[1]))
    grain = noise.filter(ImageFilter.BoxBlur(0.4)).point(lambda level: level // 8).convert("RGB")
    return ImageChops.add(image.resize(CAMERA_SIZE, Image.BICUBIC), grain, offset=-16)


def write_photo(folder, number, source, is_large):
    """A file's name starts with the number of its photo."""
    path = folder / f"{number} original.jpg"
    image = Image.open(source).convert("RGB") if source else pictures.scene(number, (400, 300))
    if is_large or not source:
        (as_from_a_camera(image, number) if is_large else image).save(path, quality=92)
    else:
        path.write_bytes(source.read_bytes())
    if number % PHOTOS_A_COPY == 0:
        kinds = ["exact", *edits.EDITS]
        kind = kinds[number // PHOTOS_A_COPY % len(kinds)]
        copy = folder / f"{number} {kind}.jpg"
        if kind == "exact":
            copy.write_bytes(path.read_bytes())
        else:
            edits.EDITS[kind](Image.open(path).convert("RGB"), random.Random(number)).save(copy, quality=85)


def make_library(name, sources, is_large):
    folder, count = SCRATCH / name, len(sources)
    folder.mkdir()
    with ProcessPoolExecutor() as pool:
        list(pool.map(write_photo, [folder] * count, range(count), sources, [is_large] * count))
    return folder


def our_groups(folder):
    CATALOGUE.unlink(missing_ok=True)
    run(PROGRAM, "--db", CATALOGUE, "index", folder)
    return [
        json.loads(line)["paths"] for line in run(PROGRAM, "--db", CATALOGUE, "dupes", "--json").splitlines()
    ]


def their_groups(folder, settings):
    """Small files are taken too, and its cache is off."""
    found, home = SCRATCH / "czkawka.json", SCRATCH / "czkawka"
    environment = os.environ | {"CZKAWKA_CONFIG_PATH": str(home), "CZKAWKA_CACHE_PATH": str(home)}
    run(CZKAWKA, "image", "-d", folder, "-m", 1, "-HNMW", "-C", found, *settings, env=environment)
    return [[file["path"] for file in group] for group in json.loads(found.read_text())]


def report_groups(who, groups, copies):
    photos = [[Path(path).name.split()[0] for path in group] for group in groups]
    found = sum(len(group) - len(set(group)) for group in photos)
    false = sum(len(set(group)) > 1 for group in photos)
    amount(
        f"  copies that {who} found", 100 * found / copies, f"%, with {false} false groups of {len(groups)}"
    )


def measure(name, sources, is_large):
    folder, groups = make_library(name, sources, is_large), {}
    files = len(list(folder.iterdir()))
    contenders = [lambda: groups.update(stipple=our_groups(folder))]
    for who, settings in SETTINGS.items() if CZKAWKA.exists() else []:
        contenders.append(lambda who=who, words=settings: groups.update({who: their_groups(folder, words)}))
    ours, *theirs = race(*contenders, rounds=3)
    for who, seconds in zip(SETTINGS, theirs):
        speedup(f"{files:,} {name}", ours, who, seconds, at_least=2)
    if not theirs:
        amount(f"{files:,} {name}, with no {CZKAWKA}", ours, "s")
    for who, found in groups.items():
        report_groups(who, found, files - len(sources))
    amount("  peak memory of dupes", peak_megabytes(PROGRAM, "--db", CATALOGUE, "dupes"), "MB")


if __name__ == "__main__":
    small = real("holidays", "ukbench", "caltech-4") or [None] * 1200
    measure("small photos", small[:45] if OPTIONS.quick else small, is_large=False)
    large = real("holidays")[:135] or [None] * 135
    measure("photos of 12 megapixels", large[:6] if OPTIONS.quick else large, is_large=True)
