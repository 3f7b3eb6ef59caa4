"""Telling one file, disk or picture from another, so that no label goes astray."""

import os
import random
import shutil
import unicodedata

from PIL import Image, ImageDraw, ImageEnhance

import pictures
import test_rescan

DATE_TAKEN, EXIF_FOLDER, MODEL = 0x9003, 0x8769, 0x110


def exif(taken):
    tags = Image.Exif()
    tags[MODEL] = "Pocket 3"
    tags[EXIF_FOLDER] = {DATE_TAKEN: taken}
    return tags


def retouched(image, rng):
    image, (width, height) = image.copy(), image.size
    x, y = rng.uniform(0.2, 0.6) * width, rng.uniform(0.2, 0.6) * height
    ImageDraw.Draw(image).ellipse((x, y, x + width / 5, y + height / 5), "gray")
    return image


def straightened(image, rng):
    turned = image.rotate(rng.choice([-1, 1]) * rng.uniform(0.5, 8), Image.BICUBIC, expand=rng.random() < 0.3)
    trim = rng.choice([0, 0.06]) * image.width
    return turned.crop((trim, trim, turned.width - trim, turned.height - trim))


class Disks(test_rescan.Library):
    def unplug(self):
        self.disk.rename(self.folder / "away")

    def plug_in(self):
        shutil.rmtree(self.disk, ignore_errors=True)
        (self.folder / "away").rename(self.disk)

    def test_a_backup_of_part_of_a_disk_does_not_take_its_place(self):
        self.photo("disk/dogs/spot.jpg")
        self.index()
        shutil.copytree(self.disk, self.folder / "backup")
        (self.folder / "backup/dogs/rex.jpg").unlink()
        self.unplug()
        self.assertEqual(self.index("backup"), {"added": 3})
        self.assertEqual(self.index(), {"unchanged": 3, "offline": 4})
        self.assertEqual(self.json("prune", "--yes")[0]["photos"], 0)
        self.plug_in()
        self.assertEqual(self.index(), {"unchanged": 7})

    def test_a_disk_is_still_scanned_after_its_whole_backup_took_its_rows(self):
        shutil.copytree(self.disk, self.folder / "backup")
        self.unplug()
        self.assertEqual(self.index("backup"), {"moved": 3})
        self.plug_in()
        self.assertEqual(self.index(), {"added": 3, "unchanged": 3})
        self.assertEqual(self.labels_of("disk/cats/tom.jpg"), ["cats", "mine"])

    def test_a_renamed_root_keeps_its_options_though_a_photo_is_gone(self):
        self.rex.unlink()
        self.disk.rename(self.folder / "renamed")
        self.assertEqual(self.index("renamed"), {"moved": 2})
        self.assertEqual(self.labels_of("renamed/cats/tom.jpg"), ["cats", "mine"])

    def test_each_of_many_roots_is_followed_to_its_own_copy(self):
        names = ["a", "A", "a b", "a.jpg", "b", "\udce9", "é"]
        for number, name in enumerate(names):
            self.photo(f"old/{number}/{name}/1.jpg", seed=number)
        self.index(*(f"old/{number}" for number in range(len(names))))
        shutil.copytree(self.folder / "old", self.folder / "new")
        shutil.rmtree(self.folder / "old")
        self.assertEqual(self.index(*(self.folder / "new").iterdir()), {"moved": len(names)})

    def test_photos_stay_offline_whatever_their_mount_point_holds(self):
        def backup():
            shutil.copytree(self.folder / "away", self.disk, ignore=shutil.ignore_patterns("rex.jpg"))

        def copy():
            self.disk.mkdir()
            shutil.copy2(self.folder / "away/dogs/rex.jpg", self.disk)

        def note():
            self.disk.mkdir()
            (self.disk / "not mounted.txt").touch()

        for fill in (note, lambda: self.photo("disk/dogs/stray.jpg"), copy, backup):
            with self.subTest(fill.__name__):
                self.unplug()
                fill()
                for _ in range(2):
                    self.index()
                    self.assertEqual(
                        self.sql("SELECT state FROM files WHERE path = ?", str(self.rex)), [("offline",)]
                    )
                    self.assertEqual(self.json("prune", "--yes")[0]["photos"], 0)
                self.plug_in()
                self.index()
                self.assertEqual(self.states()["present"], 3)
                self.assertNotIn("missing", self.states())

    def test_a_disk_at_another_ones_mount_point_leaves_its_photos_offline(self):
        self.index(self.photo("other/only.jpg").parent)
        self.unplug()
        (self.folder / "other").rename(self.disk)
        self.assertEqual(self.index(), {"moved": 1, "offline": 3})
        self.assertEqual(self.index(), {"unchanged": 1, "offline": 3})

    def test_a_damaged_file_on_another_disk_makes_no_photo_missing(self):
        self.unplug()
        (self.disk / "dogs").mkdir(parents=True)
        self.rex.write_bytes(b"no picture")
        self.index()
        shutil.rmtree(self.disk)
        self.assertEqual(self.json("prune", "--yes")[0]["photos"], 0)

    def test_a_deleted_photo_is_missing_after_all_the_others_were_moved(self):
        self.rex.unlink()
        (self.disk / "dogs").rename(self.disk / "hounds")
        (self.disk / "cats").rename(self.disk / "kittens")
        self.index()
        self.assertEqual(self.index(), {"unchanged": 2, "missing": 1})


