"""The table `keypoints` stays complete through upgrades, absent disks, merges and exports."""

import lzma
import shutil

from harness import SOURCE, Case


class Keypoints(Case):
    def setUp(self):
        super().setUp()
        self.disk = self.folder / "disk"
        for name in ("cat/a", "cat/b", "dog/c", "dog/d"):
            self.photo(f"disk/{name}.jpg", size=(480, 360))
        self.index("disk", "--label-from", "folder")
        self.whole = self.points()
        self.assertEqual([row[2] for row in self.whole], ["original"] * 4)

    def points(self, name="stipple.db"):
        query = "SELECT hash, version, source, points FROM keypoints JOIN images ON id = image_id ORDER BY 1"
        return self.sql(query, db=self.folder / name)

    def lacking(self, *words):
        status = self.json("status", *words)[0]
        return status["without_keypoints"], status["provisional_keypoints"]

    def scan_with_the_disk_away(self, *words):
        away = self.disk.rename(self.folder / "away")
        self.index(*words)
        away.rename(self.disk)

    def test_missing_and_outdated_points_are_made_by_the_next_scan(self):
        self.sql("DELETE FROM keypoints WHERE image_id = 1")
        self.sql("UPDATE keypoints SET version = version - 1, points = x'00' WHERE image_id = 2")
        self.assertEqual(self.lacking(), (2, 0))
        self.assertIn(b"2  without keypoints", self.stipple("status").stdout)
        self.stipple("check")
        self.index()
        self.assertEqual((self.points(), self.lacking()), (self.whole, (0, 0)))

    def test_thumbnails_stand_in_until_the_originals_are_back(self):
        sharpness = self.sql("SELECT sharpness FROM images")
        self.sql("UPDATE keypoints SET version = version - 1")
        self.scan_with_the_disk_away()
        self.assertEqual(self.lacking(), (0, 4))
        self.assertTrue(all(len(row[3]) > 500 for row in self.points()))
        self.assertEqual(self.sql("SELECT sharpness FROM images"), sharpness)
        self.index()
        self.assertEqual((self.points(), self.lacking()), (self.whole, (0, 0)))

    def test_a_disk_that_was_never_seen_to_leave_is_read_again_too(self):
        (self.folder / "other").mkdir()
        self.sql("DELETE FROM keypoints")
        for _ in range(2):
            self.scan_with_the_disk_away("other")
            self.assertEqual(self.lacking(), (0, 4))
        self.index("other")
        self.assertEqual(self.points(), self.whole)

    def test_newer_points_are_left_alone(self):
        self.sql("UPDATE keypoints SET version = version + 1, source = 'thumbnail', points = x'00'")
        self.sql("UPDATE images SET sharpness_source = NULL WHERE id = 1")
        newer = self.points()
        self.index("--reread")
        self.stipple("check")
        self.assertEqual(self.points(), newer)
        self.stipple("merge", self.db, "--db", "merged.db")
        self.assertEqual(self.points("merged.db"), self.whole)

    def test_a_run_that_fails_keeps_its_batches(self):
        for number in range(60):
            self.photo(f"disk/more/{number}.jpg", size=(64, 48))
        self.index()
        whole = self.points()
        self.sql("DELETE FROM keypoints")
        self.sql(
            "CREATE TRIGGER stop BEFORE INSERT ON keypoints WHEN new.image_id = 60"
            " BEGIN SELECT raise(ABORT, 'stopped'); END"
        )
        self.assertIn("stopped", self.fails("index", "--threads", 1))
        self.assertTrue(0 < len(self.points()) < 60)
        self.sql("DROP TRIGGER stop")
        self.index()
        self.assertEqual(self.points(), whole)

    def test_a_picture_with_no_pixels_to_be_had_stops_nothing(self):
        self.sql("DELETE FROM keypoints")
        self.sql("UPDATE thumbnails SET jpeg = x'00' WHERE image_id = 1")
        self.scan_with_the_disk_away()
        self.assertEqual(len(self.points()), 3)
        self.index()
        self.assertEqual(self.points(), self.whole)

    def test_a_merge_takes_the_better_points_whichever_side_has_them(self):
        shutil.copy(self.db, self.folder / "good.db")
        self.sql("DELETE FROM keypoints")
        self.scan_with_the_disk_away()
        shutil.rmtree(self.disk)
        for order in (["good.db", "stipple.db"], ["stipple.db", "good.db"]):
            self.stipple("merge", *order, "--db", f"from-{order[0]}")
            self.assertEqual(self.points(f"from-{order[0]}"), self.whole)

    def test_a_backup_and_a_board_have_them_without_the_photos(self):
        shutil.rmtree(self.disk)
        self.stipple("backup", "copy.db")
        self.stipple("export", "board", "board.db")
        self.sql("DELETE FROM keypoints")
        self.stipple("export", "board", "rough.db")
        self.assertEqual(self.lacking("--db", "rough.db"), (0, 4))
        self.stipple("restore", "copy.db")
        self.assertEqual((self.points(), self.points("board.db")), (self.whole, self.whole))

        query = self.photo("query.jpg", "disk/dog/c.jpg", (400, 300))
        for board in ("board.db", "rough.db"):
            objects = self.json("classify", query, "--db", board)[0]["objects"]
            self.assertEqual([each["label"] for each in objects], ["dog"])

    def test_they_are_pruned_with_their_image(self):
        (self.disk / "cat/a.jpg").unlink()
        self.index()
        self.stipple("prune", "--yes")
        self.assertEqual(self.sql("SELECT count(*) FROM keypoints"), [(3,)])

    def test_check_names_damaged_points_and_its_advice_works(self):
        for damage in ("substr(points, 2)", "zeroblob(24)", "x''", "'text'"):
            self.sql(f"UPDATE keypoints SET points = {damage} WHERE image_id = 3")
            self.assertRegex(
                self.stipple("check", status=1).stdout.decode(), "1 rows of keypoints.*image_id 3"
            )
            self.sql("DELETE FROM keypoints WHERE image_id = 3")
            self.index()
            self.assertEqual(self.points(), self.whole)

    def test_a_catalogue_of_the_first_release_gains_them(self):
        self.db.write_bytes(lzma.decompress((SOURCE / "tests/formats/7.db.xz").read_bytes()))
        self.assertEqual(self.lacking(), (18, 0))
        self.stipple("merge", self.db, "--db", "merged.db")
        self.index()
        self.assertEqual(self.lacking(), (0, 18))
        self.assertEqual(self.points("merged.db"), self.points())
