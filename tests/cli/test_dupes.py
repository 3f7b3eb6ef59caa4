"""The dupes command: finding copies and grouping them."""

import itertools
import os
import random
import shutil

import containers
import edits
import pictures
from harness import Case
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

SIZE = (400, 300)


class DupesCase(Case):
    def short(self, path):
        return path.removeprefix(f"{self.folder}/")

    def groups(self, *words):
        return sorted(sorted(map(self.short, group["paths"])) for group in self.json("dupes", *words))

    def roles(self):
        return {
            self.short(file["path"]): file["role"] for group in self.json("dupes") for file in group["files"]
        }

    def spares(self, *words):
        printed = self.stipple("dupes", "-0", *words).stdout
        return sorted(self.short(os.fsdecode(path)) for path in printed.split(b"\0")[:-1])

    def copy(self, source, name):
        """A later file with the same bytes."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        shutil.copyfile(self.folder / source, path)
        os.utime(path, (2e9, 2e9))
        return path

    def shrunk(self, source, name, size=(192, 144), **options):
        with Image.open(self.folder / source) as image:
            return self.save(name, image.resize(size, Image.LANCZOS), **options)

    def original_and_small(self):
        self.photo("a.jpg", 1, SIZE)
        self.shrunk("a.jpg", "small.jpg")


class Finding(DupesCase):
    def test_every_edit_is_found_with_the_disk_unplugged(self):
        expected = []
        for seed in range(8):
            original = pictures.scene(seed, SIZE)
            copies = {name: edit(original, random.Random(seed)) for name, edit in edits.EDITS.items()}
            for name, image in (copies | {"original": original}).items():
                self.save(f"disk/{seed} {name}.jpg", image, quality=90)
            expected.append(sorted(f"disk/{seed} {name}.jpg" for name in [*copies, "original"]))
        self.index("disk")
        (self.folder / "disk").rename(self.folder / "unplugged")
        self.index()
        self.assertEqual(self.groups(), expected)
        self.assertEqual(self.json("dupes", "--threads", 1), self.json("dupes", "--threads", 3))
        self.assertEqual({(group["kind"], group["keep"]) for group in self.json("dupes")}, {("edited", None)})
        self.assertEqual(self.spares("--edited"), [])

    def test_each_edit_is_found_without_the_others(self):
        for name, edit in edits.EDITS.items():
            self.save(
                f"{name} 2.jpg", edit(Image.open(self.photo(f"{name} 1.jpg", size=SIZE)), random.Random(1))
            )
        self.index(".")
        self.assertEqual(self.groups(), sorted([f"{name} 1.jpg", f"{name} 2.jpg"] for name in edits.EDITS))

    def test_straightened_zoomed_and_framed_copies_are_found_and_no_original_is_spare(self):
        expected, rng = [], random.Random(2)
        warps = edits.WARPS | {
            "in a screenshot": lambda image, rng: edits.screenshot(image, rng, [(360, 780)])
        }
        for (name, warp), number in itertools.product(warps.items(), range(6)):
            with Image.open(self.photo(f"disk/{name} {number}.jpg", size=SIZE, quality=90)) as original:
                self.save(f"disk/{name} {number} copy.jpg", warp(original, rng), quality=85)
            expected.append([f"disk/{name} {number} copy.jpg", f"disk/{name} {number}.jpg"])
        self.index("disk")
        self.assertEqual([name for name in self.spares("--edited") if "copy" not in name], [])
        (self.folder / "disk").rename(self.folder / "unplugged")
        self.assertEqual(self.groups(), sorted(expected))
        self.assertEqual(self.json("dupes", "--threads", 1), self.json("dupes", "--threads", 3))

    def test_a_transparent_picture_that_was_flattened_on_black(self):
        mask = Image.new("L", SIZE)
        ImageDraw.Draw(mask).ellipse((30, 20, 370, 280), 255)
        for number in range(3):
            cut_out = pictures.scene(number, SIZE)
            self.save(f"{number}.jpg", Image.composite(cut_out, Image.new("RGB", SIZE), mask), quality=90)
            cut_out.putalpha(mask)
            self.save(f"{number}.png", cut_out)
        self.index(".")
        self.assertEqual(self.groups(), [[f"{number}.jpg", f"{number}.png"] for number in range(3)])
        self.assertEqual([name for name in self.spares("--edited") if name.endswith("png")], [])

    def test_screenshots_that_share_only_their_frame_are_not_copies(self):
        for number in range(12):
            photo = pictures.scene(number, (400, 200))
            self.save(f"{number}.jpg", edits.screenshot(photo, random.Random(number % 2), [(360, 780)]))
        self.index(".")
        self.assertEqual(self.groups(), [])

    def test_a_collage_does_not_join_its_photos(self):
        collage = Image.new("RGB", (2 * SIZE[0], 2 * SIZE[1]))
        for number in range(4):
            with Image.open(self.photo(f"{number}.jpg", size=SIZE, quality=90)) as photo:
                collage.paste(photo, (number % 2 * SIZE[0], number // 2 * SIZE[1]))
        self.save("collage.jpg", collage, quality=90)
        self.index(".")
        self.assertEqual([len(group) for group in self.groups()], [2])

    def test_other_shots_and_views_are_not_copies(self):
        rng, scene = random.Random(1), pictures.scene(1, (600, 450))
        for number in range(5):
            self.save(f"tilted {number}.jpg", edits.shot(scene, number, rng, SIZE))
            self.save(f"panned {number}.jpg", scene.crop((5 * number, 0, 5 * number + 400, 300)))
            cog = pictures.thing("cog", 0, 256).rotate(4 * number, Image.BICUBIC, fillcolor=(24, 24, 28))
            self.save(
                f"turntable {number}.jpg", cog.resize(cog.size, box=(0, 3 * number, 256, 256 - 3 * number))
            )
            zoomed = ImageOps.crop(pictures.scene(3, (600, 600)), 25 * number).resize((300, 300))
            self.save(f"zoomed {number}.jpg", ImageEnhance.Brightness(zoomed).enhance(1 - number / 25))
            walker = pictures.scene(2, SIZE)
            ImageDraw.Draw(walker).ellipse((60 + 50 * number, 110, 100 + 50 * number, 200), "white")
            self.save(f"tripod {number}.jpg", walker)
        self.index(".")
        self.assertEqual(self.groups(), [])

    def test_exposures_moments_apart_are_not_copies_even_through_a_third(self):
        for second in range(2):
            exif = Image.Exif()
            exif[0x8769] = {0x9003: f"2024:05:01 12:00:0{second}"}
            self.photo(f"{second}.jpg", 1, SIZE, quality=90 - 20 * second, exif=exif)
        self.photo("undated.jpg", 1)
        self.index(".")
        self.assertIn(self.groups(), [[["0.jpg", "undated.jpg"]], [["1.jpg", "undated.jpg"]]])

    def test_plain_colours_gradients_and_drawings_are_not_copies(self):
        for colour in ("black", "white", "blue", "navy"):
            self.save(f"{colour}.png", Image.new("RGB", SIZE, colour))
            self.save(f"to {colour}.png", ImageOps.colorize(Image.linear_gradient("L"), "gray", colour))
        self.save("dot.png", Image.new("RGB", (1, 1)))
        self.save("line.png", Image.new("RGB", (1, 5000)))
        for shape in ("ellipse", "rectangle", "line"):
            drawing = Image.new("RGBA", SIZE)
            getattr(ImageDraw.Draw(drawing), shape)((80, 60, 300, 240), "black", width=9)
            self.save(f"black {shape}.png", drawing)
        self.index(".")
        self.assertEqual(self.stipple("dupes").stdout, b"no copies found\n")

    def test_the_keeper_is_the_best_file_that_is_there_now(self):
        self.original_and_small()
        self.copy("a.jpg", "b.jpg")
        self.index(".")
        sizes = {path.name: path.stat().st_size for path in self.folder.glob("*.jpg")}
        (group,) = self.json("dupes")
        self.assertEqual((group["kind"], self.short(group["keep"])), ("edited", "a.jpg"))
        self.assertEqual(group["spare_bytes"], sizes["b.jpg"] + sizes["small.jpg"])
        self.assertIn(b"to win from exact copies", self.stipple("dupes").stdout)
        self.assertEqual([group["kind"] for group in self.json("dupes", "--exact")], ["exact"])
        (self.folder / "a.jpg").unlink()
        self.assertEqual(self.roles(), {"a.jpg": "absent", "b.jpg": "keep", "small.jpg": "edited"})
        self.index()
        self.assertEqual(self.groups(), [["b.jpg", "small.jpg"]])

    def test_filters(self):
        self.original_and_small()
        self.copy("a.jpg", "more/b.jpg")
        self.index(".")
        self.assertEqual(self.groups("--where", "width = 400"), [["a.jpg", "more/b.jpg"]])
        self.assertEqual(self.groups("more", "small.jpg"), [["more/b.jpg", "small.jpg"]])
        self.assertEqual(self.spares("more"), [])
        self.assertEqual(self.spares("-"), [])
        self.assertIn("no such column", self.fails("dupes", "--where", "nonsense"))

    def test_not_copies_is_remembered(self):
        self.original_and_small()
        self.photo("middle.jpg", 1, (300, 225))
        self.index(".")
        self.stipple("dupes", "--not-copies", "a.jpg", "small.jpg")
        (self.folder / "a.jpg").rename(self.folder / "moved.jpg")
        self.index()
        self.assertIn(self.groups(), [[["middle.jpg", "moved.jpg"]], [["middle.jpg", "small.jpg"]]])
        self.stipple("dupes", "--reconsider", "small.jpg")
        self.assertEqual(self.groups(), [["middle.jpg", "moved.jpg", "small.jpg"]])
        self.assertIn("two different", self.fails("dupes", "--not-copies", "small.jpg", "small.jpg"))
        self.assertIn("not in the catalogue", self.fails("dupes", "--not-copies", "small.jpg", "other.jpg"))
        self.fails("dupes", "--not-copies", status=2)

    def test_damaged_thumbnails_and_vectors_match_nothing(self):
        self.original_and_small()
        self.index(".")
        for jpeg in (b"", b"\xff\xd8\xff junk", self.photo("wide.jpg", size=(3000, 130)).read_bytes()):
            self.sql("UPDATE thumbnails SET jpeg = ?", jpeg)
            self.assertEqual(self.groups(), [])
        self.sql("UPDATE vectors SET vector = x'01'")
        self.assertEqual(self.groups(), [])


class Spares(DupesCase):
    def test_only_exact_copies_unless_asked_and_nothing_is_deleted(self):
        self.original_and_small()
        self.copy("a.jpg", "b.jpg")
        self.copy("small.jpg", "small 2.jpg")
        self.index(".")
        self.assertEqual(self.spares(), ["b.jpg", "small 2.jpg"])
        self.assertEqual(self.spares("--edited"), ["b.jpg", "small 2.jpg", "small.jpg"])
        self.assertEqual(len(self.stipple("dupes", "--paths").stdout.splitlines()), 2)
        self.assertEqual(len(list(self.folder.glob("*.jpg"))), 4)

    def test_links_and_their_targets_stay(self):
        self.photo("a.jpg")
        (self.folder / "soft.jpg").symlink_to(self.copy("a.jpg", "target.jpg"))
        os.link(self.photo("b.jpg"), self.folder / "hard.jpg")
        self.index(".")
        self.assertEqual(self.roles(), {"target.jpg": "keep", "soft.jpg": "linked", "a.jpg": "exact"})
        self.assertEqual(self.spares("--edited"), ["a.jpg"])
        self.assertEqual(self.spares("a.jpg", "target.jpg"), ["a.jpg"])

    def test_a_folder_that_became_a_link_to_its_twin(self):
        self.photo("one/a.jpg")
        shutil.copytree(self.folder / "one", self.folder / "two")
        self.index(".")
        shutil.rmtree(self.folder / "two")
        (self.folder / "two").symlink_to("one")
        self.assertEqual(self.spares("--edited"), [])

    def test_a_copy_whose_twin_is_offline_stays(self):
        self.photo("disk/a.jpg")
        self.copy("disk/a.jpg", "home/a.jpg")
        self.index("disk", "home")
        shutil.rmtree(self.folder / "disk")
        self.assertEqual(self.spares("--edited"), [])
        self.index()
        self.assertEqual(self.spares("--edited"), [])
        self.assertEqual(self.roles(), {"home/a.jpg": "keep", "disk/a.jpg": "absent"})

    def test_a_raw_and_its_jpeg_stay(self):
        (self.folder / "shot.dng").write_bytes(containers.dng(pictures.scene(1, SIZE), SIZE))
        self.photo("shot.jpg", 1, (300, 225))
        self.index(".")
        if self.sql("SELECT * FROM problems"):
            self.skipTest("this build reads no RAW")
        self.assertEqual(self.groups(), [])
        self.shrunk(self.photo("export.jpg", 1, (800, 600)), "small.jpg")
        self.index()
        self.assertEqual(self.spares("--edited"), ["small.jpg"])

    def test_a_change_that_keeps_size_and_time_is_noticed(self):
        self.original_and_small()
        self.copy("a.jpg", "b.jpg")
        self.index(".")
        for name, spares in (("small.jpg", ["b.jpg"]), ("a.jpg", [])):
            path = self.folder / name
            before, contents = path.stat(), bytearray(path.read_bytes())
            contents[-100] ^= 1
            path.write_bytes(contents)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            self.assertEqual(self.spares("--edited"), spares)

    def test_names_that_a_pipeline_would_take_for_the_keeper(self):
        self.photo("a.jpg")
        misleading = ["a.jpg\nb.jpg", "a.jpg copy.jpg", "[a].jpg", "'a'.jpg"]
        harmless = ["b c.jpg", os.fsdecode(b"\xeb.jpg")]
        for name in misleading + harmless:
            self.copy("a.jpg", name)
        self.index(".")
        self.assertEqual(self.spares(), sorted(misleading + harmless))
        lines = self.stipple("dupes", "--paths").stdout.splitlines()
        self.assertEqual(sorted(self.short(os.fsdecode(line)) for line in lines), harmless)