class Stamps(test_rescan.Library):
    def twins(self, *names):
        paths = [self.photo(name) for name in names]
        for path in paths:
            path.write_bytes(path.read_bytes().ljust(50_000, b"\0"))
            os.utime(path, (1, 1))
        self.index()
        self.stipple("label", "add", "first", paths[0])
        return paths

    def swap(self, a, b):
        for old, new in ((a, self.folder / "spare"), (b, a), (self.folder / "spare", b)):
            old.rename(new)

    def test_swapped_files_of_one_size_and_time(self):
        self.swap(*self.twins("disk/x/1.jpg", "disk/x/2.jpg"))
        self.assertEqual(self.index(), {"changed": 2, "unchanged": 3})
        self.assertEqual(
            (self.labels_of("disk/x/1.jpg"), self.labels_of("disk/x/2.jpg")), (["x"], ["first", "x"])
        )

    def test_swapped_folders(self):
        self.swap(*(path.parent for path in self.twins("disk/x/1.jpg", "disk/y/1.jpg")))
        self.assertEqual(self.index(), {"changed": 2, "unchanged": 3})

    def test_a_date_mended_with_the_size_and_time_kept(self):
        path = self.photo("disk/old.jpg", exif=exif("2001:02:03 04:05:06"))
        self.index()
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"2001:02", b"1999:02"))
        os.utime(path, ns=(0, before.st_mtime_ns))
        self.assertEqual(self.index(), {"changed": 1, "unchanged": 3})
        self.assertEqual(self.sql("SELECT max(taken_at) FROM photos"), [("1999-02-03T04:05:06",)])

    def test_a_change_of_mode_is_no_change(self):
        self.tom.chmod(0o600)
        self.assertEqual(self.index(), {"unchanged": 3})

    def test_reread_opens_every_file(self):
        self.spoil_unnoticed(self.rex)
        self.assertEqual(self.index("--reread"), {"changed": 1, "unchanged": 2})

    def test_relocating_has_no_photo_read(self):
        self.spoil_unnoticed(self.rex)
        shutil.copytree(self.disk, self.folder / "new")
        self.stipple("relocate", "disk", "new")
        self.assertEqual(self.index(), {"unchanged": 3})

    def test_a_bad_file_is_mentioned_once(self):
        (self.disk / "cut.jpg").write_bytes(self.tom.read_bytes()[:900])
        (self.disk / "old.gif").write_bytes(b"GIF89a" + bytes(100))
        (self.disk / "dangling").symlink_to("nowhere")
        self.assertIn(b"3 files could not", self.stipple("index").stderr)
        self.assertEqual(self.stipple("index").stderr, b"")
        (self.disk / "empty.jpg").touch()
        self.assertIn(b"1 more file could not", self.stipple("index").stderr)

    def test_what_an_older_version_skipped_is_tried_again(self):
        status = self.photo("disk/new.jpg").stat()
        self.sql(
            "INSERT INTO skipped_files (path, folder_id, bytes, modified, reason)"
            " VALUES (?, ?, ?, ?, 'damaged')",
            str(self.disk / "new.jpg"),
            self.sql("INSERT INTO folders (path) VALUES (?) RETURNING id", str(self.disk))[0][0],
            status.st_size,
            status.st_mtime_ns,
        )
        self.assertEqual(self.index(), {"added": 1, "unchanged": 3})


