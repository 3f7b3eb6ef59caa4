"""An unchanged rescan beside find, and what a catalogue costs on disk."""

import os

from harness import OPTIONS, PROGRAM, SCRATCH, amount, overhead, peak_megabytes, pictures, race, run


def rescan(name, count, folder_size):
    """The files are hard links to a few pictures, since a rescan opens none of them."""
    library, catalogue = SCRATCH / name, SCRATCH / f"{name}.db"
    originals = [SCRATCH / f"{number}.jpg" for number in range(100)]
    for number, path in enumerate(originals):
        pictures.scene(number, (32, 32)).save(path)
    for number in range(count):
        folder = library / str(2000 + number // folder_size % 20) / f"event {number // folder_size}"
        if number % folder_size == 0:
            folder.mkdir(parents=True)
        os.link(originals[number % len(originals)], folder / f"IMG_{number:06}.jpg")
    index = [PROGRAM, "--db", catalogue, "index"]
    peak = peak_megabytes(*index, library, "--label-from", "folder")

    ours, floor = race(
        lambda: run(*index), lambda: run("sh", "-c", "find \"$0\" -printf '%s %T@' >/dev/null", library)
    )
    overhead(f"rescan {count:,} unchanged files, {folder_size} a folder", ours, "find", floor, at_most=2)
    amount(f"peak memory to index those {count:,}", peak, "MB", at_most=64)


def size():
    folders = [
        OPTIONS.data / name for name in ("grocery", "holidays", "mixed", "caltech-4", "ukbench", "camera")
    ]
    catalogue = SCRATCH / "size.db"
    run(PROGRAM, "--db", catalogue, "index", *folders, "--label-from", "folder")
    photos = int(run("sqlite3", catalogue, "SELECT count(*) FROM photos"))
    amount(
        f"catalogue of {photos:,} real photos",
        catalogue.stat().st_size / photos / 1000,
        "kB a photo",
        at_most=13,
    )


files = 2000 if OPTIONS.quick else 100_000
rescan("albums", files, 200)
rescan("scattered", files // 5, 4)
if OPTIONS.data:
    size()
