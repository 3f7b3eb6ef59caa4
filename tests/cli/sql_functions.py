"""Tests of the SQL functions, which run both through `stipple sql` and through the extension in Python."""

import json

import covers
import numpy as np
import pictures
import vectors

QUERY = vectors.fading(99, 1).tobytes()
BLOB = f"x'{QUERY.hex()}'"
NEAREST = f"SELECT image_id, distance FROM stipple_nearest({BLOB}"
PACKED = 4400
FILLED = {}


class Functions:
    """`rows` runs statements on one connection and gives all their rows; `error` gives one's message."""

    def fill(self, count):
        """One photo and `count` more vectors. Each size is made once, and copied after that."""
        self.photo("photos/a.jpg")
        if count not in FILLED:
            self.index("photos")
            vectors.add(self.db, vectors.fading(1, count))
            self.index()
            FILLED[count] = self.db.read_bytes()
        self.db.write_bytes(FILLED[count])
        self.sql("UPDATE files SET path = ? WHERE image_id = 1", f"{self.folder}/photos/a.jpg")

    def pack(self):
        """Any write through the program brings the packed copy up to date."""
        self.stipple("sql", "UPDATE folders SET path = path")

    def ranking(self, where="1", query=QUERY):
        return vectors.ranking(self.sql(f"SELECT DISTINCT image_id, vector FROM photos WHERE {where}"), query)

    def test_describes_as_the_catalogue_does(self):
        self.things("photos", ["mug", "key"], 2)
        self.index("photos")
        same = (
            "SELECT kind, sum(d.vector = stipple_describe(readfile(path), kind)),"
            " sum(d.vector = stipple_describe(readfile(path))) FROM descriptors d"
            " JOIN photos USING (image_id) GROUP BY 1"
        )
        self.assertEqual(self.rows(same), [("sdpf", 4, 0), ("sdpf2", 4, 4)])

    def test_describes_with_what_the_catalogue_has_learnt(self):
        self.things("photos", ["mug", "key"], 2)
        self.index("photos", "--descriptor", "pca-bow")
        joined = "stipple_describe(readfile(path), 'sdpf2+pca-bow')"
        nearest = f"SELECT n.image_id, distance FROM photos, stipple_nearest({joined}, 1, 'sdpf2+pca-bow') n"
        self.assertCountEqual(self.rows(nearest), [(i, 0) for i in (1, 2, 3, 4)])

    def test_null_gives_null(self):
        self.fill(1)
        calls = ["describe(NULL)", "describe(x'00', NULL)", f"distance(NULL, {BLOB})", "classify(NULL)"]
        for call in calls:
            self.assertEqual(self.rows(f"SELECT stipple_{call}"), [(None,)])
        for call in (
            "nearest(NULL)",
            f"nearest({BLOB}, 1, NULL)",
            f"nearest({BLOB}, 0)",
            "bins(NULL)",
            "objects(NULL)",
            "objects(x'00', NULL)",
        ):
            self.assertEqual(self.rows(f"SELECT * FROM stipple_{call}"), [])

    def test_errors_name_the_cause(self):
        self.fill(1)
        self.stipple("label", "add", "mug", "photos/a.jpg")
        for call, cause in {
            f"stipple_distance({BLOB}, x'0102')": "wrong size: it has 2 bytes",
            "stipple_classify(x'')": "wrong size: it has 0 bytes",
            f"stipple_classify({BLOB}, 'absent')": "absent",
            "stipple_describe('photos/a.jpg')": "not its path",
            "stipple_describe(x'')": "empty",
            f"stipple_describe({BLOB})": "stipple_describe: ",
            "* FROM stipple_objects": "give an image",
            "* FROM stipple_objects('photos/a.jpg')": "not its path",
            f"* FROM stipple_objects({BLOB})": "stipple_objects: ",
            f"* FROM stipple_objects({BLOB}, 'absent')": "absent",
            "* FROM stipple_bins(zeroblob(257))": "wrong size",
            "* FROM stipple_nearest(zeroblob(255))": "wrong size",
            "* FROM stipple_nearest('photos/a.jpg')": "must be a blob",
            "* FROM stipple_nearest": "give a vector",
            f"* FROM stipple_nearest({BLOB}, -1)": "whole number",
            f"* FROM stipple_nearest({BLOB}, 'sdpf')": "kind comes third",
            f"* FROM stipple_nearest({BLOB}, 1, 'absent')": "absent",
        }.items():
            self.assertIn(cause, self.error(f"SELECT {call}"))

    def test_bins_are_the_values(self):
        self.fill(1)
        self.assertEqual(
            self.rows(f"SELECT * FROM stipple_bins({BLOB})"), list(enumerate(np.frombuffer(QUERY, "i1")))
        )
        vectors.add(self.db, np.array([[0.5, -2, 3]], "f4"), "clip")
        floats = "SELECT value FROM descriptors, stipple_bins(vector, kind) WHERE kind = 'clip'"
        self.assertEqual(self.rows(floats), [(0.5,), (-2,), (3,)])

    def test_nearest_is_exact_cold_and_warm(self):
        self.fill(PACKED)
        self.assertGreater(self.sql("SELECT count(*) FROM packed_chunks")[0][0], 15)
        expected = self.ranking()
        self.assertEqual(
            self.rows(f"{NEAREST}, 10)", f"{NEAREST})", f"{NEAREST}, 4200)", f"{NEAREST}, 1e18)"),
            expected[:10] + expected + expected[:4200] + expected,
        )
        by_function = f"SELECT image_id, stipple_distance(vector, {BLOB}) FROM photos ORDER BY 2, 1"
        self.assertEqual(self.rows(by_function), expected)
        self.assertEqual(self.rows(f"{NEAREST}, 9) ORDER BY distance DESC"), expected[8::-1])
        self.assertEqual(self.rows(f"{NEAREST}) WHERE distance <= {expected[40][1] + 1e-9}"), expected[:41])

    def test_a_stream_loses_nothing_to_a_filter(self):
        self.fill(1000)
        join = f"{NEAREST}) JOIN photos USING (image_id) WHERE path GLOB '*77' ORDER BY distance LIMIT 7"
        self.assertEqual(self.rows(join), self.ranking("path GLOB '*77'")[:7])
        plan = [row[3] for row in self.rows(f"EXPLAIN QUERY PLAN {join}")]
        self.assertIn("stipple_nearest", plan[0])
        self.assertNotIn("TEMP B-TREE", " ".join(plan))

    def test_only_a_list_of_ids_applies_before_k(self):
        self.fill(1000)
        ranking = self.ranking()
        sevens, far = "SELECT image_id FROM photos WHERE image_id % 7 = 0", ranking[-1]
        self.assertEqual(
            self.rows(f"{NEAREST}, 3) WHERE image_id IN ({sevens})"), self.ranking("image_id % 7 = 0")[:3]
        )
        self.assertEqual(
            self.rows(
                f"{NEAREST}, 3) WHERE image_id IN ({sevens})"
                " AND image_id IN (14, '700', 5, 21.0, 28.5, NULL, -1)"
            ),
            self.ranking("image_id IN (14, 700, 21)"),
        )
        self.assertEqual(self.rows(f"{NEAREST}, 3) WHERE image_id IN ({far[0]})"), [far])
        self.assertEqual(self.rows(f"{NEAREST}, 3) WHERE image_id IN (SELECT 1 WHERE 0)"), [])
        top = sorted((image_id,) for image_id, _ in ranking[:3])
        for query in (
            f"SELECT image_id FROM photos JOIN stipple_nearest({BLOB}, 3) USING (image_id)",
            f"SELECT image_id FROM photos CROSS JOIN stipple_nearest({BLOB}, 3) USING (image_id)",
            f"SELECT image_id FROM photos p WHERE EXISTS ({NEAREST}, 3) n WHERE n.image_id = p.image_id)",
        ):
            self.assertEqual(sorted(self.rows(query)), top)

    def test_nearest_works_for_each_row_of_another_table(self):
        self.fill(300)
        stored = self.sql("SELECT image_id, vector FROM photos ORDER BY 1")
        expected = [(i, vectors.ranking(stored, blob)[1][0]) for i, blob in stored]
        for query in (
            "SELECT p.image_id, n.image_id FROM photos p, stipple_nearest(p.vector, 2) n"
            " WHERE n.image_id <> p.image_id ORDER BY 1",
            "SELECT image_id, (SELECT n.image_id FROM stipple_nearest(p.vector) n"
            " WHERE n.image_id <> p.image_id LIMIT 1) FROM photos p ORDER BY 1",
        ):
            self.assertEqual(self.rows(query), expected)

    def test_sees_its_own_writes_and_their_rollback(self):
        self.fill(PACKED)
        first, second = self.ranking()[:2]
        best = f"{NEAREST}, 1)"
        plant = f"UPDATE descriptors SET vector = {BLOB} WHERE kind = 'sdpf2' AND image_id = "
        steps = [
            (["BEGIN", plant + "300"], (300, 0)),
            (["ROLLBACK", "BEGIN", plant + "700"], (700, 0)),
            (["SAVEPOINT s", plant + "20"], (20, 0)),
            (["ROLLBACK TO s"], (700, 0)),
            (["ROLLBACK"], first),
            ([f"DELETE FROM photos WHERE image_id = {first[0]}"], second),
        ]
        self.assertEqual(
            self.rows(best, best, *(statement for edits, _ in steps for statement in (*edits, best, best))),
            [first, first] + [expected for _, expected in steps for _ in range(2)],
        )

    def test_edits_to_the_packed_copy_cost_no_row(self):
        self.fill(PACKED)
        self.sql("DELETE FROM packed_chunks WHERE id % 5 = 0")
        self.sql("UPDATE packed_chunks SET members = x'0201' WHERE id % 5 = 1")
        self.sql("DELETE FROM packed_slices WHERE id % 7 = 0")
        self.sql("UPDATE packed_slices SET slice = x'00' WHERE id % 7 = 1")
        self.assertEqual(self.rows(f"{NEAREST})", f"{NEAREST})"), self.ranking() * 2)

    def test_an_imported_kind_with_a_built_in_name(self):
        self.fill(1)
        vectors.add(self.db, np.array([[3, 4]], "i1"), "pca-bow")
        self.assertEqual(self.rows("SELECT stipple_distance(x'0304', x'0000', 'pca-bow')"), [(5,)])
        self.assertEqual(self.rows("SELECT distance FROM stipple_nearest(x'0000', 1, 'pca-bow')"), [(5,)])

    def test_imported_kinds_have_their_own_metric(self):
        self.fill(1)
        rows = np.random.default_rng(1).normal(size=(700, 130)).astype("f4")
        units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        for kind, distances in (
            ("l2", np.linalg.norm(rows - rows[0], axis=1)),
            ("cosine", 1 - units @ units[0]),
        ):
            ids = vectors.add(self.db, rows, kind, metric=kind)
            query = f"x'{rows[0].tobytes().hex()}'"
            found = self.rows(
                f"SELECT image_id, distance, stipple_distance(vector, {query}, kind) FROM"
                f" stipple_nearest({query}, NULL, '{kind}') JOIN descriptors USING (image_id) LIMIT 20"
            )
            self.assertEqual([row[0] for row in found], [ids[i] for i in distances.argsort()[:20]])
            self.assertEqual([row[1] for row in found], [row[2] for row in found])
            np.testing.assert_allclose([row[1] for row in found], np.sort(distances)[:20], atol=1e-5)

    def test_rounding_for_the_cosine_changes_no_rank(self):
        self.fill(1)
        rng = np.random.default_rng(2)
        rows = rng.normal(size=(PACKED, 70)).astype("f4")
        rows[:900] = rows[0] + rows[:900] / 300  # closer together than rounding can tell
        rows[900:2000, 5] *= 30  # past what a byte holds
        rows[2000:2010] = rows[1000] * 2
        rows[2010], rows[2011, 0] = 0, np.nan
        ids = vectors.add(self.db, rows, "clip", "cosine")
        self.pack()
        self.assertGreater(self.sql("SELECT count(*) FROM packed_chunks")[0][0], 15)
        self.stipple("check")
        for row in (1, 1000, 3000):
            query = f"x'{rows[row].tobytes().hex()}'"
            expected = self.rows(
                f"SELECT image_id, stipple_distance(vector, {query}, kind) FROM descriptors"
                f" WHERE kind = 'clip' AND image_id NOT IN ({ids[2010]}, {ids[2011]}) ORDER BY 2, 1"
            )
            calls = [f"SELECT * FROM stipple_nearest({query}, {k}, 'clip')" for k in (1, 12, 300, "NULL")]
            self.assertEqual(self.rows(*calls), expected[:1] + expected[:12] + expected[:300] + expected)

    def test_classifies_as_the_command_does_with_the_latest_labels(self):
        self.things("photos", ["mug", "key", "pen"], 8)
        self.index("photos", "--label-from", "folder")
        self.stipple("train")
        self.stipple("train", "--model", "other", "--descriptor", "sdpf")
        images = [self.save("new.jpg", pictures.thing("key", 50)), self.photo("stranger.jpg")]
        for model, kind in (("default", "sdpf2"), ("other", "sdpf")):
            expected = [(line["label"],) for line in self.json("classify", *images, "--model", model)]
            calls = [
                f"SELECT stipple_classify(stipple_describe(readfile('{p}'), '{kind}'), '{model}')"
                for p in images
            ]
            self.assertEqual(self.rows(*calls), expected)
        ask = "SELECT DISTINCT stipple_classify(vector) FROM photos WHERE folder LIKE '%key'"
        relabel = (
            "INSERT INTO photo_labels (path, label) SELECT path, 'lock' FROM photo_labels WHERE label = 'key'"
        )
        self.assertEqual(
            self.rows(ask, relabel, "DELETE FROM photo_labels WHERE label = 'key'", ask),
            [("key",), ("lock",)],
        )

    def test_finds_objects_as_the_command_does_with_the_latest_labels(self):
        for label in ("tea", "rice"):
            self.stipple("learn", label, self.save(f"taught/{label}.png", covers.cover(label)))
        things = [("tea", covers.pose(170, 240, 0.8, 20)), ("rice", covers.pose(480, 240, 0.6))]
        paths = [self.save(f"new/{n}.jpg", covers.arrange(covers.room(1), things[n:])) for n in range(3)]
        self.index("new")
        answers = self.json("classify", *paths)
        expected = [(answer["path"], found) for answer in answers for found in answer["objects"]]
        rows = self.rows(
            "SELECT path, o.* FROM photos, stipple_objects(readfile(path), 'default') o"
            " WHERE folder LIKE '%new' ORDER BY path, o.rowid"
        )
        self.assertEqual([row[1] for row in rows], ["tea", "rice", "rice"])
        for (path, label, confidence, corners), (asked, found) in zip(rows, expected, strict=True):
            self.assertEqual((path, label), (asked, found["label"]))
            self.assertAlmostEqual(confidence, found["confidence"], 5)
            np.testing.assert_allclose(json.loads(corners), found["corners"], atol=0.11)
        named = self.rows(*(f"SELECT stipple_classify(readfile('{path}'))" for path in paths))
        self.assertEqual(named, [(answer["label"],) for answer in answers])
        self.assertEqual(named, [("tea",), ("rice",), (None,)])

        twice = f"SELECT label FROM (VALUES (1), (2)) CROSS JOIN stipple_objects(readfile('{paths[1]}'))"
        rename = "UPDATE photo_labels SET label = 'oats' WHERE label = 'rice'"
        self.assertEqual(self.rows(twice, rename, twice), [("rice",)] * 2 + [("oats",)] * 2)

    def test_a_left_join_sees_the_same_neighbours_for_every_row(self):
        self.fill(40)
        joined = f"""SELECT image_id, distance
                     FROM photos LEFT JOIN stipple_nearest({BLOB}, 5) USING (image_id)
                     WHERE +distance + 0 NOTNULL ORDER BY 2"""
        self.assertEqual(self.rows(joined), self.rows(f"{NEAREST}, 5)"))

    def test_a_temporary_table_cannot_stand_in_for_the_catalogues(self):
        self.fill(1)
        hiding = "CREATE TEMP TABLE Files AS SELECT * FROM files WHERE false"
        self.assertIn("temp.files hides", self.error(hiding, f"{NEAREST})"))

    def test_a_view_in_place_of_a_table_cannot_recurse(self):
        self.fill(1)
        self.sql("DROP TABLE vector_stamps")
        self.sql(f"CREATE VIEW vector_stamps (image_id, stamp) AS {NEAREST})")
        self.assertIn("cannot use this function", self.error(f"{NEAREST})"))

    def test_an_update_that_collides_loses_no_vector(self):
        self.fill(2)
        self.assertIn(
            "already", self.error("UPDATE OR IGNORE descriptors SET image_id = 3 WHERE image_id = 2")
        )
        self.assertEqual(self.sql("SELECT count(vector) FROM photos"), [(3,)])