class Overwrites(test_rescan.Library):
    def unplaced(self):
        return [(row["path"], row["label"]) for row in self.json("label", "unplaced")]

    def look_alikes(self, count):
        """Shots from a tripod, which pass for edits of one another."""
        base = pictures.scene("tripod")
        return [ImageEnhance.Brightness(base).enhance(1 - n / 50) for n in range(count)]

    def test_labels_stay_on_photos_that_are_straightened_or_retouched(self):
        rng = random.Random(1)
        paths = [self.photo(f"disk/trip/{n}.jpg", size=(480, 360)) for n in range(24)]
        self.index()
        self.stipple("label", "add", "holiday", "disk/trip")
        for number, path in enumerate(paths):
            with Image.open(path) as image:
                edited = straightened(image, rng) if number % 3 else image
                self.save(path, retouched(edited, rng) if number % 3 < 2 else edited)
        self.assertIn(b"carried over to 24 edited photos", self.stipple("index").stderr)
        self.assertEqual(sum(label == "holiday" for _, label in self.labels()), 24)
        for path in paths:
            self.photo(path, seed=f"not {path}")
        self.assertIn(b"replaced 24 labelled photos", self.stipple("index").stderr)
        self.assertEqual(self.unplaced(), [(str(path), "holiday") for path in sorted(paths)])

    def test_the_cameras_clock_tells_an_edit_from_another_exposure(self):
        first, second = self.look_alikes(2)
        path = self.save("disk/a.jpg", first, exif=exif("2020:01:02 03:04:05"))
        self.index()
        self.stipple("label", "add", "tripod", path)
        self.save(path, first.crop((0, 0, 60, 50)), exif=exif("2020:01:02 03:04:05"))
        self.index()
        self.assertEqual(self.labels_of("disk/a.jpg"), ["disk", "tripod"])
        self.save(path, second.crop((0, 0, 60, 50)), exif=exif("2020:01:02 03:04:06"))
        self.index()
        self.assertEqual(self.labels_of("disk/a.jpg"), ["disk"])

    def test_renumbered_look_alikes_keep_their_own_labels(self):
        *shots, newcomer = self.look_alikes(5)
        paths = [self.save(f"disk/shots/{n}.jpg", shot) for n, shot in enumerate(shots, 1)]
        self.index("disk/shots", "--label-from", "none")
        for path in paths:
            self.stipple("label", "add", f"was {path.stem}", path)
        for path in reversed(paths):
            path.rename(path.with_stem(str(int(path.stem) + 1)))
        self.save(paths[0], newcomer)
        self.assertEqual(self.stipple("index").stderr, b"")
        found = [self.labels_of(f"disk/shots/{n}.jpg") for n in range(1, 6)]
        self.assertEqual(found, [[], ["was 1"], ["was 2"], ["was 3"], ["was 4"]])
        paths[2].replace(paths[1])
        self.index()
        self.assertEqual(self.labels_of("disk/shots/2.jpg"), ["was 2"])
        self.assertEqual(self.unplaced(), [(str(paths[1]), "was 1")])

    def test_an_edit_whose_original_was_set_aside_has_the_labels_too(self):
        self.tom.rename(self.disk / "cats/tom_original.jpg")
        self.photo("disk/cats/tom.jpg", quality=95)
        self.index()
        for name in ("tom", "tom_original"):
            self.assertEqual(self.labels_of(f"disk/cats/{name}.jpg"), ["cats", "mine"])

    def test_unplaced_labels_are_counted_spared_and_attached_again(self):
        self.photo(self.tom, "a stranger")
        self.index()
        self.assertEqual(self.json("status")[0]["unplaced"], 1)
        self.stipple("prune", "--yes")
        self.assertIn(b"tom.jpg: mine", self.stipple("prune", "--labelled", "-n").stdout)
        self.stipple("--db", "merged.db", "merge", self.db)
        self.assertEqual(self.json("--db", "merged.db", "label", "unplaced")[0]["path"], str(self.tom))
        self.assertEqual(self.json("label", "attach", "--all"), [{"changed": 1}])
        self.assertEqual((self.labels(), self.unplaced()), (self.first_labels, []))

    def test_unplaced_labels_go_to_a_chosen_photo_or_are_pruned_with_a_word(self):
        self.stipple("label", "add", "loud", self.rex)
        for path in (self.tom, self.rex):
            self.photo(path, f"not {path}")
        self.index()
        image = self.json("label", "unplaced")[0]["image_id"]
        self.assertIn("one photo", self.fails("label", "attach", "--from", image, "--all"))
        self.stipple("label", "attach", "--from", image, "disk/dogs/fido.jpg")
        self.assertEqual(self.labels_of("disk/dogs/fido.jpg"), ["dogs", "mine"])
        self.assertIn(
            b"0 photos and 1 unplaced label removed", self.stipple("prune", "--labelled", "-y").stdout
        )
        self.assertEqual(self.unplaced(), [])
        self.stipple("check")

    def test_attaching_takes_no_label_from_the_photo(self):
        self.stipple("label", "remove", "cats", self.tom)
        self.photo(self.tom, "a stranger")
        self.index()
        self.stipple("label", "add", "cats", self.tom)
        self.stipple("label", "attach", self.tom)
        self.assertEqual(self.labels(), self.first_labels)


