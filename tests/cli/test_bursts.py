"""`dupes --bursts`, and the column `sharpness`."""

import itertools
import lzma
import random
import shutil
import unittest
from pathlib import Path

import containers
import handheld
import pictures
from harness import ENVIRONMENT, SOURCE, Case
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

SIZE = (400, 300)


class Bursts(Case):
    def shot(self, name, seed, seconds, across=0, blur=0, camera="Handy 1"):
        frame = handheld.view(pictures.scene(seed, (460, 345)), SIZE, across, degrees=30 * across)
        dated = {} if seconds is None else {"exif": handheld.exif(seconds, camera)}
        return self.save(
            f"card/{name}.jpg", frame.filter(ImageFilter.GaussianBlur(blur)), quality=90, **dated
        )

    def pair(self, name, seconds):
        self.shot(f"{name}1", name, seconds, blur=2)
        self.shot(f"{name}2", name, seconds + 1, across=0.03)

    def groups(self, *words, **options):
        lines = self.json("dupes", "--bursts", *words, **options)
        return [[Path(path).stem for path in line["paths"]] for line in lines]

    def sharpness(self, db=None):
        return dict(self.sql("SELECT path, sharpness FROM photos", db=db))

    def test_a_sharp_frame_is_first(self):
        rng, truths = random.Random(1), []
        for number, (kind, strength) in enumerate(itertools.product(handheld.BLURS, (0.002, 0.004, 0.01))):
            frames = handheld.shoot(pictures.scene(number, (460, 345)), SIZE, kind, strength, rng)
            truths.append(handheld.write_burst(self.folder / "card", number, 3 * number, frames))
        self.index("card")
        groups = self.json("dupes", "--bursts")
        self.assertEqual([set(group["paths"]) for group in groups], [set(truth) for truth in truths])
        self.assertEqual([group["keep"] for group, truth in zip(groups, truths) if truth[group["keep"]]], [])

    def test_blur_that_no_thumbnail_shows_is_found_once_and_remembered(self):
        rng = random.Random(2)
        grain = Image.frombytes("L", (800, 600), rng.randbytes(480000)).resize((1600, 1200), Image.BICUBIC)
        scene = Image.blend(pictures.scene(1, grain.size).convert("L"), grain, 0.1)
        # The blurred frame has the crisper outlines, and so the sharper thumbnail.
        spoilt = scene.filter(ImageFilter.UnsharpMask(10, 40, 0)).filter(ImageFilter.GaussianBlur(1.6))
        self.save("card/a.jpg", spoilt.crop((0, 0, 1560, 1170)), quality=90, exif=handheld.exif(0))
        self.save("card/b.jpg", scene.crop((31, 17, 1591, 1187)), quality=90, exif=handheld.exif(1))
        self.index("card")
        card = (self.folder / "card").rename(self.folder / "away")
        self.assertEqual(self.groups(), [["a", "b"]])
        card = card.rename(self.folder / "card")
        self.assertEqual(self.groups(), [["b", "a"]])
        shutil.rmtree(card)
        self.assertEqual(self.groups(), [["b", "a"]])

    def test_what_is_no_burst(self):
        for number in range(3):
            self.shot(f"subject{number}", f"subject {number}", number)
            self.shot(f"lapse{number}", "lapse", 3600 * (number + 1), across=number / 100)
            self.shot(f"undated{number}", "undated", None, across=number / 100)
            self.shot(f"camera{number}", "cameras", 100 + number, across=number / 100, camera=f"C{number}")
            blank = handheld.expose(Image.new("L", SIZE, 90), 1, 3, random.Random(number))
            self.save(f"card/blank{number}.jpg", blank, exif=handheld.exif(200 + number))
        original = self.shot("original", "original", 300)
        shutil.copy(original, self.folder / "card/twin.jpg")
        with Image.open(original) as image:
            self.save("card/shrunk.jpg", image.reduce(2), exif=handheld.exif(300))
            self.save("card/squeezed.jpg", image, quality=50, exif=handheld.exif(300))
            self.save(
                "card/brighter.jpg", ImageEnhance.Brightness(image).enhance(1.1), exif=handheld.exif(300)
            )
        self.index("card")
        self.assertEqual(self.groups(), [])
        self.assertEqual(self.stipple("dupes", "--bursts").stdout, b"no bursts found\n")

    def test_one_shape_in_two_colours_is_two_subjects(self):
        grey = pictures.scene(1, SIZE).convert("L")
        for seconds, colour in enumerate(("red", "blue")):
            self.save(
                f"card/{colour}.jpg", ImageOps.colorize(grey, "black", colour), exif=handheld.exif(seconds)
            )
        self.index("card")
        self.assertEqual(self.groups(), [])

    def test_the_camera_tells_shots_from_a_tripod_apart(self):
        for folder, fractions in (("copies", ("10", "10")), ("tripod", ("10", "35"))):
            for number, fraction in enumerate(fractions):
                tags = handheld.exif(0, folder)
                tags[0x8769] |= {0x9291: fraction}
                frame = handheld.expose(pictures.scene(folder, SIZE), 1, 1, random.Random(number))
                self.save(f"card/{folder}{number}.jpg", frame, exif=tags)
        self.index("card")
        self.assertEqual([sorted(group) for group in self.groups()], [["tripod0", "tripod1"]])

    def test_a_raw_and_its_jpeg_are_one_shot(self):
        tags = handheld.exif(0, "Acme Box 2")
        tags[0x8769] = {0x9003: "2021:03:04 05:06:07"}  # as in the DNG
        for name, across, blur, groups in (("a", 0, 2, []), ("b", 0.03, 0, [["b", "b", "a", "a"]])):
            frame = handheld.view(pictures.scene(1, (460, 345)), SIZE, across).filter(
                ImageFilter.GaussianBlur(blur)
            )
            path = self.save(f"card/{name}.jpg", frame, exif=tags)
            path.with_suffix(".dng").write_bytes(containers.dng(ImageOps.autocontrast(frame), (800, 600)))
            self.index("card")
            if not self.sql("SELECT 1 FROM photos WHERE format = 'raw'"):
                self.skipTest("this build does not read RAW")
            self.assertEqual(self.groups(), groups)

    def test_a_walk_does_not_chain(self):
        street = Image.new("RGB", (1600, 300))
        for number in range(4):
            street.paste(pictures.scene(number, SIZE), (400 * number, 0))
        for step in range(30):
            frame = street.crop((40 * step, 0, 40 * step + 400, 300))
            self.save(f"card/{step:02}.jpg", frame, exif=handheld.exif(step))
        self.index("card")
        self.assertLessEqual(max(map(len, self.groups())), 4)

    def test_a_shrunk_copy_follows_its_shot(self):
        self.pair("a", 0)
        for name, seconds in (("a1", 0), ("a2", 1)):
            with Image.open(self.folder / f"card/{name}.jpg") as image:
                self.save(f"card/small-{name}.jpg", image.reduce(3), exif=handheld.exif(seconds))
        self.index("card")
        self.assertEqual(self.groups(), [["a2", "small-a2", "a1", "small-a1"]])

    def test_every_output_agrees(self):
        self.pair("a", 0)
        self.pair("b", 100)
        self.index("card")
        groups = self.json("dupes", "--bursts")
        self.assertEqual(
            groups[0] | {"files": 0, "paths": 0},
            {"kind": "burst", "keep": f"{self.folder}/card/a2.jpg", "spare_bytes": 0, "files": 0, "paths": 0},
        )
        self.assertEqual(groups[0]["files"][0]["taken_at"], "2024-05-01T12:00:01")
        rows = [
            (number, rank, file["path"], file["image_id"], file["sharpness"])
            for number, group in enumerate(groups, 1)
            for rank, file in enumerate(group["files"], 1)
        ]
        self.assertEqual(self.sql("SELECT * FROM bursts ORDER BY 1, 2"), rows)
        self.assertEqual(self.sharpness(), {row[2]: row[4] for row in rows})
        self.assertRegex(self.stipple("dupes", "--bursts").stdout.decode(), r"sharpest +\d+  \S+/a2.jpg")
        self.assertEqual(self.stipple("dupes", "--bursts", "--html", "-").stdout.count(b">sharpest<"), 2)
        self.assertEqual(self.groups("--where", "path LIKE '%/b_.jpg'"), [["b2", "b1"]])
        self.sql("DELETE FROM photos WHERE path LIKE '%/b1.jpg'")
        self.assertEqual(self.sql("SELECT path FROM bursts"), [(f"{self.folder}/card/b2.jpg",)])

    def test_it_lists_no_spare(self):
        for option in ("-0", "--paths", "--remove", "--exact"):
            self.assertEqual(self.stipple("dupes", "--bursts", option, status=2).stdout, b"")

    def test_read_only_storage(self):
        self.pair("a", 0)
        self.index("card")
        self.addCleanup(self.folder.chmod, 0o700)
        for file_mode, folder_mode in ((0o444, 0o700), (0o644, 0o500)):
            self.db.chmod(file_mode)
            self.folder.chmod(folder_mode)
            self.assertEqual(self.groups(unprivileged=True), [["a2", "a1"]])
        self.assertEqual(self.sql("SELECT * FROM bursts"), [])

    def test_index_measures_alike_on_every_cpu_and_merge_keeps_it(self):
        self.pair("a", 0)
        self.save("card/dot.png", Image.new("RGB", (1, 1)))
        self.index("card")
        figures = self.sharpness()
        blurred, sharp, dot = (figures[path] for path in sorted(figures))
        self.assertTrue(dot == 0 < blurred < sharp, figures)
        self.index("--db", "plain.db", "card", env=ENVIRONMENT | {"STIPPLE_CPU": "scalar"})
        self.stipple("--db", "merged.db", "merge", "plain.db")
        self.assertEqual(self.sharpness(self.folder / "merged.db"), figures)

    def test_a_figure_from_a_thumbnail_lasts_until_the_original_is_back(self):
        self.pair("a", 0)
        self.index("card")
        figures = self.sharpness()
        self.sql("UPDATE images SET sharpness = NULL, sharpness_source = NULL")
        card = (self.folder / "card").rename(self.folder / "away")
        self.index()
        self.assertNotEqual(self.sharpness(), figures)
        for path, figure in self.sharpness().items():
            self.assertAlmostEqual(figure / figures[path], 1, delta=0.3)
        card.rename(self.folder / "card")
        self.index()
        self.assertEqual(self.sharpness(), figures)

    def test_a_catalogue_of_the_first_release_is_measured_at_its_next_scan(self):
        self.db.write_bytes(lzma.decompress((SOURCE / "tests/formats/7.db.xz").read_bytes()))
        self.pair("a", 0)
        self.index("card")
        query = "SELECT DISTINCT sharpness IS NULL FROM photos JOIN thumbnails USING (image_id)"
        self.assertEqual(self.sql(query), [(0,)])


if __name__ == "__main__":
    unittest.main()
