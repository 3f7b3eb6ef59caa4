"""The rule: a file is spare only if a file that stays holds everything that it holds."""

import io
import os
import random
import shutil
import tempfile
import zlib
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

import containers
import pictures
from test_dupes import SIZE, DupesCase
from test_rescan import sidecar

SEGMENTS = "1111110 0110000 1101101 1111001 0110011 1011011 1011111 1110000 1111111 1111011".split()


def grainy(seed, size=SIZE):
    """A scene with fine detail, as a photo has."""
    grain = Image.frombytes("L", size, random.Random(seed).randbytes(size[0] * size[1]))
    return Image.blend(
        pictures.scene(seed, size), grain.filter(ImageFilter.GaussianBlur(0.6)).convert("RGB"), 0.3
    )


def invoice(total):
    """A4 at 150 dots an inch, with digits of 9 points."""
    page, rng = Image.new("L", (1240, 1754), 255), random.Random(1)
    draw = ImageDraw.Draw(page)
    draw.rectangle((80, 60, 500, 160), 40)
    for row, text in enumerate(
        [*(str(rng.randrange(10 ** rng.randrange(20, 60))) for _ in range(30)), total]
    ):
        for column, digit in enumerate(text):
            x, y = 90 + 13 * column, 220 + 45 * row
            corners = [(x, y), (x + 7, y), (x + 7, y + 6), (x + 7, y + 12), (x, y + 12), (x, y + 6), (x, y)]
            for is_lit, line in zip(
                SEGMENTS[int(digit)], [*zip(corners, corners[1:]), (corners[5], corners[2])]
            ):
                if is_lit == "1":
                    draw.line(line, 0, 2)
    return page.filter(ImageFilter.GaussianBlur(0.5))


def exif(taken="2024:05:01 12:00:00", fraction=None, caption=None, position=False):
    tags = Image.Exif()
    tags[0x110] = "Pocket 3"
    tags[0x8769] = {0x9003: taken} | ({0x9291: fraction} if fraction else {})
    if caption:
        tags[0x10E] = caption
    if position:
        tags[0x8825] = {1: "N", 2: (48.0, 30.0, 0.0), 3: "E", 4: (2.0, 15.0, 0.0)}
    return tags


def with_segment(jpeg, marker, payload):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2, "big") + payload + jpeg[2:]


def with_keyword(jpeg, word):
    return with_segment(jpeg, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + sidecar(word).encode())


def with_video(jpeg, seed=0):
    return jpeg + b"\0\0\0\x18ftypmp42" + random.Random(seed).randbytes(3000)


def deep_png(image):
    """With 16 bits a sample, which Pillow cannot write in colour."""

    def chunk(body):
        return (len(body) - 4).to_bytes(4, "big") + body + zlib.crc32(body).to_bytes(4, "big")

    doubled, row = bytes(level for level in image.tobytes() for _ in range(2)), 6 * image.width
    rows = b"".join(b"\0" + doubled[at : at + row] for at in range(0, len(doubled), row))
    header = b"IHDR" + b"".join(side.to_bytes(4, "big") for side in image.size) + b"\x10\2\0\0\0"
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(rows, 1)) + chunk(b"IEND")


def scaled(image, scale, method=Image.BICUBIC):
    return image.resize((round(image.width * scale), round(image.height * scale)), method)


def retouched(image):
    image = image.copy()
    box = (150, 120, 166, 136)
    image.paste(ImageEnhance.Brightness(image.crop(box)).enhance(0.6), box)
    return image


def cropped(image):
    return image.crop((40, 20, 370, 270))