class Names(test_rescan.Library):
    def rules(self):
        return {row["old"]: row["new"] for row in self.json("label", "rules")}

    def rename(self, *pairs):
        for pair in pairs:
            self.stipple("label", "rename", *pair.split())

    def test_a_swap_leaves_no_rule_for_the_name_that_it_went_through(self):
        self.rename("cats tmp", "dogs cats", "tmp dogs")
        self.assertEqual(self.rules(), {"cats": "dogs", "dogs": "cats"})
        self.photo("disk/tmp/new.jpg")
        self.index("--reread")
        self.assertEqual(
            self.labels_of("disk/tmp/new.jpg") + self.labels_of("disk/dogs/rex.jpg"), ["tmp", "cats"]
        )

    def test_a_removal_follows_its_label_through_swaps(self):
        self.stipple("label", "remove", "dogs", self.rex)
        self.rename("cats tmp", "dogs cats", "tmp dogs")
        self.assertEqual(self.sql("SELECT label FROM removed_labels"), [("cats",)])
        self.rename("cats tmp", "dogs cats", "tmp dogs")
        self.assertEqual(self.sql("SELECT label FROM removed_labels"), [("dogs",)])
        self.rex.rename(self.disk / "cats/rex.jpg")
        self.index()
        self.assertEqual(self.labels_of("disk/cats/rex.jpg"), ["cats"])

    def test_a_swap_of_a_renamed_label_leaves_no_rule_either(self):
        self.rename("dogs hounds", "cats tmp", "hounds cats", "tmp hounds")
        self.assertNotIn("tmp", self.rules())

    def test_a_name_that_files_have_keeps_its_rule(self):
        self.rename("cats dogs", "dogs cats")
        self.assertEqual(self.rules(), {"dogs": "cats"})

    def test_a_dropped_rule_gives_files_their_own_label_back(self):
        self.stipple("label", "remove", "dogs", self.rex)
        self.first_labels = self.labels()
        self.rename("dogs hounds")
        self.assertIn("no rule", self.fails("label", "drop-rule", "hounds"))
        self.stipple("label", "drop-rule", "dogs")
        self.assertEqual(self.index(), {"unchanged": 3})
        self.assertEqual(self.labels(), self.first_labels)
        self.index("--reread")
        self.assertEqual((self.labels(), self.rules()), (self.first_labels, {}))

    def test_a_stock_sqlite_composes_labels(self):
        rng = random.Random(2)
        letters = "aé ñüÅçộệǖйがぱ한글가Ωώ\u0301\u1161"
        for _ in range(200):
            label = "x" + "".join(rng.choices(letters, k=rng.randrange(8))) + "x"
            typed = "\u00a0" + unicodedata.normalize("NFD", label) + " "
            self.sql("INSERT INTO photo_labels (image_id, label, source) VALUES (1, ?, 'test')", typed)
            stored = self.sql("DELETE FROM image_labels WHERE source = 'test' RETURNING label")
            self.assertEqual(stored, [(unicodedata.normalize("NFC", label),)])
