"""What changes the picture changes the hash, and ordinary files keep the hashes that catalogues hold."""

import io
import struct

from PIL import Image

import containers
import handmade
import pictures
from handmade import box, size_box
from test_formats import FormatCase

EXIF = (b"Exif", bytes(4) + b"II*\0\x08" + bytes(9), [])

# From x265: the settings of a picture 64 pixels a side, and two such pictures.
HEVC_SETTINGS = bytes.fromhex(
    "0103700000000000000000001ef000fcfdf8f800000f03200001001840010c01ffff03700000030090000003000003001eba"
    "0240210001002b42010103700000030090000003000003001ea020810596e939292e6e04040c080000030008000003000840"
    "22000100064401c0718112"
)
RED = bytes.fromhex("000000132801ac4e6eecffe120aff5bd27fbce4ff0467e")
BLUE = bytes.fromhex("000000132801ac4e6eecffefe8660f38347e2e4ff0467e")
# From libwebp: a lossless picture of one colour.
WEBP = bytes.fromhex("524946461c000000574542505650384c0f0000002f07c001000750c088fe0722a2ff0100")


def tiled(order=(1, 2), turned=(3, 4), extras=()):
    """As phones write: tiles, their grid, a thumbnail, and one turn for both."""
    items = [(b"hvc1", RED, [1, 2]), (b"hvc1", BLUE, [1, 2])]
    items += [(b"grid", handmade.grid(2, 1, (128, 64)), [3]), (b"hvc1", RED, [1, 2])]
    items = [(kind, data, links + [4] * (at in turned)) for at, (kind, data, links) in enumerate(items, 1)]
    references = [(b"dimg", 3, *order), (b"thmb", 4, 3), *[(b"cdsc", 5, 3)] * len(extras)]
    properties = [box(b"hvcC", HEVC_SETTINGS), size_box(64, 64), size_box(128, 64), box(b"irot", b"\3")]
    return handmade.heic(items + list(extras), properties, 3, references)


def burst(primary, pictures=(RED, BLUE), extras=()):
    items = [(b"hvc1", data, [1, 2]) for data in pictures] + list(extras)
    properties = [box(b"hvcC", HEVC_SETTINGS), size_box(64, 64)]
    return handmade.heic(items, properties, primary, [(b"cdsc", len(items), 1)] * len(extras))


def ordinary_files():
    """None comes from an encoder, whose bytes could change with its version."""
    ramp = Image.frombytes("RGB", (16, 16), bytes(range(256)) * 3)
    jfif = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"
    return {
        "a.jpg": jfif + handmade.grey_jpeg_of_three_scans((64, 48))[2:],
        "a.png": handmade.black_interlaced_png((9, 9), level=0),
        "still.webp": WEBP,
        "animated.webp": handmade.animated_webp(WEBP, (8, 8), (8, 8)),
        "single.heic": burst(1, [RED]),
        "tiled.heic": tiled(extras=[EXIF]),
        "a.dng": containers.dng(ramp, (800, 600), as_jpeg=False),
    }


class Identity(FormatCase):
    def hashes(self, *files):
        paths = [self.folder / str(number) for number in range(len(files))]
        for path, file in zip(paths, files):
            path.write_bytes(file)
        self.assertEqual(self.index("."), {"added": len(files)})
        return [self.hash_of(path) for path in paths]

    def assert_all_differ(self, *files):
        self.assertEqual(len(set(self.hashes(*files))), len(files))

    def test_ordinary_files_keep_the_hashes_of_format_7(self):
        released = {
            "a.jpg": "E599DFC741C1F393A36488E852A3CD5F",
            "a.png": "CDC96D40E130571ABF8852C21C56E223",
            "still.webp": "17C3411CC84B4C2655CAA55610EE75C2",
            "animated.webp": "8A15F2A814E72C4D2B31A77D2855A94A",
            "single.heic": "9E0AFA5DC7636BD6F6D82A63CE6274FF",
            "tiled.heic": "DB9FAD7129EDFFDBE1BDFAD307100AB2",
            "a.dng": "B6EFB5AEE2C62D4D0AD3A5F1150556E0",
        }
        files = ordinary_files()
        for name in files:
            self.require(name.partition(".")[2])
        self.assertEqual(dict(zip(files, self.hashes(*files.values()))), released)

    def test_which_picture_of_a_heic_is_shown_and_how(self):
        self.require("heic")
        self.assert_all_differ(
            burst(1), burst(2), burst(1, [RED]), tiled(), tiled(order=(2, 1)), tiled(turned=[4])
        )

    def test_metadata_is_no_part_of_a_heic_of_several_pictures(self):
        self.require("heic")
        plain, tagged = self.hashes(burst(2), burst(2, extras=[EXIF]))
        self.assertEqual(plain, tagged)

    def test_the_canvas_of_an_animation(self):
        self.require("webp")
        self.assert_all_differ(*(handmade.animated_webp(WEBP, (8, 8), (8, side)) for side in (8, 9, 16)))

    def test_a_jfif_segment_that_overrules_rgb(self):
        coded = io.BytesIO()
        pictures.scene(1, (64, 48)).save(coded, "JPEG")
        start, rest = coded.getvalue()[:20], coded.getvalue()[20:]
        adobe = b"\xff\xee" + struct.pack(">H", 14) + b"Adobe\0\x64" + bytes(5)
        self.assert_all_differ(start + adobe + rest, start[:2] + adobe + rest)