# What each makes of a master, its JPEG quality, and how dupes is to describe it.
LESSER = {
    "poor": (lambda image: image, 15, ["recompressed"]),
    "resaved": (lambda image: image, 97, ["recompressed"]),
    "half": (lambda image: scaled(image, 0.5, Image.LANCZOS), 75, ["smaller"]),
    "most": (lambda image: scaled(image, 0.8), 90, ["smaller"]),
    "turned": (lambda image: image.rotate(90, expand=True), 60, ["recompressed", "turned"]),
    "cropped": (cropped, 70, ["recompressed", "cropped"]),
    "enlarged": (lambda image: scaled(image, 1.5), 90, ["enlarged"]),
    "bordered": (lambda image: ImageOps.expand(image, 24, "white"), 95, ["recompressed", "bordered"]),
}
MADE_ON_PURPOSE = {
    "grey": lambda image: image.convert("L"),
    "sepia": lambda image: ImageOps.colorize(image.convert("L"), "#201000", "#fff0d0"),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.93),
    "sharpened": lambda image: image.filter(ImageFilter.UnsharpMask(2, 100, 0)),
    "retouched": retouched,
}
NO_BETTER = {
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(1.5)),
    "letterboxed": lambda image: ImageOps.expand(image, (0, 50)),
    "larger crop": lambda image: scaled(cropped(image), 1.6),
    "enlarged and sharpened": lambda image: scaled(image, 2).filter(ImageFilter.UnsharpMask(2, 80, 0)),
}


class Case(DupesCase):
    def master(self, name="master.jpg", seed=1, **options):
        with Image.open(self.save(name, grainy(seed), quality=88, **options)) as image:
            return image.convert("RGB")

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        return path

    def files(self, *words):
        return {
            self.short(file["path"]): file for group in self.json("dupes", *words) for file in group["files"]
        }

    def all_spares(self, *words):
        self.index(".")
        return self.spares("--edited", *words)


