"""Every command and SQL function on a library, and on one ten times as large, to see how its cost grows."""

import argparse
import functools
import os
import random

from PIL import Image

from harness import OPTIONS, PROGRAM, SCRATCH, cost, growth, pictures

parser = argparse.ArgumentParser()
parser.add_argument("--photos", type=int, default=100 if OPTIONS.quick else 2000, help="in the small library")
SMALL = parser.parse_known_args()[0].photos
KINDS, VIEWS, SIDE, DEPTH = 20, 5, 48, 40
FIRST = "(SELECT vector FROM photos LIMIT 1)"
FIXED = "--degree 3 --gamma 1 --cost 10 --whitening 0.9"

# In order, since each works on what those before it left. $S is the program.
LINEAR_STEPS = {
    "index": "$S index photos --label-from folder",
    "index, all in one folder": "$S --db flat.db index flat",
    f"index, {DEPTH} folders deep": "$S --db deep.db index deep",
    "index, paths on standard input": "$S --db listed.db index - <paths",
    "rescan": "$S index",
    "rescan of those paths": "$S --db listed.db index",
    "rescan after a move": "mv photos/0 photos/moved && $S index && mv photos/moved photos/0 && $S index",
    "status": "$S status",
    "describe": "xargs $S describe <paths",
    "similar": "$S similar flat/0.jpg",
    "label add": "$S label add new - <paths",
    "label rename": "$S label rename new newer",
    "label list": "$S label list",
    "label remove": "$S label remove newer --all",
    "train, on 100 photos": f'$S train {FIXED} --where "image_id % ($N / 100) = 0"',
    "classify files": "xargs $S classify <paths",
    "classify --where": "$S classify --where 1",
    "accept": "$S accept --confidence 0.5",
    "learn files": "$S --db learnt.db learn thing flat",
    "sql": "$S sql 'SELECT path, label FROM photo_labels'",
    "stipple_describe": '$S sql "SELECT stipple_describe(readfile(path)) FROM photos"',
    "stipple_distance": f'$S sql "SELECT min(stipple_distance(vector, {FIRST})) FROM photos"',
    "stipple_classify": '$S sql "SELECT count(stipple_classify(vector)) FROM photos"',
    "stipple_bins": '$S sql "SELECT sum(value) FROM photos, stipple_bins(vector)"',
    "stipple_nearest, every row": f'$S sql "SELECT count(*) FROM stipple_nearest({FIRST})"',
    "stipple_nearest, joined": (
        f'$S sql "SELECT count(distance) FROM photos LEFT JOIN stipple_nearest({FIRST}, 5) USING (image_id)"'
    ),
    "export csv": "$S export csv labels.csv",
    "export xmp": "$S export xmp sidecars",
    "export npy": "$S export npy vectors.npy --names names",
    "import csv": "$S --db listed.db import csv labels.csv",
    "import npy": "$S import npy vectors.npy --names names --descriptor mine",
    "export libsvm": "$S export libsvm rows",
    "export board": "$S export board board.db",
    "merge": "$S --db merged.db merge stipple.db flat.db",
    "dupes --exact": "$S --db merged.db dupes --exact",
    "backup": "$S backup copy.db",
    "check": "$S check",
    "relocate": "$S --db flat.db relocate --force flat elsewhere",
    "prune": "$S --db flat.db prune --offline --yes",
}
# These compare photos with each other, so ten times the photos is a hundred times the pairs.
PAIRWISE_STEPS = {"train": f"$S train {FIXED}", "eval": f"$S eval {FIXED}", "dupes": "$S dupes"}


@functools.cache
def view(kind, number):
    return pictures.thing(kind, number, SIDE)


def write_library(count):
    """The same different pictures three times: in a folder a kind, in one folder, and far down."""
    library, rng, paths = SCRATCH / str(count), random.Random(count), []
    deep = library.joinpath("deep", *map(str, range(DEPTH)))
    for number in range(count):
        name = f"{number % KINDS}/{number}.jpg"
        places = library / "photos" / name, library / "flat" / f"{number}.jpg", deep / name
        for place in places if number < KINDS else ():
            place.parent.mkdir(parents=True, exist_ok=True)
        stains = Image.frombytes("RGB", (8, 8), rng.randbytes(192)).resize((SIDE, SIDE), Image.BILINEAR)
        Image.blend(view(number % KINDS, rng.randrange(VIEWS)), stains, 0.5).save(places[0])
        for place in places[1:]:
            os.link(places[0], place)
        paths.append(f"photos/{name}\n")
    (library / "paths").write_text("".join(paths))
    return library


def measure(command, library):
    variables = os.environ | {"S": str(PROGRAM), "N": library.name}
    return cost("sh", "-c", f"({command}) >/dev/null", cwd=library, env=variables)


libraries = write_library(SMALL), write_library(10 * SMALL)
print(f"From {SMALL:,} photos to {10 * SMALL:,}, in processor time and peak memory:")
for steps, at_most in (LINEAR_STEPS, 15), (PAIRWISE_STEPS, 100):
    for what, command in steps.items():
        growth(what, *(measure(command, library) for library in libraries), at_most)
