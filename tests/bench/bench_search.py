"""
Exact top 10 against sqlite-vec, sqlite-vector and FAISS, checked by brute force.

The rows are blends of real descriptors. The queries are other photos, which have no close match and so prune
worst. The peers come from python3-faiss, and from the folder in $STIPPLE_PEERS after

    npm install --prefix "$STIPPLE_PEERS" sqlite-vec @sqliteai/sqlite-vector
"""

import contextlib
import importlib.util
import json
import os
import random
import sqlite3
import sys
from pathlib import Path

import harness
import numpy as np
import vectors

K = 10
REPEATED = 10
BATCH = 1000
EXTENSION = harness.BUILD / "stipple_sqlite.so"
OURS = f"SELECT image_id FROM stipple_nearest(?, {K})"
VEC = f"SELECT rowid FROM vec WHERE vector MATCH vec_int8(?) AND k = {K}"


def find_peer(name):
    folder = os.environ.get("STIPPLE_PEERS")
    builds = [path for path in Path(folder).rglob(name) if "musl" not in str(path)] if folder else []
    return builds[0] if builds else None


def connect(db, extension):
    connection = sqlite3.connect(db)
    connection.enable_load_extension(True)
    connection.load_extension(str(extension))
    return contextlib.closing(connection)


def describe_photos(folder):
    """Descriptors to blend, descriptors to ask for, and the small file that gave the first of those."""
    if harness.OPTIONS.data:
        sets = ("coil-100", "grocery", "holidays", "caltech-4", "ukbench", "mixed")
        paths = sorted(path for name in sets for path in (harness.OPTIONS.data / name).rglob("*.jpg"))
        paths = random.Random(1).sample(paths, 5 * BATCH)
    else:
        paths = [folder / f"{seed}.jpg" for seed in range(2 * BATCH)]
        for seed, path in enumerate(paths):
            harness.pictures.scene(seed, (96, 72)).save(path)
    lines = harness.run(harness.PROGRAM, "describe", "--json", *paths).splitlines()
    described = np.array([json.loads(line)["vector"] for line in lines], "i1")
    return described[BATCH:], described[:BATCH], paths[0]


def store(folder, rows):
    """Writes stipple.db, whose image ids count from 1, and a file for each peer."""
    (folder / "empty").mkdir()
    harness.run(harness.PROGRAM, "index", "empty", cwd=folder)
    vectors.add(folder / "stipple.db", rows)
    harness.run(harness.PROGRAM, "index", cwd=folder)
    if find_peer("vec0.so"):
        with connect(folder / "vec.db", find_peer("vec0.so")) as db, db:
            db.execute("CREATE VIRTUAL TABLE vec USING vec0 (vector int8[256])")
            db.executemany(
                "INSERT INTO vec (vector) VALUES (vec_int8(?))", ((row.tobytes(),) for row in rows)
            )
    if find_peer("vector.so"):
        with connect(folder / "vector.db", find_peer("vector.so")) as db, db:
            db.execute("CREATE TABLE plain (id INTEGER PRIMARY KEY, vector BLOB)")
            db.executemany("INSERT INTO plain (vector) VALUES (?)", ((row.tobytes(),) for row in rows))


