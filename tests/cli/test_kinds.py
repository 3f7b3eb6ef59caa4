"""Kinds of descriptor in a catalogue: learning a vocabulary, keeping a kind complete, and upgrades."""

import array
import shutil

from PIL import Image

from harness import Case

# The two learnt kinds are kept alike, and this one is several times as quick.
WORDS = "pca-bow-dog"


class KindsCase(Case):
    def photos(self, numbers, folder="photos"):
        return [self.photo(f"{folder}/{number:03}.jpg") for number in numbers]

    def vectors(self, kind):
        query = "SELECT path, d.vector FROM descriptors AS d JOIN photos USING (image_id) WHERE kind = ?"
        return {path: list(array.array("b", vector)) for path, vector in self.sql(query, kind)}

    def described(self, kind, paths):
        return {line["path"]: line["vector"] for line in self.json("describe", "--descriptor", kind, *paths)}

    def version(self, kind):
        return self.sql("SELECT version FROM descriptor_kinds WHERE kind = ?", kind)[0][0]

    def outdate(self, kind):
        """Makes the kind look like the work of an older version."""
        # Version 0 would mean that the vectors were imported.
        self.sql(
            "UPDATE descriptor_kinds SET version = iif(version = 1, -1, version - 1) WHERE kind = ?", kind
        )
        self.sql(
            "UPDATE vectors SET vector = zeroblob(length(vector))"
            " WHERE kind_id = (SELECT id FROM descriptor_kinds WHERE kind = ?)",
            kind,
        )


class Vocabulary(KindsCase):
    def test_index_learns_it_and_describes_every_image(self):
        paths = self.photos(range(3))
        self.index("photos")
        for kind in ("pca-bow", "pca-bow-dog"):
            self.assertIn(
                f"{kind} has to be learnt from a catalogue first (run `stipple index --descriptor",
                self.fails("describe", paths[0], "--descriptor", kind),
            )
            self.index("--descriptor", kind)
            stored = self.vectors(kind)
            self.assertEqual(stored, self.described(kind, paths))
            self.assertEqual([len(vector) for vector in set(map(tuple, stored.values()))], [1000] * 3)

    def test_it_needs_a_catalogue(self):
        self.assertIn(
            "learnt from a catalogue", self.fails("describe", self.photo("a.jpg"), "--descriptor", "pca-bow")
        )
        self.assertFalse(self.db.exists())

    def test_kinds_join_end_to_end(self):
        (path,) = self.photos([0])
        self.index("photos", "--descriptor", "sdpf2+pca-bow")
        joined = self.vectors("sdpf2")[str(path)] + self.vectors("pca-bow")[str(path)]
        self.assertEqual(self.described("sdpf2+pca-bow", [path]), {str(path): joined})

    def test_it_is_learnt_again_only_when_a_small_catalogue_doubles(self):
        (self.folder / "photos").mkdir()
        self.index("photos", "--descriptor", WORDS)
        versions = [self.version(WORDS)]
        for count in (2, 3, 4):
            paths = self.photos(range(count))
            self.index()
            versions.append(self.version(WORDS))
            self.assertEqual(self.vectors(WORDS), self.described(WORDS, paths))
        self.assertEqual([versions.index(version) for version in versions], [0, 1, 1, 3])

    def test_a_settled_vocabulary_describes_images_as_they_are_added(self):
        self.photos([0])
        self.index("photos", "--descriptor", WORDS)
        self.sql("UPDATE vocabularies SET image_count = 200")
        version, paths = self.version(WORDS), self.photos(range(4))
        self.index()
        self.assertEqual(self.version(WORDS), version)
        self.assertEqual(self.vectors(WORDS), self.described(WORDS, paths))

    def test_a_damaged_one_is_refused_and_then_learnt_again(self):
        paths = self.photos([0])
        self.index("photos", "--descriptor", WORDS)
        sound = self.vectors(WORDS)
        for damage in (
            "UPDATE vocabularies SET data = randomblob(length(data))",
            "UPDATE vocabularies SET data = x'00'",
            "DELETE FROM vocabularies",
        ):
            self.sql(damage)
            self.assertIn("damaged", self.fails("describe", *paths, "--descriptor", WORDS))
            self.index()
            self.assertEqual(self.described(WORDS, paths), sound)

    def test_an_image_without_pixels_stops_nothing(self):
        paths = self.photos(range(2))
        self.index("photos")
        paths[0].unlink()
        self.sql("UPDATE thumbnails SET jpeg = x'ffd8' WHERE image_id = 1")
        self.index("--descriptor", WORDS)
        self.assertEqual(list(self.vectors(WORDS)), [str(paths[1])])