class Pixels(Case):
    def test_lesser_copies_are_spare_though_older_and_with_the_same_metadata(self):
        master = self.master(exif=exif())
        for name, (edit, quality, _) in LESSER.items():
            os.utime(self.save(f"{name}.jpg", edit(master), quality=quality, exif=exif()), (1, 1))
        self.assertEqual(self.all_spares(), sorted(f"{name}.jpg" for name in LESSER))
        found = {name: (file["differences"], file["held_by"]) for name, file in self.files().items()}
        for name, (_, _, differences) in LESSER.items():
            self.assertEqual(found[f"{name}.jpg"], (differences, str(self.folder / "master.jpg")))
        self.assertIn("holds all", self.json("dupes")[0]["why"])
        self.assertRegex(
            self.stipple("dupes").stdout,
            rb"master.jpg  \(it holds(?s:.*)turned.jpg  \(recompressed, turned\)",
        )
        self.assertIn(b"recompressed, turned", self.stipple("dupes", "--html", "-").stdout)

    def test_versions_made_on_purpose_stay_and_so_does_their_master(self):
        master = self.master()
        for name, edit in (MADE_ON_PURPOSE | NO_BETTER).items():
            os.utime(self.save(f"{name}.jpg", edit(master), quality=92), (1, 1))
        self.assertLessEqual(set(self.all_spares()), {f"{name}.jpg" for name in NO_BETTER})
        self.assertIn("other colours", self.files()["sepia.jpg"]["differences"])

    def test_a_jpeg_at_the_finest_steps_does_not_hold_its_source(self):
        for seed, name in enumerate(["a.png", "b.webp"]):
            with Image.open(self.save(name, pictures.scene(seed, SIZE))) as source:
                os.utime(self.save(f"{seed}.jpg", source, quality=100, subsampling=0), (1, 1))
        spares, read = self.all_spares(), self.sql("SELECT count(*) FROM photos WHERE format <> 'jpeg'")
        self.assertEqual(spares, ["0.jpg", "1.jpg"][: read[0][0]])  # a build may leave WebP out

    def test_a_small_mark_of_colour_keeps_a_shrunk_copy(self):
        master = ImageEnhance.Color(grainy(1)).enhance(0.2)
        self.save("master.jpg", master, quality=92)
        luma, blue, red = Image.open(self.folder / "master.jpg").convert("YCbCr").split()
        red.paste(200, (200, 152, 208, 160))
        marked = Image.merge("YCbCr", (luma, blue, red)).convert("RGB")
        self.save("marked.jpg", scaled(marked, 0.5), quality=85)
        self.assertEqual(self.all_spares(), [])
        self.assertIn("other colours", self.files()["marked.jpg"]["differences"])

    def test_one_changed_digit_on_a_page_keeps_it(self):
        totals = ["136800", "138800", "136808", "135800", "736800"]
        for number, total in enumerate(totals):
            self.save(f"{total}.jpg", invoice(total), quality=92 - 15 * number)
        self.save("scan.png", scaled(invoice("136900"), 0.7))
        self.shrunk("138800.jpg", "mailed.jpg", (827, 1169), quality=70)
        self.assertEqual(self.all_spares(), ["mailed.jpg"])
        self.assertEqual(self.short(self.files()["mailed.jpg"]["held_by"]), "138800.jpg")

    def test_screenshots_of_different_photos_on_one_dark_screen(self):
        for number in range(12):
            screen = Image.new("RGB", (360, 780), (12, 12, 14))
            ImageDraw.Draw(screen).rectangle((20, 700, 340, 740), "white")
            screen.paste(ImageEnhance.Brightness(pictures.scene(number, (120, 90))).enhance(0.25), (120, 330))
            self.save(f"{number}.png", screen)
        self.assertEqual(self.all_spares(), [])

    def test_exposures_that_the_camera_tells_apart_are_not_copies(self):
        for number in range(3):
            self.save(
                f"hour {number}.jpg",
                grainy(1),
                quality=90 - 20 * number,
                exif=exif(f"2024:05:01 0{number}:10:00"),
            )
            self.save(
                f"burst {number}.jpg", grainy(2), quality=90 - 20 * number, exif=exif(fraction=f"{number}5")
            )
        self.assertEqual((self.all_spares(), self.groups()), ([], []))

    def test_a_deeper_or_first_generation_file_stays_beside_its_jpeg(self):
        self.write("deep.png", deep_png(grainy(1)))
        self.save("deep 8 bits.png", grainy(1), compress_level=0)
        self.save("deep.jpg", grainy(1), quality=100, subsampling=0)
        clear = grainy(2).convert("RGBA")
        clear.paste((255, 255, 255, 0), (0, 0, 40, 40))
        self.save("clear.png", clear)
        self.save("flattened.png", clear.convert("RGB"), compress_level=0)
        self.assertEqual(self.all_spares(), ["deep 8 bits.png", "deep.jpg", "flattened.png"])

    def test_a_white_mark_on_transparency_is_seen(self):
        logo = Image.new("RGBA", SIZE)
        logo.paste(grainy(1, (400, 240)))
        self.save("logo.png", logo)
        self.save("small.png", scaled(logo, 0.5, Image.LANCZOS))
        self.save("again.png", logo, compress_level=9)
        ImageDraw.Draw(logo).rectangle((40, 260, 90, 280), "white")
        self.save("worded.png", logo, compress_level=9)
        spares = self.all_spares()
        self.assertEqual(spares[1:], ["small.png"])
        self.assertIn(spares[0], ("again.png", "logo.png"))

    def test_deep_pictures_that_differ_in_their_low_bits_both_stay(self):
        levels = grainy(1).convert("L").tobytes()
        for seed in range(2):
            low = random.Random(seed).choices(range(-20, 20), k=len(levels))
            samples = (min(max(257 * a + b, 0), 65535).to_bytes(2, "little") for a, b in zip(levels, low))
            self.save(f"{seed}.png", Image.frombytes("I;16", SIZE, b"".join(samples)))
        self.assertEqual(self.all_spares(), [])
        self.assertEqual(len(self.files()), 2)

    def test_a_heic_stays_beside_its_jpeg(self):
        try:
            containers.write_heif(self.folder / "phone.heic", grainy(1))
        except OSError:
            self.skipTest("libheif cannot write HEIC here")
        self.save("export.jpg", grainy(1), quality=70)
        self.assertNotIn("phone.heic", self.all_spares())


