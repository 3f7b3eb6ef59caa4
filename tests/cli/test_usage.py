"""What every command has in common."""

import os
import re

from harness import ENVIRONMENT, Case


class Usage(Case):
    def commands(self):
        return re.findall(r"^  ([a-z]+)  ", self.stipple("--help").stdout.decode(), re.MULTILINE)

    def test_every_command_has_help_with_an_example(self):
        self.assertIn("index", self.commands())
        for command in self.commands():
            text = self.stipple("--help", command).stdout.decode()
            self.assertRegex(text, rf"(?s)Example:.*stipple {command}")
            self.assertEqual(self.stipple(command, "--json", "-h").stdout.decode(), text)

    def test_wrong_usage_exits_with_2(self):
        self.assertIn("Usage", self.fails(status=2))
        self.assertIn("'indx'", self.fails("indx", status=2))
        self.assertIn("'indx'", self.fails("help", "indx", status=2))
        self.assertIn("before its options", self.fails("-k", 3, "similar", status=2))
        self.assertIn("--frob", self.fails("status", "--frob", status=2))
        self.assertIn("--db needs", self.fails("status", "--db", status=2))
        self.assertIn("'many'", self.fails("status", "--threads", "many", status=2))

    def test_the_catalogue_is_db_then_the_environment_then_the_default(self):
        self.photo("one.jpg")
        environment = ENVIRONMENT | {"STIPPLE_DB": "named.db"}
        self.stipple("--db", "file:given.db", "index", "one.jpg", env=environment)
        self.stipple("index", "one.jpg", env=environment)
        self.stipple("index", "one.jpg")
        self.assertEqual(
            sorted(os.listdir(self.folder)), ["file:given.db", "named.db", "one.jpg", "stipple.db"]
        )

    def test_reading_never_creates_a_catalogue(self):
        self.stipple("describe", self.photo("one.jpg"))
        for words in (["status"], ["check"], ["label", "list"], ["backup", "copy.db"], ["prune"]):
            self.assertIn("no such catalogue", self.fails(*words))
        self.assertEqual(os.listdir(self.folder), ["one.jpg"])

    def test_foreign_and_newer_files_are_refused_untouched(self):
        photo = self.photo("one.jpg")
        self.index(photo)
        self.sql("PRAGMA user_version = 999")
        self.sql("CREATE TABLE recipes (name)", db=self.folder / "foreign.db")
        for path, words in (
            (self.db, "newer"),
            (self.folder / "foreign.db", "not a stipple"),
            (photo, "not a stipple"),
        ):
            before = path.read_bytes()
            self.assertIn(words, self.fails("index", photo, "--db", path))
            self.assertEqual(path.read_bytes(), before)

    def test_a_bad_image_among_several_gets_its_own_line(self):
        self.photo("one.jpg")
        (self.folder / "text.jpg").write_text("no picture")
        lines = self.json("describe", "gone.jpg", "one.jpg", "text.jpg", "one.jpg", status=1)
        self.assertEqual([line["path"] for line in lines], ["gone.jpg", "one.jpg", "text.jpg", "one.jpg"])
        self.assertEqual(["error" in line for line in lines], [True, False, True, False])

    def test_control_characters_never_reach_the_terminal(self):
        self.assertNotIn("\x1b", self.fails("describe", "\x1b[2Jgone.jpg"))

    def test_output_that_cannot_be_written_is_a_failure(self):
        photo = self.photo("one.jpg")
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
            self.assertIn("closed the pipe", self.fails("describe", photo, stdout=closed))
            self.assertIn("No space", self.fails("describe", photo, stdout=full))
