"""Fills a catalogue with vectors as a stock SQLite would, and ranks them by brute force."""

import contextlib
import math
import sqlite3

import numpy as np


def fading(seed, count, length=256):
    """Bytes whose spread falls along the vector, as a descriptor's does."""
    spread = 60 / np.sqrt(1 + np.arange(length) / 4)
    return (np.random.default_rng(seed).normal(size=(count, length)) * spread).clip(-127, 127).astype("i1")


def blend(parents, count):
    """Realistic rows for benchmarks: each a mixture of three real descriptors."""
    rng = np.random.default_rng(1)
    rows = np.empty((count, parents.shape[1]), "i1")
    for part in np.array_split(rows, count // 5000):
        mixed = sum(rng.random((len(part), 1), "f4") * rng.choice(parents, len(part)) for _ in range(3))
        part[:] = np.rint(mixed * (256 / np.linalg.norm(mixed, axis=1, keepdims=True))).clip(-127, 127)
    return rows


def add(db, rows, kind="sdpf2", metric="l2", ids=None):
    """Stores a vector for each id, with an image and a photo `row-ID` where there is none. Gives the ids."""
    with contextlib.closing(sqlite3.connect(db, timeout=60)) as connection, connection:
        if ids is None:
            (last,) = connection.execute("SELECT coalesce(max(id), 0) FROM images").fetchone()
            ids = range(last + 1, last + 1 + len(rows))
        connection.execute("INSERT OR IGNORE INTO folders (path) VALUES ('')")
        connection.execute(
            "INSERT OR IGNORE INTO descriptor_kinds (kind, version, type, length, metric)"
            " VALUES (?, 0, ?, ?, ?)",
            (kind, rows.dtype.name, rows.shape[1], metric),
        )
        (kind_id,) = connection.execute("SELECT id FROM descriptor_kinds WHERE kind = ?", (kind,)).fetchone()
        connection.executemany(
            "INSERT OR IGNORE INTO images (id, hash) VALUES (?, ?)", ((i, i.to_bytes(16, "big")) for i in ids)
        )
        connection.execute(
            "INSERT INTO files (path, folder_id, image_id, state, origin)"
            " SELECT 'row-' || id, (SELECT id FROM folders WHERE path = ''), id, 'offline', 'vector'"
            " FROM images WHERE id >= ? AND id NOT IN (SELECT image_id FROM files)",
            (min(ids),),
        )
        connection.executemany(
            "INSERT INTO vectors VALUES (?, ?, ?)", ((kind_id, i, row.tobytes()) for i, row in zip(ids, rows))
        )
    return list(ids)


def ranking(stored, query, unit=256):
    """(image_id, Euclidean distance) for each (image_id, blob) of bytes, nearest first and then by id."""
    rows = np.frombuffer(b"".join(blob for _, blob in stored), "i1").reshape(len(stored), -1)
    squares = ((rows.astype("i4") - np.frombuffer(query, "i1")) ** 2).sum(1)
    return [
        (i, math.sqrt(square) / unit) for square, i in sorted(zip(squares.tolist(), (i for i, _ in stored)))
    ]
