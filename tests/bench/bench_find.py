"""
`find` among 10,000 and 100,000 collages, against FAISS's binary indexes of the same codes, on one thread.

FAISS only gives neighbours, so they are made into votes as `find` makes its own, and that step is not timed.
It is compared with the whole of `find`, and with its votes alone.

    bench_find.py --data FOLDER [--keep FOLDER] [--collages N...]
"""

import argparse
import contextlib
import json
import os
import shutil
import sqlite3
import sys
import time
from pathlib import Path

import collages
import harness
import numpy as np

DATA = harness.OPTIONS.data
NEIGHBOURS = 128
ANGLES = 16
FLAT_CODES = 48  # of a query, from whose time that of the rest is scaled


def catalogue(folder, count):
    """The scored photos, and that many collages."""
    db = folder / f"{count}.db"
    if not db.exists():
        photos = [DATA / name for name in ("landmarks/photos", "holidays", "ukbench")]
        if count:
            photos.append(harness.SCRATCH / "collages")
            collages.write(collages.read_sources(DATA), photos[-1], range(count))
        harness.run(harness.PROGRAM, "--db", db, "index", *photos)
        shutil.rmtree(harness.SCRATCH / "collages", ignore_errors=True)
    return db


def select(db, query):
    with contextlib.closing(sqlite3.connect(db)) as connection:
        yield from connection.execute(query)


class Judge:
    def __init__(self, db):
        self.queries = sorted((DATA / "landmarks/queries").glob("*.jpg"))
        self.truth = json.loads((DATA / "landmarks/truth.json").read_text())
        self.names = {id: Path(path).stem for id, path in select(db, "SELECT image_id, path FROM photos")}

    def mean_precision(self, rankings):
        precisions = []
        for query, ids in zip(self.queries, rankings, strict=True):
            right, ignore = (set(self.truth[query.stem][key]) for key in ("right", "ignore"))
            hits = np.array([self.names[id] in right for id in ids if self.names[id] not in ignore], bool)
            precisions.append((hits.cumsum()[hits] / (hits.nonzero()[0] + 1)).sum() / len(right))
        return 100 * np.mean(precisions)


def ranked(ids, weights):
    """By the sum of the squares of an image's votes from each view."""
    images, places = np.unique(ids, return_inverse=True)
    return images[np.argsort(-np.bincount(places, np.square(weights)))][:1000].astype(int)