class Belongings(Case):
    def setUp(self):
        super().setUp()
        self.picture = self.master("plain/a.jpg")
        self.jpeg = (self.folder / "plain/a.jpg").read_bytes()
        os.utime(self.folder / "plain/a.jpg", (1, 1))

    def test_the_richer_file_stays(self):
        for name, richer in {
            "video": with_video(self.jpeg),
            "gain map": self.jpeg + self.photo("spare/map.jpg", size=(40, 30)).read_bytes(),
            "keyword": with_keyword(self.jpeg, "beach"),
            "comment": with_segment(self.jpeg, 0xFE, b"Grandmother at sixty"),
            "position": with_segment(self.jpeg, 0xE1, exif(position=True).tobytes()),
        }.items():
            with self.subTest(name):
                self.write("the richer one/a.jpg", richer)
                self.assertEqual(self.all_spares(), ["plain/a.jpg"])
                self.assertEqual(self.spares(), [])

    def test_files_that_each_have_something_are_versions(self):
        self.write("plain/a.jpg", with_keyword(self.jpeg, "beach"))
        self.write("other.jpg", with_keyword(self.jpeg, "sands"))
        self.save("small.jpg", scaled(self.picture, 0.5), exif=exif(caption="At the sea"))
        self.save("moving.png", self.picture, save_all=True, append_images=[ImageOps.mirror(self.picture)])
        self.assertEqual(self.all_spares(), [])
        self.assertEqual(self.files()["small.jpg"]["role"], "version")

    def test_a_file_stays_for_its_companion(self):
        long = "a" * 50
        for name, companion in (
            ("b.jpg", "b.jpg.xmp"),
            ("b.jpg", "B.MOV"),
            ("b.jpg", "b.jpg.supplemental-metadata.json"),
            ("b(1).jpg", "b.jpg(1).json"),
            (f"{long}.jpg", f"{long[:46]}.json"),
        ):
            with self.subTest(companion):
                shutil.rmtree(self.folder / "with company", ignore_errors=True)
                self.write(f"with company/{name}", self.jpeg)
                self.write(f"with company/{companion}", sidecar().encode())
                self.assertEqual(self.all_spares(), ["plain/a.jpg"])

    def test_companions_are_held_only_by_their_twins(self):
        self.write("later/a.jpg", self.jpeg)
        self.write("plain/a.mov", b"one video")
        for video, spares in ((b"one video", ["later/a.jpg"]), (b"its cousin", [])):
            self.write("later/a.mov", video)
            self.assertEqual(self.all_spares(), spares)

    def test_a_sidecar_is_not_held_by_a_neighbour_of_a_like_name(self):
        for name, companion, spares in (
            ("a.jpeg", "a.jpeg.xmp", ["plain/a.jpg"]),
            ("a(1).jpg", "a.jpg(1).json", ["plain/a.jpg"]),
            ("a.b.jpg", "a.b.xmp", ["plain/a.jpg"]),
            ("a.jpeg", "a.xmp", ["plain/a.jpeg"]),
        ):
            with self.subTest(companion):
                os.utime(self.write("plain/a.jpg", self.jpeg), (1, 1))
                added = self.write(f"plain/{name}", self.jpeg), self.write(
                    f"plain/{companion}", sidecar().encode()
                )
                found = self.all_spares()
                for path in added:
                    path.unlink()
                self.assertEqual(found, spares)

    def test_long_names_that_start_alike_do_not_share_companions(self):
        long = "a" * 50
        self.write(f"later/{long}1.jpg", self.jpeg)
        self.write(f"later/{long}2.json", b"{}")
        self.assertEqual(self.all_spares(), [f"later/{long}1.jpg"])
        for name in (f"{long}2.jpg", f"{long}23.jpg"):
            self.write(f"later/{name}", self.jpeg)
        self.write(f"later/{long}23.json", b"[]")
        self.assertEqual(self.all_spares(), [f"later/{long}1.jpg", "plain/a.jpg"])

    def test_a_file_stays_for_a_file_managers_tags(self):
        try:
            os.setxattr(self.write("tagged/a.jpg", self.jpeg), "user.xdg.tags", b"best")
        except OSError:
            self.skipTest("this file system has no extended attributes")
        self.assertEqual(self.all_spares(), ["plain/a.jpg"])
        os.setxattr(self.folder / "plain/a.jpg", "user.xdg.tags", b"best")
        self.assertEqual(self.all_spares(), ["tagged/a.jpg"])

    def test_a_label_is_not_lost_to_rm(self):
        self.write("best of the year/a.jpg", self.jpeg)
        self.index("best of the year", "--label-from", "folder")
        self.assertEqual(self.all_spares(), ["plain/a.jpg"])
        self.index("plain", "--label-from", "folder")
        listing = self.stipple("dupes", "-0")
        self.assertEqual(listing.stdout, b"")
        self.assertIn(b"--remove passes them on", listing.stderr)

    def test_another_programs_library_is_left_alone(self):
        for name in ("Photos Library.photoslibrary/originals/0/a.jpg", "immich/upload/1/a.jpg"):
            self.write(name, self.jpeg)
        self.write("immich/upload/.immich", b"")
        self.assertEqual(self.all_spares(), ["plain/a.jpg"])

    def test_a_copy_on_another_disk_is_a_backup_unless_a_folder_is_kept(self):
        if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == self.folder.stat().st_dev:
            self.skipTest("there is no second file system")
        with tempfile.TemporaryDirectory(dir="/dev/shm") as card:
            copy = shutil.copy2(self.folder / "plain/a.jpg", card)
            small = self.shrunk("plain/a.jpg", Path(card) / "small.jpg")
            self.index(card)
            self.assertEqual(self.all_spares(), [str(small)])
            self.assertIn("backup", self.roles().values())
            self.assertEqual(self.spares("--keep", "plain", card), [copy])
            self.assertEqual(self.spares("--edited", "--keep", card), ["plain/a.jpg"])
            self.assertEqual(self.spares("--edited", "--keep", card, "--keep", "plain"), [])
            self.assertIn("not in the catalogue", self.fails("dupes", "--keep", "typo"))


