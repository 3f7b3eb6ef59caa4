"""Each image format through `index`: its pixels, its metadata, and what is refused."""

import io
import math
import resource
import struct

from PIL import Image, ImageChops, ImageCms, ImageStat, PngImagePlugin

import containers
import harness
import pictures

SIZE = (400, 300)
XMP = (
    b"<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
    b"<rdf:Description xmlns:dc='http://purl.org/dc/elements/1.1/'><dc:subject><rdf:Bag><rdf:li>harbour"
    b"</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
)


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def limit_data():
    resource.setrlimit(resource.RLIMIT_DATA, (48 << 20, 48 << 20))


class FormatCase(harness.Case):
    def thumbnail(self, path):
        query = "SELECT jpeg FROM photos JOIN thumbnails USING (image_id) WHERE path = ?"
        return Image.open(io.BytesIO(self.sql(query, str(path))[0][0]))

    def assert_shows(self, path, image):
        shown = self.thumbnail(path)
        coarse = (shown.width // 4, shown.height // 4)
        difference = ImageChops.difference(*(each.resize(coarse, Image.BILINEAR) for each in (shown, image)))
        self.assertLess(max(ImageStat.Stat(difference).mean), 4, path)

    def hash_of(self, path):
        query = "SELECT hex(hash) FROM images WHERE id = (SELECT image_id FROM photos WHERE path = ?)"
        return self.sql(query, str(path))[0][0]

    def problems(self):
        return {
            path.rpartition("/")[2]: reason for path, reason in self.sql("SELECT path, reason FROM problems")
        }

    def require(self, suffix):
        """Skips the test if this build leaves out the optional format."""
        library = {"webp": "WEBP", "heic": "HEIF", "avif": "HEIF", "dng": "RAW"}.get(suffix)
        commands = (harness.BUILD / "compile_commands.json").read_text()
        if library and f"STIPPLE_{library}_LIBRARY" not in commands:
            self.skipTest(f"this build does not read {suffix}")


class EveryFormat:
    """What holds for each format. `write` takes any of exif, xmp and icc_profile."""

    def setUp(self):
        super().setUp()
        self.require(self.suffix)
        self.scene = pictures.scene(1, SIZE)

    def write(self, name, image, **blocks):
        return self.save(f"{name}.{self.suffix}", image, quality=90, **blocks)

    def test_content_decides_the_format(self):
        path = self.write("a", self.scene).rename(self.folder / "no extension")
        self.assertEqual(self.index("."), {"added": 1})
        self.assertEqual(self.sql("SELECT width, height FROM photos"), [SIZE])
        self.assert_shows(path, self.scene)

    def test_metadata_fills_columns_and_is_no_part_of_the_identity(self):
        self.write("plain", self.scene)
        self.write("other", pictures.scene(2, SIZE))
        self.write("tagged", self.scene, exif=containers.exif_block(), xmp=XMP)
        self.index(".")
        other, plain, tagged = self.sql(
            "SELECT image_id, taken_at, camera, latitude, longitude FROM photos ORDER BY path"
        )
        self.assertNotEqual(other[0], plain[0])
        self.assertEqual(other[1:], (None,) * 4)
        self.assertEqual(tagged[:3], (plain[0], "2021-03-04T05:06:07", "Acme Box 2"))
        self.assertLess(math.dist(tagged[3:], (-33.865, 151.21)), 1e-9)
        self.assertIn((f"tagged.{self.suffix}", "harbour"), self.labels())

    def test_the_colour_profile_is_applied(self):
        stored = Image.merge("RGB", self.scene.split()[::-1])
        with_profile = self.write("a", stored, icc_profile=swapped_profile())
        without = self.write("b", stored)
        self.index(".")
        self.assert_shows(with_profile, self.scene)
        self.assert_shows(without, stored)

    def test_keypoints_see_more_detail_than_descriptors_and_leave_those_alone(self):
        scene = pictures.scene(1, (600, 400))
        self.write("a", Image.merge("RGB", scene.split()[::-1]), icc_profile=swapped_profile())
        self.index(".")
        self.assertEqual(
            self.json("sql", "SELECT vector = stipple_describe(readfile(path)) AS same FROM photos"),
            [{"same": 1}],
        )
        width, height = struct.unpack_from("<HH", self.sql("SELECT points FROM keypoints")[0][0])
        self.assertTrue(300 <= width <= 600 and abs(width / height - 1.5) < 0.02, (width, height))

    def test_a_truncated_file_is_a_problem(self):
        path = self.write("a", self.scene)
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
        self.assertEqual(self.index("."), {"problems": 1})
        self.assertIn("truncated", self.problems()[path.name])


class TransparentFormat(EveryFormat):
    def test_transparency_shows_white(self):
        cut_out = self.scene.convert("RGBA")
        cut_out.paste((0, 0, 0, 0), (0, 0, 192, 300))
        path = self.write("a", cut_out)
        self.index(".")
        self.scene.paste("white", (0, 0, 192, 300))
        self.assert_shows(path, self.scene)


class Jpeg(EveryFormat, FormatCase):
    suffix = "jpg"

    def write(self, name, image, xmp=b"", **blocks):
        path = super().write(name, image, **blocks)
        payload, rest = b"http://ns.adobe.com/xap/1.0/\0" + xmp, path.read_bytes()[2:]
        path.write_bytes(b"\xff\xd8\xff\xe1" + struct.pack(">H", len(payload) + 2) + payload + rest)
        return path

    def test_a_large_photo_takes_little_memory(self):
        if harness.SANITIZED or harness.EMULATED:
            self.skipTest("sanitizers and emulators need much more memory")
        plain = Image.new("L", (8000, 6000), 90)
        for progressive in (False, True):
            self.save(f"{progressive}.jpg", plain, progressive=progressive)
        self.index(".", "--threads", "1", preexec_fn=limit_data)
        self.assertEqual(self.sql("SELECT width, height FROM photos"), [plain.size] * 2)


class Png(TransparentFormat, FormatCase):
    suffix = "png"

    def write(self, name, image, xmp=b"", **blocks):
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", xmp)
        return super().write(name, image, pnginfo=text, **blocks)


class Webp(TransparentFormat, FormatCase):
    suffix = "webp"

    def test_lossless_large_and_animated(self):
        paths = [
            self.write("lossless", self.scene, lossless=True, method=0),
            self.write("large", self.scene.resize((1600, 1200)), method=0),
            self.write("animated", self.scene, save_all=True, append_images=[pictures.scene(2, SIZE)]),
        ]
        self.index(".")
        for path in paths:
            self.assert_shows(path, self.scene)


class Avif(TransparentFormat, FormatCase):
    suffix = "avif"

    def write(self, name, image, **blocks):
        path = self.folder / f"{name}.{self.suffix}"
        try:
            containers.write_heif(path, image, **blocks)
        except OSError as error:
            self.skipTest(f"libheif cannot write {self.suffix}: {error}")
        return path


class Heic(Avif):
    suffix = "heic"

    def test_a_damaged_box_gives_a_reason_of_one_line(self):
        path = self.write("a", self.scene)
        whole = path.read_bytes()
        for box in b"iloc", b"ipco", b"hvcC", b"pitm":
            (self.folder / box.decode()).write_bytes(whole.replace(box, b"none", 1))
            (self.folder / f"long {box.decode()}").write_bytes(whole.replace(box, b"\x7f" * 4 + box, 1))
        self.assertEqual(self.index("."), {"added": 1, "problems": 8})
        for reason in self.problems().values():
            self.assertRegex(reason, r"\A.*HEIF.*\Z")

    def test_a_turn_that_exif_repeats_is_made_once(self):
        exif = Image.Exif()
        exif[274] = 6
        turned = {"orientation": 6, "exif": exif.tobytes()}
        whole = self.write("a", self.scene, **turned)
        previewed = self.write("b", self.scene, thumbnail=self.scene.resize((240, 180)), **turned)
        self.index(".")
        self.assertEqual(self.sql("SELECT DISTINCT width, height FROM photos"), [SIZE[::-1]])
        for path in whole, previewed:
            self.assert_shows(path, self.scene.rotate(-90, expand=True))

    def test_only_a_large_thumbnail_of_the_same_shape_stands_in(self):
        other = pictures.scene(2, SIZE)
        sizes = {"large": (240, 180), "small": (160, 120), "square": (200, 200)}
        paths = {
            name: self.write(name, self.scene, thumbnail=other.resize(size)) for name, size in sizes.items()
        }
        self.index(".")
        self.assertEqual(self.sql("SELECT DISTINCT width, height FROM photos"), [SIZE])
        for name, path in paths.items():
            self.assert_shows(path, other if name == "large" else self.scene)


class Raw(FormatCase):
    def setUp(self):
        super().setUp()
        self.require("dng")
        self.scene = pictures.scene(1, SIZE)

    def write(self, name, **options):
        path = self.folder / name
        path.write_bytes(containers.dng(self.scene, (800, 600), **options))
        return path

    def test_the_preview_stands_for_the_picture(self):
        paths = [
            self.write("a.dng", xmp=XMP),
            self.write("b.dng", as_jpeg=False),
            self.write("c.dng", orientation=6),
        ]
        self.assertEqual(self.index("."), {"added": 3})
        self.assert_shows(paths[0], self.scene)
        self.assert_shows(paths[1], self.scene)
        self.assert_shows(paths[2], self.scene.rotate(-90, expand=True))
        sizes = self.sql("SELECT width, height FROM photos ORDER BY path")
        self.assertEqual(sizes, [(800, 600), (800, 600), (600, 800)])
        self.assertEqual(
            self.sql("SELECT DISTINCT taken_at, camera FROM photos"), [("2021-03-04T05:06:07", "Acme Box 2")]
        )
        self.assertEqual(self.labels(), [("a.dng", "harbour")])

    def test_keywords_keep_its_identity_and_its_jpeg_has_another(self):
        self.write("a.dng")
        self.write("b.dng", xmp=XMP)
        self.save("c.jpg", self.scene, quality=90)
        self.index(".")
        plain, tagged, jpeg = self.sql("SELECT image_id FROM photos ORDER BY path")
        self.assertEqual(plain, tagged)
        self.assertNotEqual(plain, jpeg)

    def test_sensor_data_tells_blank_previews_apart(self):
        for as_jpeg in True, False:
            self.scene = Image.new("RGB", SIZE, "grey")
            paths = [
                self.write(f"{as_jpeg}{name}.dng", as_jpeg=as_jpeg, **options)
                for name, options in {"a": {}, "b": {"xmp": XMP}, "c": {"level": 900}}.items()
            ]
            self.index(".")
            plain, tagged, other = map(self.hash_of, paths)
            self.assertEqual(plain, tagged)
            self.assertNotEqual(plain, other)

    def test_a_truncated_preview_is_a_problem(self):
        for path in self.write("a.dng"), self.write("b.dng", as_jpeg=False):
            path.write_bytes(path.read_bytes()[:12000])
        self.assertEqual(self.index("."), {"problems": 2})


class Unsupported(FormatCase):
    def test_other_images_are_named_and_documents_are_passed_over(self):
        names = {"gif": "gif", "tif": "tiff", "bmp": "bmp", "ico": "ico", "ppm": "pnm", "dds": "dds"}
        for suffix in names:
            self.photo(f"a.{suffix}").rename(self.folder / suffix)
        self.photo("a.pdf")
        self.index(".")
        self.assertEqual({name: reason.split()[-1] for name, reason in self.problems().items()}, names)