class Codes:
    """Every stored point, read as engine/keypoints/describe.c lays them out."""

    def __init__(self, db):
        codes, angles, ids = [], [], []
        for id, blob in select(db, "SELECT image_id, points FROM keypoints"):
            count = len(blob) // 20
            codes.append(blob[4 : 4 + 16 * count])
            angles.append(blob[7 + 16 * count :: 4])
            ids.append((id, count))
        self.codes = np.frombuffer(b"".join(codes), "u1").reshape(-1, 16)
        self.angles = np.frombuffer(b"".join(angles), "u1") // (256 // ANGLES)
        self.owners = np.repeat(*np.array(ids, "i4").T)

    def vote(self, angles, distances, neighbours):
        """A point votes once for an image, by its margin. Only votes that agree on the angle add up."""
        is_found = neighbours >= 0
        margins = np.where(is_found, distances, 0).max(1, keepdims=True) - distances
        points, ranks = (is_found & (margins > 0)).nonzero()
        found = neighbours[points, ranks]
        firsts = np.unique(points << 32 | self.owners[found], return_index=True)[1]
        points, ranks, found = points[firsts], ranks[firsts], found[firsts]
        images, places = np.unique(self.owners[found], return_inverse=True)
        turns = (self.angles[found] - angles[points] // (256 // ANGLES)) % ANGLES
        weights = (margins[points, ranks] + 1) ** 1.5
        sums = np.bincount(places * ANGLES + turns, weights, len(images) * ANGLES).reshape(-1, ANGLES)
        beside = np.roll(sums, 1, 1) + np.roll(sums, -1, 1)
        sums = 4 * sums + 3 * beside
        return images, (sums * np.where(np.arange(ANGLES), 1, 3)).max(1)


def codes_of(view):
    return np.array([point[:2] for point in view], "<u8").view("u1")


def try_index(index, stored, asked, judge):
    """The processor seconds of a query, and the mAP."""
    seconds, rankings = 0, []
    for query in asked:
        votes = []
        for view in query["views"]:
            codes, began = codes_of(view), time.process_time()
            found = index.search(codes, NEIGHBOURS)
            seconds += time.process_time() - began
            votes.append(stored.vote(np.array([point[2] for point in view]), *found))
        rankings.append(ranked(*map(np.concatenate, zip(*votes))))
    return seconds / len(asked), judge.mean_precision(rankings)


def faiss_indexes(faiss, codes):
    for bits in (16, 20):
        hashed = faiss.IndexBinaryHash(128, bits)
        hashed.add(codes)
        for hashed.nflip in (0, 1) if bits == 16 else (1, 2):
            yield f"Hash, {bits} bits, {hashed.nflip} flipped", hashed
    del hashed
    lists = 2048
    inverted = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(128), 128, lists)
    inverted.cp.niter = 5
    inverted.train(codes[:: max(1, len(codes) // (40 * lists))].copy())
    inverted.add(codes)
    for inverted.nprobe in (1, 2, 4):
        yield f"IVF, {inverted.nprobe} of {lists} lists", inverted


def against_faiss(db, asked, judge, steps):
    import faiss

    faiss.omp_set_num_threads(1)
    stored = Codes(db)
    flat = faiss.IndexBinaryFlat(128)
    flat.add(stored.codes)
    began = time.process_time()
    flat.search(codes_of(asked[0]["views"][0][:FLAT_CODES]), NEIGHBOURS)
    each = np.mean([sum(map(len, query["views"])) for query in asked]) / FLAT_CODES
    harness.speedup(
        "  find",
        steps["find"][0],
        "FAISS flat",
        (time.process_time() - began) * each,
        20 if len(judge.names) > 100000 else None,
    )
    del flat

    tried = {}
    for name, index in faiss_indexes(faiss, stored.codes):
        tried[name] = try_index(index, stored, asked, judge)
        print(f"  FAISS {name}: {1000 * tried[name][0]:.0f} ms, mAP {tried[name][1]:.1f}", flush=True)
    for step, (seconds, precision) in steps.items():
        equals = [name for name in tried if tried[name][1] >= precision]
        if equals:
            name = min(equals, key=tried.get)
            harness.speedup(f"  {step}", seconds, f"FAISS {name}", tried[name][0], 2)
        else:
            print(f"  {step}: none of those reaches its mAP")


def measure(db, count, precision_alone):
    judge = Judge(db)
    find = (harness.PROGRAM, "--db", db, "find", "--json", "-k", 1000)
    with open(harness.SCRATCH / "found", "w+") as found:
        seconds, megabytes = harness.cost("sh", "-c", 'exec "$@" >"$0"', found.name, *find, *judge.queries)
        rankings = [[match["image_id"] for match in json.loads(line)["matches"]] for line in found]
    seconds, precision = seconds / len(rankings), judge.mean_precision(rankings)
    print(f"{len(judge.names):,} photos: {1000 * seconds:.0f} ms a query, mAP {precision:.1f}")
    harness.amount("  memory", megabytes, "MB", at_most=128)
    harness.amount("  the catalogue", db.stat().st_size / len(judge.names) / 1000, "kB a photo")
    if not count:
        return precision
    harness.amount("  the fall in mAP", precision_alone - precision, "points", at_most=8)
    asked = list(map(json.loads, harness.run(harness.helper("votes"), db, *judge.queries).splitlines()))
    votes = (
        np.mean([query["seconds"] for query in asked]),
        judge.mean_precision([ranked(*np.transpose(query["votes"])) for query in asked]),
    )
    print(f"  its votes alone: {1000 * votes[0]:.0f} ms, mAP {votes[1]:.1f}", flush=True)
    if harness.has_peer("faiss"):
        against_faiss(db, asked, judge, {"find": (seconds, precision), "its votes alone": votes})
    return precision


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--keep", type=Path, default=harness.SCRATCH, help="where catalogues stay between runs"
    )
    usual = [1500] if harness.OPTIONS.quick else [10000, 100000]
    parser.add_argument("--collages", type=int, nargs="+", default=usual)
    options = parser.parse_known_args()[0]
    if not DATA:
        print("this needs real images; give --data")
        return
    if "STIPPLE_PEERS" in os.environ:
        sys.path.insert(0, f"{os.environ['STIPPLE_PEERS']}/faiss")
    precision_alone = measure(catalogue(options.keep, 0), 0, None)
    for count in options.collages:
        measure(catalogue(options.keep, count), count, precision_alone)


if __name__ == "__main__":
    main()