class Models(KindsCase):
    def setUp(self):
        super().setUp()
        self.paths = self.things("things", ("mug", "key"), 4)
        self.index("things", "--label-from", "folder")

    def answer(self, *options):
        return self.json("classify", self.paths[0], *options)[0]["label"]

    def test_train_computes_the_kinds_that_it_needs(self):
        self.assertIn("index --descriptor", self.fails("similar", self.paths[0], "--descriptor", WORDS))
        self.stipple("train", "--descriptor", f"sdpf2+{WORDS}")
        self.assertEqual(self.answer(), "mug")
        copy = self.save("copy.png", Image.open(self.paths[5]))
        for kind in (WORDS, f"sdpf2+{WORDS}"):
            nearest = self.json("similar", copy, "--descriptor", kind)[0]["matches"][0]
            self.assertEqual(nearest["path"], str(self.paths[5]))

    def test_an_upgrade_retrains_those_that_use_the_kind(self):
        self.stipple("train", "--kernel", "linear")
        self.stipple("train", "--model", "paper", "--descriptor", "sdpf")
        before = self.sql("SELECT id, options FROM models ORDER BY name")
        self.outdate("sdpf2")
        self.sql("UPDATE models SET descriptor_stamp = 1 WHERE name = 'default'")
        self.assertIn("run `stipple index`", self.fails("classify", self.paths[0]))
        self.index()
        after = self.sql("SELECT id, options FROM models ORDER BY name")
        self.assertEqual(after, [(3, before[0][1]), before[1]])
        self.assertEqual(self.answer(), "mug")

    def test_new_words_retrain_the_model(self):
        self.stipple("train", "--descriptor", WORDS)
        version = self.version(WORDS)
        self.things("things", ("pen", "cap"), 4)
        self.index()
        self.assertNotEqual(self.version(WORDS), version)
        self.assertEqual(self.sql("SELECT count(*) FROM model_labels"), [(4,)])
        self.assertEqual(self.answer(), "mug")