class Decisions(Case):
    def setUp(self):
        super().setUp()
        master = self.master()
        self.save("grey.jpg", master.convert("L"))
        self.save("darker.jpg", MADE_ON_PURPOSE["darker"](master))
        self.copy("master.jpg", "copy.jpg")
        self.assertEqual(self.all_spares(), ["copy.jpg"])

    def decisions(self):
        return [(row["kind"], *map(self.short, row["paths"])) for row in self.json("dupes", "--decisions")]

    def test_choosing_a_keeper_gives_up_the_versions_that_were_there(self):
        self.stipple("dupes", "--choose", "darker.jpg")
        self.save("sepia.jpg", MADE_ON_PURPOSE["sepia"](Image.open(self.folder / "master.jpg")))
        (self.folder / "darker.jpg").rename(self.folder / "moved.jpg")
        self.assertEqual(self.all_spares(), ["copy.jpg", "grey.jpg", "master.jpg"])
        self.assertEqual(self.json("dupes")[0]["why"], "you chose it")
        self.assertEqual(self.decisions(), [("chosen", "moved.jpg", "copy.jpg", "grey.jpg", "master.jpg")])
        self.stipple("dupes", "--reconsider", "moved.jpg")
        self.assertEqual((self.all_spares(), self.decisions()), (["copy.jpg"], []))

    def test_a_choice_can_name_what_is_given_up_and_ends_with_its_picture(self):
        self.stipple("dupes", "--choose", "master.jpg", "grey.jpg")
        self.assertEqual(self.all_spares(), ["copy.jpg", "grey.jpg"])
        self.save("grey.jpg", retouched(Image.open(self.folder / "master.jpg")))
        self.assertEqual(self.all_spares(), ["copy.jpg"])
        self.index(self.photo("alone.jpg"))
        self.assertIn("in no group", self.fails("dupes", "--choose", "alone.jpg"))

    def test_a_second_choice_of_one_keeper_adds_to_the_first(self):
        self.stipple("dupes", "--choose", "master.jpg", "grey.jpg")
        self.stipple("dupes", "--choose", "master.jpg", "darker.jpg")
        self.assertEqual(self.decisions(), [("chosen", "master.jpg", "darker.jpg", "grey.jpg")])

    def test_choices_are_merged_and_the_targets_stand(self):
        self.stipple("dupes", "--choose", "copy.jpg")
        decisions = self.decisions()
        self.db.rename(self.folder / "other.db")
        self.index(self.photo("first.jpg"))
        self.stipple("merge", "other.db")
        self.assertEqual(self.decisions(), decisions)
        self.stipple("dupes", "--reconsider", "copy.jpg")
        self.stipple("dupes", "--choose", "grey.jpg", "copy.jpg")
        self.stipple("merge", "other.db")
        self.assertEqual(self.decisions(), [("chosen", "grey.jpg", "copy.jpg")])

    def test_groups_that_cannot_be_stored_are_still_shown(self):
        self.sql("CREATE TRIGGER full BEFORE INSERT ON grouped_files BEGIN SELECT raise(ABORT, 'full'); END")
        result = self.stipple("dupes")
        self.assertIn(b"copy.jpg", result.stdout)
        self.assertIn(b"was left as it was", result.stderr)
        self.db.chmod(0o444)
        self.assertEqual(self.stipple("dupes", unprivileged=True).stderr, b"")

    def test_taking_a_file_out_and_listing_decisions(self):
        self.stipple("dupes", "--take-out", "copy.jpg")
        self.stipple("dupes", "--not-copies", "grey.jpg", "darker.jpg")
        self.assertNotIn("copy.jpg", self.files())
        self.assertEqual(
            self.decisions(), [("not copies", "darker.jpg", "grey.jpg"), ("taken out", "copy.jpg")]
        )
        self.stipple("dupes", "--reconsider", "copy.jpg", "grey.jpg")
        self.assertEqual((len(self.files()), self.decisions()), (4, []))

    def test_groups_can_be_read_in_sql(self):
        expected = sorted((file["path"], file["role"], file["held_by"]) for file in self.files().values())
        self.assertEqual(
            self.sql("SELECT path, role, held_by FROM dupes WHERE group_id = 1 ORDER BY 1"), expected
        )
        (self.folder / "master.jpg").unlink()
        self.index()
        self.assertEqual(self.sql("SELECT * FROM dupes WHERE role = 'exact'"), [])


