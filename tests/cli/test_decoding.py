"""Decoding keeps to its memory, trusts no size that it only asked for, and gives true causes."""

import io
import os
import resource
import subprocess
import unittest

from PIL import Image

import containers
import handmade
import harness
import pictures
from handmade import box, size_box
from test_formats import FormatCase, swapped_profile
from test_hashes import HEVC_SETTINGS, RED, WEBP, tiled

MIB = 1 << 20


def lossless_webp(image):
    coded = io.BytesIO()
    image.save(coded, "WEBP", lossless=True, method=0)
    return coded.getvalue()


def grid_of_red(across, size=None, declared=None):
    size = size or (64 * across,) * 2
    items = [(b"grid", handmade.grid(across, across, size), [3])] + [(b"hvc1", RED, [1, 2])] * across**2
    properties = [box(b"hvcC", HEVC_SETTINGS), size_box(64, 64), size_box(*(declared or size))]
    return handmade.heic(items, properties, 1, [(b"dimg", 1, *range(2, len(items) + 1))])


class DecodingCase(FormatCase):
    def write(self, name, contents):
        (self.folder / name).write_bytes(contents)
        return self.folder / name


class Sizes(DecodingCase):
    def test_a_lossless_jpeg_is_read_or_names_the_library_that_it_needs(self):
        scene = pictures.scene(1, (272, 256))  # large enough to be asked for at half size
        shown = {
            self.write("together.jpg", handmade.lossless_jpeg(scene)): scene,
            self.write("apart.jpg", handmade.lossless_jpeg(scene, interleaved=False)): scene,
            self.write("grey.jpg", handmade.lossless_jpeg(scene.convert("L"))): scene.convert("L"),
        }
        if self.index(".") == {"problems": 3}:
            for reason in self.problems().values():
                self.assertIn("libjpeg-turbo 3", reason)
            return
        for path, image in shown.items():
            self.assert_shows(path, image.convert("RGB"))

    def test_other_depths_of_jpeg_are_unsupported(self):
        for bits in 7, 12, 16:
            self.write(f"{bits}.jpg", handmade.lossless_jpeg(Image.new("L", (300, 300)), precision=bits))
        self.assertEqual(self.index("."), {"problems": 3})
        for name, reason in self.problems().items():
            self.assertRegex(reason, f"precision {name[:-4]}|libjpeg-turbo 3")

    def test_a_frame_keeps_its_place_on_the_canvas(self):
        self.require("webp")
        scene, whole = pictures.scene(1, (200, 100)), Image.new("RGB", (400, 300), "white")
        whole.paste(scene, (60, 120))
        path = self.write(
            "a.webp", handmade.animated_webp(lossless_webp(scene), scene.size, whole.size, (60, 120))
        )
        self.index(".")
        self.assert_shows(path, whole)


