"""Importing, exporting and merging vectors, beside putting the same rows in one plain SQLite table."""

import contextlib
import sqlite3

import numpy
from harness import OPTIONS, PROGRAM, SCRATCH, amount, overhead, peak_megabytes, race, run

ROWS = 5_000 if OPTIONS.quick else 200_000
IMPORT = ["import", "npy", "in.npy", "--names=in.txt", "--descriptor=mine"]


def stipple(db, *words):
    return lambda: run(PROGRAM, f"--db={db}", *words, cwd=SCRATCH)


def clear():
    for name in ("new.db", "plain.db", "out.npy", "out.txt"):
        (SCRATCH / name).unlink(missing_ok=True)


def insert_plainly():
    rows = zip((SCRATCH / "in.txt").read_text().splitlines(), map(bytes, numpy.load(SCRATCH / "in.npy")))
    with contextlib.closing(sqlite3.connect(SCRATCH / "plain.db")) as connection, connection:
        connection.execute("CREATE TABLE items (name TEXT UNIQUE, vector BLOB)")
        connection.executemany("INSERT INTO items VALUES (?, ?)", rows)


def main():
    numpy.save(SCRATCH / "in.npy", numpy.random.default_rng(1).integers(-40, 40, (ROWS, 256), "i1"))
    (SCRATCH / "in.txt").write_text("".join(f"item-{row}\n" for row in range(ROWS)))
    amount("memory to import", peak_megabytes(PROGRAM, "--db=source.db", *IMPORT, cwd=SCRATCH), "MB")
    jobs = {
        "import": stipple("new.db", *IMPORT),
        "merge": stipple("new.db", "merge", "source.db"),
        "export": stipple("source.db", "export", "npy", "out.npy", "--names=out.txt", "--descriptor=mine"),
    }
    floor, *times = race(insert_plainly, *jobs.values(), rounds=1, before=clear)
    for name, seconds in zip(jobs, times):
        overhead(f"{name} of {ROWS:,} vectors", seconds, "inserting them into one plain table", floor)


if __name__ == "__main__":
    main()
