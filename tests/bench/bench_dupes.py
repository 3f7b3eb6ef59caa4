"""`dupes` on a large library, beside FAISS's exact range search on the same vectors."""

import collections
import contextlib
import itertools
import json
import multiprocessing
import os
import random
import shutil
import sqlite3
import struct
import subprocess
import time
from pathlib import Path

from harness import OPTIONS, PROGRAM, SCRATCH, amount, helper, peak_megabytes, pictures, run, speedup
from PIL import Image

# With these set, OpenBLAS may take a slower kernel than the one that it would choose.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import edits  # noqa: E402
import faiss  # noqa: E402
import numpy as np  # noqa: E402

SHOTS_A_SCENE = 5
TIMED_QUERIES = 4096
REQUEST = struct.Struct("4I6f24s")  # as in shots.c
SIZES = [(170, 128)] * 6 + [(192, 128)] * 2 + [(228, 128), (128, 128)]
CHANNEL_ORDERS = list(itertools.permutations(range(3)))
REAL = sorted(
    path
    for name in (["mixed", "grocery", "caltech-4"] if OPTIONS.data else [])
    for path in (OPTIONS.data / name).rglob("*.jpg")
)


def scene(number):
    """Each real photo serves again, with its colours in another order and turned by another angle."""
    if not REAL:
        return pictures.scene(number, (240, 180))
    lap, index = divmod(number, len(REAL))
    bands = Image.open(REAL[index]).convert("RGB").split()
    return Image.merge("RGB", [bands[band] for band in CHANNEL_ORDERS[lap % 6]]).rotate(30 * lap)


def write_scenes(folder, numbers):
    """Several shots with no dates to tell them apart. In one scene of four, the last is an edit instead."""
    requests, edited = [], {}
    for number in numbers:
        rng, view = random.Random(number), scene(number)
        size = rng.choice(SIZES)
        aims = [edits.aim(view, index, rng, size) for index in range(SHOTS_A_SCENE)]
        if number % 4 == 0:
            aims.pop()
            edited[number] = rng
        for index, aim in enumerate(aims):
            scene_size, pixels = ((0, 0), b"") if index else (view.size, view.tobytes())
            requests += [REQUEST.pack(*scene_size, *size, *aim, f"{number}-{index}.jpg".encode()), pixels]
    subprocess.run([helper("shots")], input=b"".join(requests), cwd=folder, check=True)
    for number, rng in edited.items():
        name, edit = rng.choice(list(edits.EDITS.items()))
        edit(Image.open(folder / f"{number}-0.jpg"), rng).save(folder / f"{number}-0 {name}.jpg", quality=85)


def make_catalogue(catalogue, count):
    folder = SCRATCH / "library"
    folder.mkdir()
    scenes = range(count // SHOTS_A_SCENE)
    with multiprocessing.Pool() as pool:
        pool.starmap(write_scenes, [(folder, scenes[first : first + 100]) for first in scenes[::100]], 1)
    run(PROGRAM, "--db", catalogue, "index", folder)
    shutil.rmtree(folder)


def time_faiss(catalogue):
    """Seconds for all queries, scaled from a slice of them, at a radius that gives each a few neighbours."""
    with contextlib.closing(sqlite3.connect(catalogue)) as connection:
        blobs = [
            blob for (blob,) in connection.execute("SELECT vector FROM descriptors WHERE kind = 'sdpf2'")
        ]
    vectors = np.frombuffer(b"".join(blobs), "i1").reshape(len(blobs), -1).astype("f4")
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    queries = vectors[:TIMED_QUERIES]
    radius = float(np.median(index.search(queries[:100], 2)[0][:, 1]))
    began = time.perf_counter()
    index.range_search(queries, radius)
    return (time.perf_counter() - began) * len(vectors) / len(queries), len(queries)


def measure(catalogue, count):
    began = time.perf_counter()
    groups = run(PROGRAM, "--db", catalogue, "dupes", "--json").splitlines()
    ours = time.perf_counter() - began
    theirs, queries = time_faiss(catalogue)
    peer = f"FAISS range search (scaled from {queries:,} queries)"
    speedup(f"dupes on {count:,} images", ours, peer, theirs, at_least=5)
    amount("its peak memory", peak_megabytes(PROGRAM, "--db", catalogue, "dupes"), "MB", at_most=200)

    shots = [
        collections.Counter(Path(path).stem.split()[0] for path in json.loads(group)["paths"])
        for group in groups
    ]
    found = sum(files == 2 for group in shots for files in group.values())
    amount("edited copies that it found", 100 * found / len(range(0, count // SHOTS_A_SCENE, 4)), "%")
    amount("groups that mix different shots", sum(len(group) > 1 for group in shots), f"of {len(groups):,}")


if __name__ == "__main__":
    images = 2000 if OPTIONS.quick else 100_000
    make_catalogue(SCRATCH / "library.db", images)
    measure(SCRATCH / "library.db", images)