@unittest.skipIf(harness.SANITIZED or harness.EMULATED, "sanitizers and emulators need much more memory")
class Memory(DecodingCase):
    def test_vast_pictures_that_need_little(self):
        self.require("webp")
        self.write("a.webp", handmade.animated_webp(WEBP, (8, 8), (12000, 12000)))
        self.write("a.jpg", handmade.grey_jpeg_of_three_scans((12000, 12000)))
        self.assertLess(self.peak_mib("index", "."), 80)
        self.assertEqual(self.sql("SELECT width, height FROM photos"), [(12000, 12000)] * 2)

    def test_what_is_past_the_limit_is_refused_before_it_is_used(self):
        self.require("heic")
        self.write("no end.jpg", handmade.grey_jpeg_of_three_scans((22000, 22000), ends=False))
        self.write("grid.heic", grid_of_red(2, (20000, 20000)))
        self.write("modest.heic", grid_of_red(2, (20000, 20000), declared=(128, 128)))
        self.assertLess(self.peak_mib("index", "."), 80)
        self.assertEqual(len(self.problems()), 3)
        for reason in self.problems().values():
            self.assertIn("limit of 2048 MiB", reason)

    def test_threads_take_turns(self):
        """Each file takes about 100 MiB, and a machine of 768 MiB has room for one at a time."""

        def shrink_machine():
            resource.setrlimit(resource.RLIMIT_DATA, (768 * MIB,) * 2)

        for number in range(4):
            self.write(f"{number}.png", handmade.black_interlaced_png((100000 + number, 260)))
        self.assertLess(self.peak_mib("index", ".", "--threads", 4, preexec_fn=shrink_machine), 170)
        for number in range(4):
            os.truncate(self.photo(f"long/{number}.png"), 100 * MIB)
        self.assertLess(self.peak_mib("index", "long", "--threads", 4, preexec_fn=shrink_machine), 170)
        self.assertEqual(self.sql("SELECT count(*) FROM photos"), [(8,)])

    def test_copies_are_compared_on_as_many_threads_as_fit(self):
        def shrink_machine():
            resource.setrlimit(resource.RLIMIT_DATA, (768 * MIB,) * 2)

        for number in range(4):
            scene = pictures.scene(number, (400, 300)).resize((4000, 3000), Image.BILINEAR)
            for quality in 90, 60:
                scene.save(self.folder / f"{number} {quality}.jpg", quality=quality, subsampling=0)
        self.index(".")
        self.assertLess(self.peak_mib("dupes", "--threads", 4, preexec_fn=shrink_machine), 150)
        self.assertEqual(self.sql("SELECT count(*) FROM dupes"), [(8,)])

    def assert_right_or_out_of_memory(self, name, attempts):
        right, outcomes = self.stipple("describe", name).stdout, set()
        for label, options in attempts:
            with self.start("describe", name, "--threads", 1, **options) as process:
                output, message = process.communicate()
            outcomes.add(process.returncode)
            if process.returncode == 0:
                self.assertEqual(output, right, (name, label))
            else:
                self.assertEqual(
                    (process.returncode, b"memory" in message), (1, True), (name, label, message)
                )
        self.assertEqual(outcomes, {0, 1}, name)

    def test_a_sound_file_in_too_little_memory_is_never_damaged(self):
        def limited(mib):
            return mib, {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mib * MIB,) * 2)}

        frame = lossless_webp(pictures.scene(1, (400, 300)).resize((2400, 2400), Image.NEAREST))
        files = {
            "a.webp": handmade.animated_webp(frame, (2400, 2400), (2400, 2400)),
            "a.heic": grid_of_red(16),
            "a.dng": containers.dng(pictures.scene(1, (400, 300)), (4000, 4000)),
        }
        least = next(
            mib
            for mib in range(8, 256, 4)
            if subprocess.run(
                [harness.PROGRAM, "--version"], capture_output=True, **limited(mib)[1]
            ).returncode
            == 0
        )
        for name, contents in files.items():
            self.require(name[2:])
            self.write(name, contents)
            self.assert_right_or_out_of_memory(name, map(limited, [*range(least + 4, least + 100, 6), 1024]))

    def test_no_failed_allocation_is_damage_or_is_passed_over(self):
        self.require("webp")
        exif = Image.Exif()
        exif[274] = 6
        blocks = {"exif": exif.tobytes(), "icc_profile": swapped_profile()}
        self.photo("a.jpg", progressive=True, **blocks)
        self.photo("a.png", **blocks)
        # It is lossy, since libwebp 1.2 crashes where a small allocation of its lossless decoder fails.
        self.photo("a.webp", save_all=True, append_images=[pictures.scene(2, (192, 144))], **blocks)
        scarce = harness.ENVIRONMENT | {"LD_PRELOAD": str(harness.BUILD / "tests/scarce_memory.so")}
        for name in "a.jpg", "a.png", "a.webp":
            self.stipple("describe", name, "--threads", 1, env=scarce | {"STIPPLE_COUNT_TO": "count"})
            numbers = range(int((self.folder / "count").read_text()) + 1)
            attempts = ((number, {"env": scarce | {"STIPPLE_FAIL_AT": str(number)}}) for number in numbers)
            self.assert_right_or_out_of_memory(name, attempts)


class Absent(DecodingCase):
    def test_a_library_that_cannot_be_loaded_is_named_before_the_file_is_read(self):
        if harness.EMULATED:
            self.skipTest("the emulator has its own path for libraries")
        self.require("heic")
        (self.folder / "broken").mkdir()
        self.write("broken/libheif.so.1", b"no library")
        os.truncate(self.write("a.heic", tiled()), 3 << 30)  # which would be past the limit
        message = self.fails("describe", "a.heic", env=harness.ENVIRONMENT | {"LD_LIBRARY_PATH": "broken"})
        self.assertRegex(message, "libheif.so.1.*install it")