def check(rows, queries, found):
    """Floats hold these sums exactly."""
    queries = queries.astype("f4")
    parts = (part.astype("f4") for part in np.array_split(rows, len(rows) // 5000))
    squares = np.hstack([(part**2).sum(1) - 2 * queries @ part.T for part in parts])
    for sums, ids in zip(squares, found, strict=True):
        near = np.flatnonzero(sums <= np.partition(sums, K)[K])
        if list(near[sums[near].argsort(kind="stable")[:K]] + 1) != list(ids):
            sys.exit("search differs from brute force")


def asker(db, sql, queries):
    return lambda: [[row[0] for row in db.execute(sql, (query.tobytes(),))] for query in queries]


def repeated(folder, rows, queries):
    what, is_target = f"a repeated query, {len(rows):,} rows", len(rows) >= 100_000
    queries = queries[:REPEATED]
    with connect(folder / "stipple.db", EXTENSION) as db:
        ours = asker(db, OURS, queries)
        check(rows, queries, ours())
        if find_peer("vec0.so"):
            with connect(folder / "vec.db", find_peer("vec0.so")) as peer:
                mine, theirs = harness.race(ours, asker(peer, VEC, queries), rounds=2)
            harness.speedup(what, mine / REPEATED, "sqlite-vec", theirs / REPEATED, 25 if is_target else None)
        else:
            harness.amount(what, harness.race(ours)[0] / REPEATED * 1000, "ms, with no sqlite-vec to compare")
        if find_peer("vector.so"):
            with connect(folder / "vector.db", find_peer("vector.so")) as peer:
                peer.execute("SELECT vector_init('plain', 'vector', 'type=INT8,dimension=256,distance=L2')")
                peer.execute("SELECT vector_quantize('plain', 'vector')")
                peer.execute("SELECT vector_quantize_preload('plain', 'vector')")
                scan = f"SELECT rowid FROM vector_quantize_scan('plain', 'vector', ?, {K})"
                mine, theirs = harness.race(ours, asker(peer, scan, queries))
            name = "sqlite-vector, preloaded and quantised"
            harness.speedup(what, mine / REPEATED, name, theirs / REPEATED, 2 if is_target else None)


def cold(folder, rows, queries, photo):
    what = f"one `stipple similar`, {len(rows):,} rows"
    similar = [harness.PROGRAM, "--db", folder / "stipple.db", "similar", photo, "--json"]
    check(rows, queries[:1], [[match["image_id"] for match in json.loads(harness.run(*similar))["matches"]]])
    if find_peer("vec0.so"):
        query = VEC.replace("?", f"x'{queries[0].tobytes().hex()}'")
        shell = ["sqlite3", folder / "vec.db", f".load {find_peer('vec0.so')}", query]
        mine, theirs = harness.race(lambda: harness.run(*similar), lambda: harness.run(*shell))
        harness.speedup(what, mine, "sqlite3 with sqlite-vec", theirs, 4 if len(rows) >= 100_000 else None)
    harness.amount(f"{what}, memory", harness.peak_megabytes(*similar), "MB", at_most=48)


def batch(folder, rows, queries):
    what = f"{len(queries):,} queries at once, {len(rows):,} rows"
    queries.tofile(folder / "queries")
    runs = [
        harness.run(harness.helper("search"), folder / "stipple.db", folder / "queries", K) for _ in range(3)
    ]
    mine = min(float(output.split()[0]) for output in runs)
    check(rows, queries[::50], np.array(runs[0].split()[1:], int).reshape(-1, K)[::50])
    if importlib.util.find_spec("faiss"):
        flat = importlib.import_module("faiss").IndexFlatL2(rows.shape[1])
        flat.add(rows.astype("f4"))
        (theirs,) = harness.race(lambda: flat.search(queries.astype("f4"), K), rounds=1)
        harness.speedup(what, mine, "FAISS flat", theirs, 4 if len(rows) >= 100_000 else None)
    else:
        harness.amount(what, mine, "s, with no FAISS to compare")


def embeddings(folder, rows, queries):
    """The same rows as a model might give them: 512 floats in no order of spread, under the cosine."""
    rng = np.random.default_rng(2)
    turn = np.linalg.qr(rng.normal(size=(512, rows.shape[1])))[0].T.astype("f4")
    floats, queries = rows @ turn + 3 * rng.standard_normal((len(rows), 512), "f4"), queries[:REPEATED] @ turn
    vectors.add(folder / "stipple.db", floats, "model", "cosine", ids=range(1, len(rows) + 1))
    harness.run(harness.PROGRAM, "index", cwd=folder)
    with connect(folder / "stipple.db", EXTENSION) as db, connect(
        folder / "vec.db", find_peer("vec0.so")
    ) as peer:
        with peer:
            peer.execute("CREATE VIRTUAL TABLE floats USING vec0 (vector float[512] distance_metric=cosine)")
            peer.executemany("INSERT INTO floats (vector) VALUES (?)", ((row.tobytes(),) for row in floats))
        ours = asker(db, f"SELECT image_id FROM stipple_nearest(?, {K}, 'model')", queries)
        theirs = asker(peer, f"SELECT rowid FROM floats WHERE vector MATCH ? AND k = {K}", queries)
        if list(map(set, ours())) != list(map(set, theirs())):
            sys.exit("search differs from sqlite-vec")
        times = harness.race(ours, theirs, rounds=2)
    what = f"a repeated query, {len(rows):,} rows of 512 floats"
    harness.speedup(what, times[0] / REPEATED, "sqlite-vec", times[1] / REPEATED)


def main():
    parents, queries, photo = describe_photos(harness.SCRATCH)
    for count in (10_000,) if harness.OPTIONS.quick else (100_000, 1_000_000):
        folder = harness.SCRATCH / f"rows-{count}"
        folder.mkdir()
        rows = vectors.blend(parents, count)
        store(folder, rows)
        cold(folder, rows, queries, photo)
        repeated(folder, rows, queries)
        batch(folder, rows, queries)
        if count <= 100_000 and find_peer("vec0.so"):
            embeddings(folder, rows, queries)


if __name__ == "__main__":
    main()
