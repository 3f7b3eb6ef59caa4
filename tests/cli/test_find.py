"""`stipple find`: what it finds and where, its options, and the index that must never change an answer."""

import json
import shutil
import sqlite3

import covers
import numpy
import pictures
from harness import Case
from PIL import Image

POSES = {
    "plain": covers.pose(320, 240, 1),
    "turned": covers.pose(300, 250, 0.9, 130),
    "leaning": covers.pose(380, 230, 0.9, -10, 0.25),
}


class Library(Case):
    def setUp(self):
        super().setUp()
        for name, corners in POSES.items():
            scene = covers.arrange(covers.room(name), [("wanted", corners)])
            self.save(f"disk/with/{name}.jpg", scene, quality=90)
        for number in range(3):
            self.save(f"disk/without/{number}.jpg", covers.room(number), quality=90)
        self.query = self.save("query.png", covers.cover("wanted"), compress_level=1)
        self.index("disk", "--label-from", "folder")

    def find(self, *words, **options):
        """The matches, by the stems of their paths."""
        (answer,) = self.json("find", *words, **options)
        return {match["path"].rpartition("/")[2].partition(".")[0]: match for match in answer["matches"]}

    def assert_placed(self, matches, poses, tolerance=8):
        self.assertEqual(set(matches), set(poses))
        for name, corners in poses.items():
            self.assertLess(abs(numpy.subtract(matches[name]["corners"], corners)).max(), tolerance, name)


