"""Writes a catalogue of the present format as VERSION.db.xz. A released format keeps its file for good."""

import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "cli"))

import pictures  # noqa: E402
from harness import PROGRAM  # noqa: E402

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    for kind in ("badge", "cog", "medal"):
        for place, views in ((f"taught/{kind}", range(5)), ("new", [20])):
            (folder / "photos" / place).mkdir(parents=True, exist_ok=True)
            for view in views:
                pictures.thing(kind, view, 128).save(
                    folder / "photos" / place / f"{kind}-{view}.jpg", quality=90
                )
    for command in (
        "index photos/taught --label-from folder",
        "index photos/new",
        "label add favourite photos/taught/cog/cog-0.jpg",
        "label remove medal photos/taught/medal/medal-4.jpg",
        "dupes --not-copies photos/new/cog-20.jpg photos/taught/cog/cog-1.jpg",
        "train --source folder",
        "classify --where folder||'.'GLOB'*new.'",
        "relocate --force photos /fixture",
        "sql VACUUM",
    ):
        subprocess.run([PROGRAM, *command.split()], cwd=folder, check=True)
    version = int(subprocess.check_output(["sqlite3", folder / "stipple.db", "PRAGMA user_version"]))
    (HERE / f"{version}.db.xz").write_bytes(lzma.compress((folder / "stipple.db").read_bytes()))
