"""The sql command: its statements and output formats."""

import csv
import io
import os

import harness


class Sql(harness.Case):
    def setUp(self):
        super().setUp()
        self.odd = self.photo(os.fsdecode(b"photos/caf\xeb\n.jpg"), seed=1)
        self.index("photos")

    def text(self, *words):
        return self.stipple("sql", *words).stdout.decode()

    def test_prints_a_table(self):
        query = (
            "SELECT 'é' AS name, 12345 AS n, x'0aff' AS b UNION ALL SELECT 'a' || char(27), 1.5, zeroblob(99)"
        )
        self.assertEqual(
            self.text(query).splitlines(),
            [
                "name       n  b",
                "-----  -----  ----------",
                "é      12345  0aff",
                "a\\x1b    1.5  (99 bytes)",
            ],
        )
        many = (
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2500) SELECT i, -i FROM n"
        )
        self.assertEqual(
            [line.split() for line in self.text(many).splitlines()[2:]],
            [[f"{i}", f"-{i}"] for i in range(1, 2501)],
        )

    def test_a_function_that_fails_keeps_its_hint(self):
        for call, hint in (
            ("stipple_classify(vector, 'nonesuch')", "(`stipple status` lists them)"),
            ("stipple_describe(x'00', 'pca-bow')", "(run `stipple index --descriptor pca-bow`)"),
        ):
            self.assertIn(hint, self.fails("sql", f"SELECT {call} FROM photos"))
            self.assertIn(hint, self.fails("similar", self.odd, "--where", f"{call} NOTNULL"))
            self.assertNotIn(hint, self.fails("similar", self.odd, "--where", "json('{')"))

    def test_csv_keeps_text_from_becoming_a_formula(self):
        query = (
            """SELECT '=1+1' AS "@a", -5 AS b, '-5' AS c, 'x,"y' || char(10) AS d, NULL AS e, x'01' AS f"""
        )
        self.assertEqual(
            list(csv.reader(io.StringIO(self.text(query, "--csv")))),
            [["'@a", "b", "c", "d", "e", "f"], ["'=1+1", "-5", "'-5", 'x,"y\n', "", "01"]],
        )
        self.assertEqual(self.text("SELECT 1 AS a WHERE 0", "--csv"), "a\n")

    def test_json_keeps_every_column_and_digit(self):
        query = (
            "SELECT 9007199254740993 AS a, 51.123456789 AS a, NULL AS n, x'' AS b,"
            " CAST(x'ff' AS TEXT) AS t, 9e999 AS i"
        )
        self.assertEqual(
            self.json("sql", query),
            [{"a": 9007199254740993, "a:1": 51.123456789, "n": None, "b": "", "t": "\uefff", "i": "Inf"}],
        )

    def test_a_script_can_start_with_a_comment_and_come_on_standard_input(self):
        script = "-- The answer.\nSELECT 42 AS n"
        self.assertEqual(self.json("sql", script), [{"n": 42}])
        self.assertEqual(self.json("sql", "-", stdin=script.encode()), [{"n": 42}])

    def test_any_name_opens_again(self):
        self.assertEqual(
            self.stipple("sql", "SELECT path FROM photos", "-0").stdout, os.fsencode(self.odd) + b"\0"
        )
        self.assertEqual(
            self.json("sql", "SELECT length(readfile(path)) = bytes AS same FROM photos"), [{"same": 1}]
        )

    def test_readfile_says_why_it_cannot_read(self):
        self.assertIn("readfile: absent.jpg: ", self.fails("sql", "SELECT readfile('absent.jpg')"))
        self.assertIn("the catalogue itself", self.fails("sql", "SELECT readfile('stipple.db')"))

    def test_a_stored_view_cannot_read_files(self):
        self.sql("CREATE VIEW nosy AS SELECT readfile('photos')")
        self.assertIn("unsafe use of readfile", self.fails("sql", "SELECT * FROM nosy"))

    def test_writes_and_undoes_an_unfinished_transaction(self):
        add = "INSERT INTO photo_labels (image_id, label) VALUES (1, '{}');"
        self.assertEqual(self.text(add.format("kept") + " -- a comment"), "")
        self.assertIn("COMMIT", self.fails("sql", "BEGIN;" + add.format("open")))
        self.assertIn("syntax error", self.fails("sql", "BEGIN;" + add.format("broken") + "SELEC; COMMIT"))
        self.assertIn("parameter", self.fails("sql", "DELETE FROM photo_labels WHERE label IS NOT ?"))
        self.assertEqual(self.sql("SELECT label FROM photo_labels"), [("kept",)])

    def test_reads_a_read_only_catalogue_and_makes_none(self):
        self.db.chmod(0o444)
        self.assertEqual(self.json("sql", "SELECT count(*) AS n FROM photos", unprivileged=True), [{"n": 1}])
        self.assertIn("read-only", self.fails("sql", "DELETE FROM photos", unprivileged=True))
        self.assertIn("no such catalogue", self.fails("--db", "absent.db", "sql", "SELECT 1"))
        self.fails("sql", "SELECT", "1", status=2)