class Finding(Library):
    def test_it_ends_where_the_matches_end_and_says_where_they_are(self):
        matches = self.find(self.query)
        self.assert_placed(matches, POSES)
        scores = [match["score"] for match in matches.values()]
        self.assertEqual(scores, sorted(scores, reverse=True))
        self.assert_placed(self.find(self.save("grey.jpg", covers.cover("wanted").convert("L"))), POSES)
        nothing = self.stipple("find", self.save("other.jpg", covers.cover("other")))
        self.assertEqual(nothing.stdout, b"")
        self.assertIn(b"no other photo was found", nothing.stderr)

    def test_screenshots_that_share_only_their_frame_lead_nowhere(self):
        for name in ("0", "1"):
            screen = covers.room("desktop")
            screen.paste(Image.open(self.folder / f"disk/without/{name}.jpg").resize((400, 300)), (120, 90))
            self.save(f"disk/screen-{name}.jpg", screen, quality=90)
        self.index("disk")
        self.assertEqual(set(self.find("disk/screen-0.jpg")), {"0"})

    def test_a_count_gives_that_many_verified_or_not(self):
        self.photo("disk/blank.jpg", size=(8, 8))
        self.index("disk")
        self.assertEqual(len(self.find(self.query, "-k", 2)), 2)
        matches = self.find(self.query, "-k", 100)
        self.assertEqual([match["corners"] is None for match in matches.values()], [False] * 3 + [True] * 4)
        self.assertEqual(self.stipple("find", self.query, "-k", 5).stdout.count(b"(not verified)"), 2)

    def test_filters_copies_and_bare_paths(self):
        shutil.copy(self.folder / "disk/with/plain.jpg", self.folder / "disk/copy.jpg")
        self.index("disk")
        self.assertEqual(set(self.find(self.query, "--where", "path LIKE '%n.jpg'")), {"plain"})
        self.assertEqual(self.find(self.query, "--label", "without"), {})
        paths = self.stipple("find", "disk/with/plain.jpg", "-0").stdout.split(b"\0")
        self.assertEqual(paths[0], bytes(self.folder / "disk/copy.jpg"))
        self.assertEqual(len(paths), 4)
        self.fails("find", self.query, "-0", "--json", status=2)
        self.fails("find", status=2)

    def test_a_crop_with_and_without_the_disk_and_on_read_only_storage(self):
        words = ("disk/with/plain.jpg", "--crop", "240x320+200+80")
        others = {name: POSES[name] for name in ("turned", "leaning")}
        self.assert_placed(self.find(*words), others)
        shutil.rmtree(self.folder / "disk")
        self.db.chmod(0o444)
        self.assert_placed(self.find(*words, unprivileged=True), others)
        self.assert_placed(self.find(self.query, unprivileged=True), POSES)
        self.assertIn("does not fit", self.fails("find", words[0], "--crop", "999x9+0+0"))
        self.assertIn("gone.jpg", self.fails("find", "gone.jpg"))

    def test_corners_are_in_the_pixels_of_the_original_as_displayed(self):
        exif = Image.Exif()
        exif[0x0112] = 6
        large = Image.open(self.folder / "disk/with/plain.jpg").resize((1920, 1440))
        self.index(self.save("large.jpg", large.transpose(Image.ROTATE_90), exif=exif))
        matches = self.find(self.query, "--where", "width > 1000")
        self.assert_placed(matches, {"large": 3 * numpy.array(POSES["plain"])}, 20)

    def test_a_match_leads_to_one_that_the_query_cannot_reach(self):
        def hiding(box):
            cover = covers.cover("halves").copy()
            cover.paste("grey", box)
            return cover

        for name, box in (("near", (0, 0, 0, 0)), ("far", (0, 0, 240, 160))):
            self.save(f"more/{name}.jpg", covers.lay(covers.room(name), hiding(box), POSES["plain"]))
        self.index("more")
        query = self.save("upper.png", hiding((0, 160, 240, 320)))
        self.assertEqual(self.find(query, "--where", "path LIKE '%far.jpg'"), {})
        self.assert_placed(self.find(query), dict.fromkeys(("near", "far"), POSES["plain"]), 20)

    def test_a_query_without_detail_points_to_similar_and_stops_no_other(self):
        blank = self.save("blank.png", Image.new("RGB", (300, 200), "skyblue"))
        done = self.stipple("find", "--json", blank, self.query, status=1)
        self.assertRegex(done.stderr.decode(), r"blank\.png: .*too little detail.*stipple similar")
        first, second = map(json.loads, done.stdout.splitlines())
        self.assertEqual(("error" in first, len(second["matches"])), (True, 3))

    def test_photos_without_keypoints_are_not_passed_over_in_silence(self):
        self.sql("DELETE FROM keypoints WHERE image_id = 6")
        self.assertIn(b"1 picture without keypoints", self.stipple("find", self.query).stderr)
        self.sql("DELETE FROM keypoints")
        self.assertIn("stipple index", self.fails("find", self.query))

    def test_the_report_outlines_what_is_verified(self):
        page = self.stipple("find", self.query, "-k", 5, "--html", "-").stdout.decode()
        self.assertEqual((page.count("<img"), page.count('<polygon class="outline"')), (6, 3))

    def test_sql_gives_each_image_once(self):
        expected = self.find(self.query).values()
        shutil.copy(self.folder / "disk/with/plain.jpg", self.folder / "disk/copy.jpg")
        self.index("disk")
        rows = self.json("sql", "SELECT * FROM stipple_find(readfile('query.png'))")
        self.assertEqual([row["image_id"] for row in rows], [match["image_id"] for match in expected])
        for row, match in zip(rows, expected):
            self.assertAlmostEqual(row["score"], match["score"], 3)
            self.assertLess(abs(numpy.subtract(json.loads(row["corners"]), match["corners"])).max(), 0.2)
        self.assertEqual(self.json("sql", "SELECT * FROM stipple_find(NULL)"), [])
        self.assertIn("stipple_find", self.fails("sql", "SELECT * FROM stipple_find(x'00')"))

    def test_similar_takes_a_crop(self):
        pair = Image.new("RGB", (384, 144))
        for place, name in enumerate(("left", "right")):
            pair.paste(pictures.scene(name), (192 * place, 0))
            self.index(self.photo(f"{name}.jpg", name))
        for area, name in (("0,0,0.5,1", "left"), ("192x144+192+0", "right")):
            (answer,) = self.json("similar", self.save("pair.png", pair), "--crop", area, "-k", 1)
            self.assertEqual(answer["matches"][0]["path"], str(self.folder / f"{name}.jpg"))


