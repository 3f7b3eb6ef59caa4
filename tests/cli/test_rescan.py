"""Keeping in step with a library that other programs and people change."""

import os
import shutil

from PIL import Image, ImageEnhance

from harness import Case


def sidecar(*keywords):
    items = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
    )


class Library(Case):
    def setUp(self):
        super().setUp()
        self.disk = self.folder / "disk"
        self.tom = self.photo("disk/cats/tom.jpg")
        self.rex = self.photo("disk/dogs/rex.jpg")
        self.photo("disk/dogs/fido.jpg")
        self.index("disk", "--label-from", "folder")
        self.stipple("label", "add", "mine", self.tom)
        self.first_labels = self.labels()

    def ids(self):
        return self.sql("SELECT image_id, hash FROM photos ORDER BY 1")

    def states(self):
        return dict(self.sql("SELECT state, count(*) FROM photos GROUP BY 1"))

    def spoil_unnoticed(self, path):
        """Gives a file's row another picture's hash, so that only opening the file would tell."""
        self.sql(
            "UPDATE images SET hash = zeroblob(16) WHERE id = (SELECT image_id FROM files WHERE path = ?)",
            str(path),
        )

    def labels_of(self, name):
        return [label for path, label in self.labels() if path == name]


class Rescans(Library):
    def test_an_unchanged_file_is_not_opened_and_nothing_is_written(self):
        self.spoil_unnoticed(self.tom)
        before = self.db.read_bytes()
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual(self.db.read_bytes(), before)

    def test_an_unplugged_disk_is_offline_until_it_returns(self):
        self.spoil_unnoticed(self.tom)
        self.disk.rename(self.folder / "away")
        self.assertEqual(self.index(), {"offline": 3})
        nearest = self.json("similar", "away/dogs/rex.jpg")[0]["matches"][0]
        self.assertEqual((nearest["path"], nearest["state"]), (str(self.rex), "offline"))
        self.disk.mkdir()
        self.assertEqual(self.index("disk"), {"offline": 3})
        self.assertEqual(self.json("prune", "--yes")[0]["photos"], 0)
        (self.folder / "away").rename(self.disk)
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual((self.states(), self.labels()), ({"present": 3}, self.first_labels))

    def test_deleted_files_and_folders_are_missing(self):
        self.rex.unlink()
        shutil.rmtree(self.tom.parent)
        self.assertEqual(self.index(), {"unchanged": 1, "missing": 2})
        self.assertEqual(self.labels(), self.first_labels)

    def test_a_scan_of_one_folder_leaves_the_others_alone(self):
        self.tom.unlink()
        self.assertEqual(self.index("disk/dogs"), {"unchanged": 2})
        self.assertEqual(self.states(), {"present": 3})

    def test_indexing_the_new_place_of_a_root_follows_it(self):
        ids = self.ids()
        shutil.copytree(self.disk, self.folder / "mounted")
        shutil.rmtree(self.disk)
        self.assertEqual(self.index("mounted"), {"moved": 3})
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual(self.ids(), ids)
        self.assertEqual(self.labels_of("mounted/cats/tom.jpg"), ["cats", "mine"])

    def test_a_root_is_followed_when_copying_changed_its_times(self):
        shutil.copytree(self.disk, self.folder / "mounted", copy_function=shutil.copy)
        shutil.rmtree(self.disk)
        self.index("mounted")
        self.assertEqual(self.states(), {"present": 3})
        self.assertEqual(self.labels_of("mounted/cats/tom.jpg"), ["cats", "mine"])

    def test_other_pictures_of_the_same_names_and_sizes_are_not_a_remount(self):
        for card in ("first", "second"):
            path = self.photo(f"{card}/1.jpg")
            path.write_bytes(path.read_bytes().ljust(50_000, b"\0"))
        self.index("first")
        shutil.rmtree(self.folder / "first")
        self.assertEqual(self.index("second"), {"added": 1})
        self.assertEqual(self.index(), {"unchanged": 4, "offline": 1})

    def test_a_copy_of_the_first_part_of_a_root_is_not_a_remount(self):
        for year in ("2020", "2021"):
            (self.folder / "all" / year).mkdir(parents=True)
            for number in range(70):
                shutil.copy(self.rex, self.folder / f"all/{year}/{number}.jpg")
        self.index("all")
        shutil.copytree(self.folder / "all/2020", self.folder / "laptop/2020")
        (self.folder / "all").rename(self.folder / "away")
        self.assertEqual(self.index("laptop", "all"), {"added": 70, "offline": 140})

    def test_relocate(self):
        ids = self.ids()
        shutil.copytree(self.disk, self.folder / "new")
        self.index("new")
        shutil.rmtree(self.disk)
        self.index()
        self.assertIn("no such folder", self.fails("relocate", "disk", "typo"))
        self.assertIn("no catalogued photo", self.fails("relocate", "dis", "new"))
        self.assertEqual(self.json("relocate", "disk/", "new"), [{"relocated": 3}])
        self.assertEqual((self.ids(), self.states()), (ids, {"present": 3}))
        self.photo("new/birds/tweety.jpg")
        self.assertEqual(self.index(), {"added": 1, "unchanged": 3})
        self.assertEqual(
            self.labels_of("new/cats/tom.jpg") + self.labels_of("new/birds/tweety.jpg"),
            ["cats", "mine", "birds"],
        )
        self.stipple("check")

    def test_a_change_to_megabytes_of_rows_at_once(self):
        self.sql(
            """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)
               INSERT INTO files (path, folder_id, image_id, state)
               SELECT printf('%s.%0400d', path, i), folder_id, image_id, 'offline'
               FROM n, (SELECT * FROM files LIMIT 1)"""
        )
        self.stipple("relocate", "--force", self.disk, "elsewhere")
        self.assertEqual(self.sql("SELECT count(*) FROM photos WHERE path LIKE '%/elsewhere/%'"), [(4003,)])

    def test_relocating_part_of_a_root_and_a_folder_into_itself(self):
        (self.disk / "dogs").rename(self.folder / "hounds")
        self.stipple("relocate", "disk/dogs", "hounds")
        (self.disk / "cats").rename(self.folder / "aside")
        (self.disk / "old").mkdir()
        (self.folder / "aside").rename(self.disk / "old/cats")
        self.stipple("relocate", "disk", "disk/old")
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual(self.labels_of("hounds/rex.jpg"), ["hounds"])

    def test_a_relocated_root_keeps_the_options_that_it_inherited(self):
        self.index("disk", "--label", "pet")
        self.index("disk/dogs", "--label", "barks")
        (self.disk / "dogs").rename(self.folder / "hounds")
        self.stipple("relocate", "disk/dogs", "hounds")
        self.photo("hounds/new.jpg")
        self.index()
        for name in ("hounds/rex.jpg", "hounds/new.jpg"):
            self.assertEqual(self.labels_of(name), ["barks", "hounds", "pet"])

    def test_relocating_a_folder_that_left_a_link_behind(self):
        self.disk.rename(self.folder / "new")
        self.disk.symlink_to("new")
        self.assertEqual(self.json("relocate", f"{self.disk}/", "new"), [{"relocated": 3}])
        self.assertEqual(self.index("disk"), {"unchanged": 3})

    def test_a_persons_label_follows_a_move_and_a_folders_label_changes(self):
        self.tom.rename(self.disk / "dogs/thomas.jpg")
        self.assertEqual(self.index(), {"moved": 1, "unchanged": 2})
        self.assertEqual(self.labels_of("disk/dogs/thomas.jpg"), ["dogs", "mine"])
        self.assertEqual(self.states(), {"present": 3})

    def test_a_move_is_seen_across_two_scans_and_from_its_new_place_alone(self):
        self.tom.rename(self.folder / "tom.jpg")
        self.index()
        self.assertEqual(self.index("tom.jpg"), {"moved": 1})
        self.assertEqual(self.labels_of("tom.jpg"), ["mine"])

    def test_labels_follow_a_copy_whose_original_is_then_deleted(self):
        shutil.copy(self.tom, self.disk / "dogs/copy.jpg")
        self.assertEqual(self.index(), {"added": 1, "unchanged": 3})
        self.tom.unlink()
        self.index()
        self.stipple("prune", "--yes")
        self.assertEqual(self.states(), {"present": 3})
        self.assertEqual(self.labels_of("disk/dogs/copy.jpg"), ["dogs", "mine"])

    def test_many_copies_move_at_once(self):
        for number in range(20):
            shutil.copy(self.rex, self.disk / f"dogs/{number}.jpg")
        self.index()
        (self.disk / "dogs").rename(self.disk / "hounds")
        for number in range(5):
            (self.disk / f"hounds/{number}.jpg").unlink()
        self.assertEqual(self.index(), {"moved": 17, "unchanged": 1, "missing": 5})

    def test_a_change_of_only_the_size_or_only_the_time_is_noticed(self):
        before = self.tom.stat()
        os.utime(self.rex, ns=(0, self.rex.stat().st_mtime_ns - 1000))
        self.tom.write_bytes(self.tom.read_bytes() + b"\0")
        os.utime(self.tom, ns=(0, before.st_mtime_ns))
        self.assertEqual(self.index(), {"changed": 2, "unchanged": 1})

    def test_a_copy_of_an_offline_file_is_not_a_move(self):
        (self.folder / "laptop").mkdir()
        shutil.copy2(self.tom, self.folder / "laptop")
        self.disk.rename(self.folder / "away")
        self.assertEqual(self.index("laptop", "disk"), {"added": 1, "offline": 3})

    def test_a_keyword_written_into_a_renamed_file(self):
        packet = b"http://ns.adobe.com/xap/1.0/\0" + sidecar("whiskers").encode()
        original = self.tom.read_bytes()
        self.tom.unlink()
        segment = b"\xff\xe1" + (len(packet) + 2).to_bytes(2, "big") + packet
        (self.disk / "cats/tagged.jpg").write_bytes(original[:2] + segment + original[2:])
        self.assertEqual(self.index(), {"moved": 1, "unchanged": 2})
        self.assertEqual(self.labels_of("disk/cats/tagged.jpg"), ["cats", "mine", "whiskers"])

    def test_another_picture_under_the_same_name_does_not_inherit_labels(self):
        original = self.tom.read_bytes()
        self.photo(self.tom, seed="a stranger")
        self.assertEqual(self.index(), {"changed": 1, "unchanged": 2})
        self.assertEqual(self.labels_of("disk/cats/tom.jpg"), ["cats"])
        self.stipple("prune", "--yes")
        self.tom.write_bytes(original)
        self.index()
        self.assertEqual(self.labels(), self.first_labels)

    def test_an_edit_of_the_same_picture_keeps_labels_and_removals(self):
        self.stipple("label", "remove", "cats", self.tom)
        with Image.open(self.tom) as image:
            edited = ImageEnhance.Brightness(image.rotate(90, expand=True)).enhance(1.15)
        self.save(self.tom, edited, quality=90)
        self.assertEqual(self.index(), {"changed": 1, "unchanged": 2})
        self.assertEqual(self.labels_of("disk/cats/tom.jpg"), ["mine"])

    def test_an_odd_thumbnail_does_not_stop_the_scan_of_an_overwritten_file(self):
        self.sql("UPDATE thumbnails SET jpeg = ?", self.photo("wide.jpg", size=(2000, 100)).read_bytes())
        self.photo(self.tom, "another")
        self.assertEqual(self.index()["changed"], 1)

    def test_undoing_an_edit_does_not_bring_a_removed_label_back(self):
        original = self.tom.read_bytes()
        self.photo("disk/cats/tom.jpg", quality=95)
        self.index()
        self.assertEqual(self.json("label", "remove", "mine", self.tom), [{"changed": 1}])
        self.tom.write_bytes(original)
        self.index()
        self.assertEqual(self.labels_of("disk/cats/tom.jpg"), ["cats"])

    def test_a_file_that_is_ruined_and_restored_keeps_its_labels(self):
        original = self.tom.read_bytes()
        self.tom.write_bytes(original[:900])
        self.assertEqual(self.index(), {"unchanged": 2, "missing": 1, "problems": 1})
        self.tom.write_bytes(original)
        self.assertEqual(self.index(), {"changed": 1, "unchanged": 2})
        self.assertEqual(self.labels(), self.first_labels)

    def test_sidecars_add_up_and_their_edits_are_noticed(self):
        (self.disk / "dogs/rex.jpg.xmp").write_text(sidecar("park"))
        (self.disk / "dogs/rex.XMP").write_text(sidecar("ball"))
        self.spoil_unnoticed(self.rex)
        self.index()
        self.assertEqual(self.labels_of("disk/dogs/rex.jpg"), ["ball", "dogs", "park"])
        (self.disk / "dogs/rex.XMP").write_text(sidecar("stick"))
        self.index(self.rex)
        self.assertEqual(self.labels_of("disk/dogs/rex.jpg"), ["dogs", "park", "stick"])
        (self.disk / "dogs/rex.XMP").write_text(sidecar("stick")[:100])
        self.assertEqual(self.index(), {"unchanged": 3, "problems": 1})
        self.assertEqual(self.labels_of("disk/dogs/rex.jpg"), ["dogs", "park", "stick"])
        (self.disk / "dogs/rex.XMP").unlink()
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual(self.labels_of("disk/dogs/rex.jpg"), ["dogs", "park"])

    def test_a_list_of_changed_files_may_name_only_sidecars(self):
        for name, keyword in (("dogs/rex.jpg.xmp", "park"), ("cats/tom.xmp", "sofa"), ("nobody.xmp", "x")):
            (self.disk / name).write_text(sidecar(keyword))
        self.assertEqual(self.index("disk/nobody.xmp"), {})
        changed = b"disk/dogs/rex.jpg.xmp\ndisk/cats/tom.xmp\n"
        self.assertEqual(self.index("-", stdin=changed), {"unchanged": 2})
        self.assertEqual(self.labels_of("disk/dogs/rex.jpg"), ["dogs", "park"])
        self.assertEqual(self.labels_of("disk/cats/tom.jpg"), ["cats", "mine", "sofa"])

    def test_the_files_of_an_unreadable_folder_are_not_missing(self):
        (self.disk / "dogs").chmod(0)
        self.addCleanup((self.disk / "dogs").chmod, 0o755)
        self.assertEqual(self.index(unprivileged=True), {"unchanged": 1, "offline": 2, "problems": 1})
        (self.disk / "dogs").chmod(0o755)
        self.assertEqual(self.index(), {"unchanged": 3})