class Upgrade(KindsCase):
    def setUp(self):
        super().setUp()
        self.paths = self.photos(range(3))
        self.index("photos", "--descriptor", WORDS)

    def test_originals_give_the_same_vectors_as_a_new_catalogue(self):
        kinds = ("sdpf2", "sdpf", WORDS)
        before = [(self.version(kind), self.vectors(kind)) for kind in kinds]
        for kind in kinds:
            self.outdate(kind)
        self.assertIn("run `stipple index`", self.fails("describe", self.paths[0], "--descriptor", WORDS))
        self.index()
        self.assertEqual([(self.version(kind), self.vectors(kind)) for kind in kinds], before)

    def test_thumbnails_stand_in_for_files_that_are_gone_or_overwritten(self):
        thumbnails = [self.folder / f"thumbnail{number}.jpg" for number in (1, 2)]
        for path, (jpeg,) in zip(thumbnails, self.sql("SELECT jpeg FROM thumbnails ORDER BY image_id")):
            path.write_bytes(jpeg)
        self.paths[0].unlink()
        self.photo("photos/001.jpg", seed="another")
        self.outdate("sdpf2")
        self.index()
        stored = self.sql(
            "SELECT vector FROM descriptors WHERE kind = 'sdpf2' AND image_id < 3 ORDER BY image_id"
        )
        expected = self.described("sdpf2", thumbnails).values()
        self.assertEqual([list(array.array("b", vector)) for (vector,) in stored], list(expected))

    def test_it_is_all_or_nothing(self):
        self.outdate("sdpf2")
        self.outdate("sdpf")
        shutil.move(self.paths[2], self.folder / "away.jpg")
        self.sql("DELETE FROM thumbnails WHERE image_id = 3")
        self.sql("DELETE FROM descriptors WHERE image_id = 3 AND kind = 'sdpf2'")
        before = self.db.read_bytes()
        self.assertIn("image 3 has neither", self.fails("index"))
        self.assertEqual(self.db.read_bytes(), before)

        shutil.move(self.folder / "away.jpg", self.paths[2])
        self.index()
        self.assertEqual(self.vectors("sdpf"), self.described("sdpf", self.paths))

    def test_a_newer_programs_vectors_are_left_alone(self):
        for kind in ("sdpf2", WORDS):
            self.sql("UPDATE descriptor_kinds SET version = version + 1 WHERE kind = ?", kind)
            before = self.db.read_bytes()
            for words in (["index"], ["train"], ["similar", self.paths[0], "--descriptor", kind]):
                self.assertIn(f"a newer stipple made its {kind} descriptors", self.fails(*words))
            self.assertEqual(self.db.read_bytes(), before)
            self.sql("UPDATE descriptor_kinds SET version = version - 1 WHERE kind = ?", kind)


class Provisional(KindsCase):
    """Vectors that are made while the disk is away."""

    def setUp(self):
        super().setUp()
        self.paths = self.things("disk", ("mug", "key"), 3)
        self.index("disk", "--label-from", "folder")
        self.exact = self.vectors("sdpf2")

    def unplug(self):
        (self.folder / "disk").rename(self.folder / "away")

    def plug_in(self):
        (self.folder / "away").rename(self.folder / "disk")

    def marks(self, db=None):
        return self.sql("SELECT count(*), total(is_due) FROM provisional_vectors", db=db)[0]

    def test_an_upgrade_is_mended_with_its_model_when_the_disk_returns(self):
        self.stipple("train")
        model = self.sql("SELECT data FROM model_data")
        self.unplug()
        self.outdate("sdpf2")
        self.index()
        self.assertNotEqual(self.vectors("sdpf2"), self.exact)
        self.assertNotEqual(self.sql("SELECT data FROM model_data"), model)
        self.assertEqual(self.marks(), (6, 0))
        self.plug_in()
        self.index()
        self.assertEqual((self.vectors("sdpf2"), self.marks()), (self.exact, (0, 0)))
        self.assertEqual(self.sql("SELECT data FROM model_data"), model)

    def test_a_disk_that_no_scan_saw_away(self):
        self.unplug()
        self.stipple("train", "--descriptor", WORDS)
        self.plug_in()
        self.assertNotEqual(self.vectors(WORDS), self.described(WORDS, self.paths))
        self.index()
        self.assertEqual(self.vectors(WORDS), self.described(WORDS, self.paths))

    def test_marks_reach_a_merge_and_a_board_and_an_exact_vector_wins(self):
        shutil.copy(self.db, self.folder / "exact.db")
        self.unplug()
        self.outdate("sdpf2")
        shutil.copy(self.db, self.folder / "old.db")
        self.index()
        self.stipple("export", "board", "board.db")
        for name in ("old", "board", "stipple"):
            self.stipple(f"--db=from-{name}.db", "merge", f"{name}.db")
            self.assertEqual(self.marks(self.folder / f"from-{name}.db")[0], 6)
        self.stipple("merge", "exact.db")
        self.assertEqual((self.vectors("sdpf2"), self.marks()), (self.exact, (0, 0)))
        self.plug_in()
        for name in ("old", "board", "stipple"):
            self.db = self.folder / f"from-{name}.db"
            self.index("--db", self.db, "disk")
            self.assertEqual((self.vectors("sdpf2"), self.marks()), (self.exact, (0, 0)))
