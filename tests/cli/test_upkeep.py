"""status, check, backup and prune."""

import shutil
import subprocess

import test_rescan


class Upkeep(test_rescan.Library):
    def test_status_counts(self):
        self.rex.unlink()
        self.index()
        status = self.json("status")[0]
        self.assertEqual([status[key] for key in ("photos", "missing", "labels", "labelled")], [3, 1, 3, 3])
        self.assertEqual(status["roots"], [{"path": str(self.disk), "count": 3}])
        self.assertIn(b"3  photos", self.stipple("status").stdout)

    def test_status_says_when_a_model_is_stale(self):
        self.stipple("train")
        self.assertFalse(self.json("status")[0]["models"][0]["stale"])
        self.stipple("label", "add", "loud", self.rex)
        self.assertIn(b"default: stale, with 1 label added", self.stipple("status").stdout)

    def test_check_names_each_fault(self):
        self.assertEqual(self.json("check"), [{"ok": True, "faults": []}])
        for damage, words in (
            ("UPDATE vectors SET vector = x'00' WHERE image_id = 1", "wrong size"),
            ("DELETE FROM vectors WHERE image_id = 2", "no sdpf2"),
            ("UPDATE thumbnails SET jpeg = substr(jpeg, 1, 700) WHERE image_id = 1", "cannot be decoded"),
            ("DELETE FROM thumbnails WHERE image_id = 2", "no thumbnail"),
            ("DELETE FROM folders", "folders that is gone"),
        ):
            self.sql(damage)
            self.assertIn(words, self.stipple("check", status=1).stdout.decode())

    def test_deleted_descriptors_are_made_again_as_check_advises(self):
        self.sql("DELETE FROM descriptors WHERE image_id = 2 AND kind = 'sdpf2'")
        self.assertIn(b"index --descriptor sdpf2", self.stipple("check", status=1).stdout)
        self.index("--descriptor", "sdpf2")
        self.stipple("check")

    def test_status_lists_only_folders_as_folders(self):
        (self.folder / "notes.txt").write_text("no picture")
        self.index("notes.txt", self.photo("single.jpg"))
        (self.folder / "single.jpg").unlink()
        self.index()
        self.stipple("prune", "--yes")
        self.assertEqual(self.json("status")[0]["roots"], [{"path": str(self.disk), "count": 3}])

    def test_a_damaged_file_is_named_with_the_remedy(self):
        whole = self.db.read_bytes()
        self.db.write_bytes(whole[: len(whole) // 2])
        for command in ("check", "status", "index"):
            self.assertRegex(self.fails(command), "stipple.db.*damaged.*backup")

    def test_a_backup_is_a_catalogue_and_replaces_nothing_unasked(self):
        self.stipple("backup", "copy.db")
        self.stipple("check", "--db", "copy.db")
        query = "SELECT * FROM photo_labels JOIN photos USING (file_id)"
        self.assertEqual(self.sql(query, db=self.folder / "copy.db"), self.sql(query))
        self.assertIn("already exists", self.fails("backup", self.tom))
        self.assertIn("itself", self.fails("backup", "--force", "stipple.db"))
        self.assertIn("nowhere/x.db", self.fails("backup", "nowhere/x.db"))
        self.stipple("backup", "--force", "copy.db")

    def test_a_catalogue_restored_from_a_dump_is_whole(self):
        self.stipple("train")
        subprocess.run(
            "sqlite3 stipple.db .dump | sqlite3 restored.db", shell=True, cwd=self.folder, check=True
        )
        for words in (["check"], ["index"], ["similar", self.rex], ["classify", self.rex], ["label", "list"]):
            self.assertEqual(self.json(*words, "--db", "restored.db"), self.json(*words))

    def test_a_damaged_page_never_replaces_a_good_backup(self):
        self.stipple("backup", "copy.db")
        ((page, size),) = self.sql(
            "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'thumbnails'"
        )
        with open(self.db, "r+b") as catalogue:
            catalogue.seek((page - 1) * size + 8)
            catalogue.write(b"\xff" * 64)
        self.assertRegex(self.fails("backup", "--force", "copy.db"), "stipple.db.*damaged")
        self.stipple("check", "--db", "copy.db")
        self.assertNotIn(b"\\x0a", self.stipple("check", status=1).stdout)

    def test_a_forced_backup_spares_photos_and_keeps_a_private_catalogue_private(self):
        for photo in (self.tom, self.photo("not indexed.png")):
            before = photo.read_bytes()
            self.assertIn("never overwritten", self.fails("backup", "--force", photo))
            self.assertEqual(photo.read_bytes(), before)
        self.db.chmod(0o600)
        self.stipple("backup", "copy.db")
        self.assertEqual((self.folder / "copy.db").stat().st_mode & 0o777, 0o600)

    def test_prune_shows_asks_and_spares_labelled_photos(self):
        self.rex.unlink()
        self.tom.unlink()
        self.index()
        for answer in (b"", b"n\n", b"\n"):
            shown = self.stipple("prune", stdin=answer).stdout.decode()
            self.assertEqual(("rex.jpg" in shown, "tom.jpg" in shown, len(self.ids())), (True, False, 3))
        self.stipple("prune", stdin=b"y\n")
        self.assertEqual(self.states(), {"present": 1, "missing": 1})
        self.stipple("prune", "--yes", "--labelled")
        self.assertEqual(self.sql("SELECT count(*) FROM thumbnails"), [(1,)])
        self.stipple("check")

    def test_prune_spares_a_file_that_came_back(self):
        self.rex.rename(self.folder / "aside")
        self.index()
        (self.folder / "aside").rename(self.rex)
        self.assertEqual(self.json("prune", "--yes")[0]["photos"], 0)

    def test_ids_are_never_reused(self):
        self.rex.unlink()
        self.index()
        self.stipple("prune", "--yes")
        self.photo("disk/new.jpg")
        self.index()
        self.assertEqual([row[0] for row in self.ids()], [1, 2, 4])

    def test_forgetting_a_folder_deletes_no_file(self):
        shutil.copytree(self.disk / "cats", self.folder / "downloads")
        self.index("downloads")
        self.assertEqual(self.json("prune", "--forget", "downloads", "--yes")[0]["photos"], 1)
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual(self.labels(), self.first_labels)
        self.assertTrue((self.folder / "downloads/tom.jpg").exists())

    def test_forgetting_a_root_that_has_no_photos(self):
        (self.folder / "bare").mkdir()
        self.index("bare")
        self.photo("bare/later.jpg")
        self.stipple("prune", "--forget", "bare")
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertIn("not in the catalogue", self.fails("prune", "--forget", "bare"))

    def test_part_of_a_root_stays_forgotten_until_it_is_named(self):
        self.stipple("prune", "--forget", "--labelled", "--yes", "disk/dogs", self.tom)
        self.assertEqual(self.index(), {"excluded": 2})
        self.assertEqual(self.index(self.rex), {"added": 1})
        self.assertEqual(self.index(), {"unchanged": 1, "excluded": 2})
        self.assertEqual(self.index("disk/dogs", self.tom), {"added": 2, "unchanged": 1})
        self.assertEqual(self.index(), {"unchanged": 3})
