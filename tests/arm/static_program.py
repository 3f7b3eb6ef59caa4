"""The file that is copied to the board, held to the PC's answers."""

import io
import os
import shutil
import struct

import harness
import pictures
from boards import ARCH, STATIC, on_the_pc
from taught import KINDS, Taught

STORED = """SELECT path, hash, kind_id, vector FROM files JOIN images ON images.id = files.image_id
            JOIN vectors USING (image_id) ORDER BY path, kind_id"""
PAST_32_BITS = 1 << 32
# The R5F stands for a CPU without NEON, since each QEMU has its own way to take NEON from an A7.
LEVELS = {
    "aarch64": {"cortex-a53": "neon", "cortex-a76": "neon_dot"},
    "armhf": {"cortex-a7": "neon", "cortex-r5f": "scalar"},
}


class TheFile(harness.Case):
    def test_it_is_what_its_name_says(self):
        program = STATIC.read_bytes()
        word_size, machine = program[4], struct.unpack_from("<H", program, 18)[0]
        self.assertEqual(program[:4], b"\x7fELF")
        self.assertEqual((word_size, machine), {"aarch64": (2, 183), "armhf": (1, 40)}[ARCH])
        self.assertLess(len(program), 6_000_000)

    def test_it_takes_the_best_kernels_that_the_cpu_has(self):
        self.photo("photos/a.png")
        self.index("photos")
        for cpu, level in LEVELS[ARCH].items():
            (status,) = self.json("status", env=harness.ENVIRONMENT | {"QEMU_CPU": cpu})
            self.assertEqual(status["cpu"], level)

    def test_it_imports_utf_8_and_says_how_to_convert_the_rest(self):
        self.photo("photos/a.jpg")
        self.index("photos")
        table, text = self.folder / "labels.csv", "path,label\nphotos/a.jpg,café\n"
        table.write_text(text, "utf-16")
        self.assertRegex(self.fails("import", "csv", table), "labels.csv.*iconv -f UTF-16LE -t UTF-8")
        table.write_text(text, "cp1252")
        self.assertIn("iconv -f cp1252", self.fails("import", "csv", table, "--encoding=cp1252"))
        table.write_text(text, "utf-8-sig")
        self.stipple("import", "csv", table)
        self.assertEqual(self.labels(), [("photos/a.jpg", "café")])


class SameAnswers(Taught):
    def assert_alike(self, *words, **options):
        answers = self.json(*words, **options)
        self.assertTrue(answers)
        with on_the_pc():
            self.assertEqual(answers, self.json(*words, **options))
        return answers

    def test_descriptors(self):
        for sampling in (0, 1, 2):
            self.photo(f"photos/{sampling}.jpg", size=(333, 251), subsampling=sampling)
        self.photo("photos/large.jpg", size=(1603, 1201))
        self.photo("photos/progressive.jpg", size=(640, 480), progressive=True)
        self.photo("photos/tiny.png", size=(13, 9))
        scene = pictures.scene(1, (301, 403))
        self.save("photos/grey.jpg", scene.convert("L"))
        for mode in ("RGB", "L", "P"):
            self.save(f"photos/{mode}.png", scene.convert(mode))
        scene.putalpha(pictures.scene(2, scene.size).convert("L"))
        self.save("photos/RGBA.png", scene)

        self.index("photos")
        with on_the_pc():
            self.index("photos", "--db", "pc.db")
        self.assertEqual(len(self.sql(STORED)), 2 * 11)
        self.assertEqual(self.sql(STORED), self.sql(STORED, db=self.folder / "pc.db"))

    def assert_answers_alike(self):
        queries = [self.query(kind) for kind in KINDS]
        queries.append(self.save("stranger.jpg", pictures.scene(1)))
        self.assert_alike("similar", *queries)
        labels = [answer["label"] for answer in self.assert_alike("classify", *queries)]
        self.assertEqual(labels, [*KINDS, None])
        frames = io.BytesIO()
        pictures.thing(KINDS[0], 101, 480).save(frames, "JPEG")
        self.assert_alike("classify", "-", stdin=frames.getvalue())

    def test_a_catalogue_trained_on_the_pc(self):
        with on_the_pc():
            self.teach()
        self.assert_answers_alike()
        self.stipple("check")

    def test_a_catalogue_trained_on_the_board(self):
        self.teach(views=5)
        self.assert_answers_alike()
        with on_the_pc():
            self.stipple("check")


class LargeFiles(harness.Case):
    """The files are sparse, so they cost no space."""

    def test_a_catalogue_past_4_gb(self):
        self.photo("photos/first.jpg")
        self.index("photos")
        # SQLite puts new pages after the last that its header counts.
        ((page_size,),) = self.sql("PRAGMA page_size")
        with open(self.db, "r+b") as catalogue:
            catalogue.truncate(PAST_32_BITS)
            catalogue.seek(28)
            catalogue.write(struct.pack(">I", PAST_32_BITS // page_size))
        last = [self.photo(f"photos/{number}.jpg") for number in range(40)][-1]
        self.index("photos")
        self.assertGreater(self.db.stat().st_size, PAST_32_BITS)

        query = shutil.copy(last, self.folder / "query.jpg")
        found = self.json("similar", query, "-k", 41)
        self.assertEqual((len(found[0]["matches"]), found[0]["matches"][0]["path"]), (41, str(last)))
        with on_the_pc():
            self.assertEqual(found, self.json("similar", query, "-k", 41))

    def test_files_past_2_and_4_gb_are_seen_at_their_true_size(self):
        self.photo("photos/small.jpg")
        for name, extra in (("two", PAST_32_BITS // 2), ("four", PAST_32_BITS)):
            path = self.photo(f"photos/{name}.jpg")
            os.truncate(path, path.stat().st_size + extra)
        self.index("photos")
        with on_the_pc():
            self.index("photos", "--db", "pc.db")
        problems = "SELECT path, reason FROM problems ORDER BY path"
        self.assertEqual(["limit" in reason for _, reason in self.sql(problems)], [True, True])
        self.assertEqual(self.sql(problems), self.sql(problems, db=self.folder / "pc.db"))
        self.assertEqual(self.sql("SELECT count(*) FROM photos"), [(1,)])

    def test_a_photo_dated_after_2038(self):
        os.utime(self.photo("photos/late.jpg"), (1 << 32, 1 << 32))
        self.index("photos")
        self.assertEqual(self.sql("SELECT count(*) FROM photos"), [(1,)])
