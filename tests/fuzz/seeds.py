"""Writes a few good inputs for each fuzz target into FOLDER/TARGET, to start fuzzing from."""

import contextlib
import io
import sqlite3
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SOURCE = Path(__file__).resolve().parents[2]
sys.path.append(str(SOURCE / "tests/cli"))

import pictures  # noqa: E402

XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag><rdf:li>cat</rdf:li>'
    b"</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
)
IPTC = b"\x1c\x01\x5a\x00\x03\x1b%G\x1c\x02\x19\x00\x03cat"


def encoded(mode, **options):
    file = io.BytesIO()
    pictures.scene(1, (24, 16)).convert(mode).save(file, **options)
    return file.getvalue()


def box(kind, contents):
    return struct.pack(">I", 8 + len(contents)) + kind + contents


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def models():
    """Trained on short imported vectors, so that they are small."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "v.npy").write_bytes(npy(np.random.default_rng(1).normal(size=(9, 8))))
        Path(folder, "names").write_text("".join(f"{number}\n" for number in range(9)))
        for command in (
            "import npy v.npy --names names --descriptor v",
            *(f"label add {label} {3 * n} {3 * n + 1} {3 * n + 2}" for n, label in enumerate("abc")),
            *(
                f"train --descriptor v --kernel {kernel} --model {kernel}"
                for kernel in ("polynomial", "gaussian")
            ),
        ):
            subprocess.run(
                [SOURCE / "build/stipple", *command.split()], cwd=folder, check=True, capture_output=True
            )
        with contextlib.closing(sqlite3.connect(Path(folder, "stipple.db"))) as db:
            return [row[0] for row in db.execute("SELECT data FROM model_data")]


def keypoints(count, *sizes):
    """The same random points, in pictures of two sizes."""
    points = np.random.default_rng(count).bytes(20 * count)
    return bytes([count]) + b"".join(struct.pack("<HH", *size) + points for size in sizes)


def sql_call(query, *values):
    """As tests/fuzz/sql.c reads it, with SQLite's numbers for the types."""
    call = bytes([query])
    for value in values:
        if isinstance(value, int):
            kind, value = 1, value.to_bytes(8, "little")
        else:
            kind, value = (3, value.encode()) if isinstance(value, str) else (4, value)
        call += struct.pack(">BH", kind, len(value)) + value
    return call


exif = Image.Exif()
exif.update({0x0112: 6, 0x0110: "camera", 0x0132: "2024:07:31 12:00:00"})
noted = Image.Exif()
noted[0x010F] = "Canon"
noted[0x8769] = {0x9003: "2024:07:31 12:00:00", 0x927C: struct.pack(">HHHII", 1, 8, 4, 1, 1001)}
noted[0x8825] = {1: "N", 2: (48.0, 51.0, 30.0)}
HEIF = box(b"ftyp", b"heic\0\0\0\0mif1") + box(
    b"meta",
    bytes(4)
    + box(b"pitm", bytes(5) + b"\1")
    + box(b"iinf", bytes(5) + b"\1" + box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0"))
    + box(b"iloc", bytes(4) + struct.pack(">5H2I", 0x4400, 1, 1, 0, 1, 0, 8)),
)
jpegs = [
    encoded(mode, format="JPEG", exif=exif, progressive=late)
    for mode in ("RGB", "CMYK")
    for late in (False, True)
]
seeds = {
    "image": jpegs + [encoded(mode, format="PNG", exif=exif) for mode in ("RGBA", "P", "1")],
    "metadata": [exif.tobytes()[6:], XMP, IPTC, b"8BIM\x04\x04\0\0" + len(IPTC).to_bytes(4, "big") + IPTC]
    + [jpegs[0] + jpegs[2], noted.tobytes()[6:], HEIF]
    + [encoded("RGBA", format=name, exif=noted) for name in ("PNG", "WEBP")],
    "mjpeg": [b"\x01" + b"".join(jpegs)],
    "npy": [npy(np.ones((2, 3), kind, order)) for kind in ("i1", ">f4", "<f2", "f8") for order in "CF"],
    "label_table": [b'Title\n\nPath;Label\r\n"a.jpg";cat\n', b'{"path":"a.jpg","labels":["cat"]}\n'],
    "keypoints": [keypoints(count, (64, 48), size) for count in (8, 40) for size in ((64, 48), (70, 50))],
    "model": models(),
    "packed": [bytes([chunk, 2, 1, 2]) + bytes(range(256)) for chunk in range(6)],
    "segments": [b"", *(bytes([block, 6, 0, far, 9]) for block in (0, 1, 2, 252) for far in (0, 4))],
    "sql": [sql_call(query, b"00000020", kind, 30, 20, 39, 58) for query in range(10) for kind in "bcfg"]
    + [sql_call(8, b"00000020", kind, b"99990039", bytes(256), bytes(256), "sdpf") for kind in "bcfg"]
    + [sql_call(10, encoded("RGB", format="PNG"), "sdpf2+sdpf")],
}
for target, inputs in seeds.items():
    assert (SOURCE / f"tests/fuzz/{target}.c").exists(), target
    Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(inputs):
        Path(sys.argv[1], target, f"seed-{number}").write_bytes(contents)