class RandomLibraries(Case):
    def write_copy(self, rng, name, master, jpeg):
        """Gives all that the file holds, as a set. A master holds its lesser copies' pictures."""
        edit = rng.choice(["master", "master", *LESSER, *MADE_ON_PURPOSE, *NO_BETTER])
        holds = {"master"} if edit == "master" else {edit} & set(MADE_ON_PURPOSE)
        if edit != "master":
            stream = io.BytesIO()
            make = LESSER[edit][0] if edit in LESSER else (MADE_ON_PURPOSE | NO_BETTER)[edit]
            quality = rng.randrange(51, 98, 2)  # the master's own would give back the very same pixels
            make(master).save(stream, "JPEG", quality=quality)
            jpeg = stream.getvalue()
        for extra in rng.sample(["keyword", "video", "companion", "nothing", "none", "naught"], 2):
            number = rng.randrange(2)
            if extra == "keyword":
                jpeg = with_keyword(jpeg, f"word {number}")
            elif extra == "video":
                jpeg = with_video(jpeg, number)
            elif extra == "companion":
                self.write(f"{name}.mov", bytes([number]))
            holds |= {(extra, number)} if extra[0] != "n" else set()
        os.utime(self.write(f"{name}.jpg", jpeg), (0, rng.randrange(10**9)))
        return holds

    def test_one_file_that_stays_holds_all_of_each_spare(self):
        holdings = {}
        for seed in range(int(os.environ.get("STIPPLE_SEEDS", 16))):
            rng, master = random.Random(seed), self.master(f".masters/{seed}.jpg", seed)
            jpeg = (self.folder / f".masters/{seed}.jpg").read_bytes()
            for number in range(7):
                name = f"{seed}/{'x' * rng.randrange(9)}{number}"
                holdings[f"{name}.jpg"] = self.write_copy(rng, name, master, jpeg)
        spares, files = self.all_spares(), self.files()
        self.assertGreater(len(spares), 8)
        for spare in spares:
            holder = self.short(files[spare]["held_by"])
            self.assertNotIn(holder, spares)
            self.assertEqual(Path(holder).parent, Path(spare).parent)
            self.assertLessEqual(holdings[spare], holdings[holder], (spare, holder))
        self.assertEqual(self.json("dupes", "--threads", 1), self.json("dupes", "--threads", 3))
