"""`index` into a new catalogue, beside a bare decode of the same files and ImageHash, in processor time."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor

from PIL import Image, ImageChops

import harness
from harness import OPTIONS, SCRATCH, pictures

import containers

THREADS = 2
DB = SCRATCH / "index.db"
PEER = "ImageHash's phash"


def grainy(seed, size):
    """A scene with enough noise to compress like a photo."""
    noise = Image.frombytes("L", size, random.Random(seed).randbytes(size[0] * size[1]))
    grain = noise.point(lambda level: level // 24).convert("RGB")
    return ImageChops.add(pictures.scene(seed, (min(size[0], 800), min(size[1], 600))).resize(size), grain)


def fill(name, count, write):
    """A folder of files, each made by write(path, number)."""
    folder = SCRATCH / name
    folder.mkdir()
    count = min(count, 4) if OPTIONS.quick else count
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda number: write(folder / f"{number:04}", number), range(count)))
    return folder


def generate(name, count, size, file_format, **options):
    return fill(name, count, lambda path, seed: grainy(seed, size).save(path, file_format, **options))


def crops(name, originals, count, *options):
    """Different photos from a few, cropped without loss and with their metadata."""

    def write(path, number):
        step = number // len(originals)
        corner = f"+{step % 8 * 16}+{step // 8 * 16}"
        original = originals[number % len(originals)]
        harness.run("jpegtran", "-copy", "all", *options, "-crop", corner, "-outfile", path, original)

    return fill(name, count, write)


def forget():
    DB.unlink(missing_ok=True)


def index_command(folder):
    return harness.PROGRAM, "--db", DB, "index", folder, "--json", "--threads", THREADS


def measure(what, folder, reduction, at_most=None, at_least=None, megabytes=None):
    """`reduction` is the scale of the bare decode, or None if there is none for the format."""
    files = sorted(folder.iterdir())
    what = f"index {len(files)} {what}"

    def index():
        if json.loads(harness.run(*index_command(folder)))["added"] != len(files):
            sys.exit(f"{what}: not every file was added")

    def bare():
        harness.run(harness.helper("bare_decode"), THREADS, reduction, *files)

    def peer():
        harness.run(sys.executable, harness.SOURCE / "tests/bench/perceptual_hash.py", THREADS, folder)

    at_least = at_least if at_least and harness.has_peer("imagehash") else None
    ours, *others = harness.race(
        index,
        *[bare] * bool(reduction),
        *[peer] * bool(at_least),
        rounds=2,
        before=forget,
        clock=harness.child_seconds,
    )
    if reduction:
        harness.overhead(what, ours, f"bare decode at 1/{reduction}", others[0], at_most)
    if at_least:
        harness.speedup(what, ours, PEER, others[-1], at_least)
    forget()
    harness.amount(f"{what}, peak memory", harness.peak_megabytes(*index_command(folder)), "MB", megabytes)
    return ours / len(files)


def camera_photos():
    source = (
        OPTIONS.data / "camera" if OPTIONS.data else generate("source", 2, (4000, 3000), "JPEG", quality=92)
    )
    originals = sorted(source.iterdir())
    measure("camera photos", crops("camera", originals, 204), 8, at_most=1.3, megabytes=64)
    measure("camera photos", crops("fewer", originals, 42), 8, at_least=2)  # the peer is slow
    measure("progressive camera photos", crops("progressive", originals, 12, "-progressive"), 8)


def small_files():
    if OPTIONS.data and not OPTIONS.quick:
        folder = OPTIONS.data / "coil-100"
    else:
        folder = generate("small", 2000, (128, 128), "JPEG", quality=95)
    measure("128x128 JPEGs", folder, 1, at_least=1.2)
    measure("32x32 PNGs", generate("icons", 2000, (32, 32), "PNG"), 1)


def large_files():
    measure("6-megapixel PNGs", generate("png", 4, (3000, 2000), "PNG", compress_level=1), 1)
    size = (1600, 1200) if OPTIONS.quick else (16320, 12240)
    huge = pictures.scene(0, (800, 600)).resize(size, Image.NEAREST)
    for kind in "baseline", "progressive":
        folder = fill(
            f"huge-{kind}", 1, lambda path, _: huge.save(path, "JPEG", progressive=kind == "progressive")
        )
        measure(f"{kind} JPEG of {size[0] * size[1] / 1e6:.0f} megapixels", folder, 8, megabytes=64)


def heic_files():
    photo = grainy(0, (2016, 1512))
    seconds = []
    for kind, thumbnail in ("with", photo.resize((320, 240))), ("without", None):
        containers.write_heif(SCRATCH / "photo.heic", photo, thumbnail)
        coded = (SCRATCH / "photo.heic").read_bytes()
        folder = fill(f"heic-{kind}", 12, lambda path, _: path.write_bytes(coded))
        seconds.append(measure(f"3-megapixel HEICs {kind} a thumbnail", folder, None))
    harness.speedup("index a HEIC by its thumbnail", seconds[0], "by its full picture", seconds[1])


if __name__ == "__main__":
    camera_photos()
    small_files()
    large_files()
    heic_files()