class Index(Library):
    def setUp(self):
        super().setUp()
        self.random = numpy.random.default_rng(1)
        self.add_filler(7, 2100)
        self.index()

    def add_filler(self, first, count):
        """Rows with random points, which are much quicker to make than photos."""
        ids = range(first, first + count)
        with sqlite3.connect(self.db) as db:
            db.executemany("INSERT INTO images (id, hash) VALUES (?1, randomblob(16))", zip(ids))
            rows = ((id, b"\0\1\0\1" + self.random.bytes(20 * 8)) for id in ids)
            db.executemany("INSERT INTO keypoints SELECT ?, version, source, ? FROM keypoints LIMIT 1", rows)
        db.close()

    def segments(self):
        return self.sql("SELECT first_id, last_id FROM keypoint_segments ORDER BY 1")

    def assert_as_without_it(self, verified):
        self.stipple("check")
        bare = shutil.copy(self.db, self.folder / "bare.db")
        self.sql("DELETE FROM keypoint_segments", db=bare)
        self.assertEqual(self.sql("SELECT * FROM keypoint_blocks", db=bare), [])
        matches = self.find(self.query, "-k", 9)
        self.assertEqual(matches, self.find(self.query, "-k", 9, "--db", bare))
        self.assertEqual({name for name, match in matches.items() if match["corners"]}, verified)

    def test_it_follows_plain_sql_and_new_photos(self):
        self.assertEqual(self.segments(), [(1, 2106)])
        self.assert_as_without_it(set(POSES))
        id_of = "(SELECT image_id FROM files WHERE path LIKE '%/{}.jpg')".format
        points = f"(SELECT points FROM keypoints WHERE image_id = {id_of('plain')})"
        self.sql(f"UPDATE keypoints SET points = {points} WHERE image_id = {id_of(0)}")
        self.sql(f"DELETE FROM keypoints WHERE image_id = {id_of('turned')}")
        self.assert_as_without_it({"plain", "leaning", "0"})
        self.save("disk/new.jpg", covers.arrange(covers.room(9), [("wanted", POSES["plain"])]))
        self.index("disk")
        self.assertEqual(self.segments(), [(1, 2106)])
        self.assert_as_without_it({*POSES, "0", "new"})

    def test_segments_grow_together_and_are_renewed(self):
        self.add_filler(3000, 2100)
        self.add_filler(200000, 2100)
        self.index()
        self.assertEqual(self.segments(), [(1, 5099), (200000, 202099)])
        self.sql("DELETE FROM images WHERE id BETWEEN 3500 AND 5099")
        self.assert_as_without_it(set(POSES))
        self.index()
        self.assertEqual(self.segments(), [(1, 3499), (200000, 202099)])
        self.assertEqual(self.sql("SELECT * FROM changed_keypoints"), [])
        self.assert_as_without_it(set(POSES))

    def test_one_that_a_kill_left_unfinished_is_passed_over_and_made_again(self):
        blocks = self.sql("SELECT block FROM keypoint_blocks ORDER BY id")
        self.sql("DELETE FROM keypoint_blocks WHERE id % 1048576 NOT IN (1, 2)")
        self.assert_as_without_it(set(POSES))
        self.index()
        self.assertEqual(self.sql("SELECT block FROM keypoint_blocks ORDER BY id"), blocks)

    def test_damage_is_found_and_its_remedy_works(self):
        remedy = "DELETE FROM keypoint_segments"
        self.sql("UPDATE keypoint_blocks SET block = zeroblob(length(block)) WHERE id % 1048576 = 2")
        self.assertIn(remedy, self.fails("check"))
        self.sql("UPDATE keypoint_blocks SET block = x'00' WHERE id % 1048576 = 2")
        self.assertIn(remedy, self.fails("find", self.query))
        self.stipple("sql", remedy)
        self.assertEqual(self.segments(), [(1, 2106)])
        self.assert_as_without_it(set(POSES))

    def test_more_like_photos_than_a_point_has_votes(self):
        self.sql(
            "UPDATE keypoints SET points = (SELECT points FROM keypoints LIMIT 1)"
            " WHERE image_id BETWEEN 7 AND 206"
        )
        self.sql(
            "INSERT INTO files (path, folder_id, image_id, state) SELECT '/like/' || id,"
            " (SELECT folder_id FROM files), id, 'offline' FROM images WHERE id BETWEEN 7 AND 206"
        )
        self.assertEqual(len(self.find(self.query)), 203)
