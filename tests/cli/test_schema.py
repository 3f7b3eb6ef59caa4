"""What programs that browse any database need of the schema. scripts/check-datasette runs a real one."""

import contextlib
import lzma
import sqlite3
import subprocess

import harness

REFERENCES = """SELECT t.name, r."from", r."table", r."to"
                FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS r WHERE t.type = 'table'"""


class Schema(harness.Case):
    def assert_browsable(self):
        references = self.sql(REFERENCES)
        self.assertIn(("files", "folder_id", "folders", "id"), references)
        for table, column, parent, key in references:
            columns = self.sql("SELECT name FROM pragma_table_info(?)", parent)
            self.assertIn((key,), columns, f"{table}.{column} must name a column of {parent}")
        # Datasette links a blob to its row, and the rows of a view have no address.
        views = {name for (name,) in self.sql("SELECT name FROM sqlite_schema WHERE type = 'view'")}
        with_blobs = {
            view
            for view in views
            if any(isinstance(value, bytes) for row in self.sql(f"SELECT * FROM {view}") for value in row)
        }
        self.assertEqual(with_blobs, {"photos", "descriptors"})
        self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(self.sql("PRAGMA foreign_key_check"), [])

    def unpack_released(self, path):
        path.write_bytes(lzma.decompress((harness.SOURCE / "tests/formats/7.db.xz").read_bytes()))

    def test_a_new_catalogue(self):
        self.photo("photos/mug/a.jpg")
        self.photo("photos/pen/copy.jpg", seed="photos/mug/a.jpg")
        self.index("photos", "--label-from", "folder")
        self.photo("plain.jpg")
        self.index("plain.jpg")
        for label in "mug", "blue":
            self.sql("INSERT INTO photo_labels (image_id, label) VALUES (1, ?)", label)
        self.assert_browsable()
        self.assertEqual(
            self.json("sql", "SELECT labels FROM photo_list ORDER BY path"),
            [{"labels": "blue, mug"}, {"labels": "blue, mug, pen"}, {"labels": None}],
        )

    def test_an_upgrade_reaches_an_open_connection_and_spares_a_users_table(self):
        self.unpack_released(self.db)
        notes = "CREATE TABLE notes (image_id REFERENCES images, note TEXT)"
        self.sql(notes)
        with contextlib.closing(sqlite3.connect(self.db)) as other:
            self.assertEqual({row[3] for row in other.execute(REFERENCES)}, {None})
            self.stipple("status")
            self.assertEqual(other.execute(REFERENCES).fetchall(), self.sql(REFERENCES))
        self.assertEqual(self.sql("SELECT sql FROM sqlite_schema WHERE name = 'notes'"), [(notes,)])
        self.sql("DROP TABLE notes")
        self.assert_browsable()

    def test_an_upgrade_of_a_catalogue_that_was_dumped(self):
        self.unpack_released(self.folder / "old.db")
        dump = subprocess.check_output(["sqlite3", self.folder / "old.db", ".dump"])
        subprocess.run(["sqlite3", self.db], input=dump, check=True)
        self.stipple("status")
        self.assert_browsable()
