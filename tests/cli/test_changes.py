"""`classify --changes`, and the recipes for it in docs/raspberry-pi.md."""

import datetime
import functools
import json
import os
import re
import shutil
import socket
import subprocess
import unittest
from time import sleep

import covers
import harness
import scenes
from PIL import Image

POSES = [covers.pose(120 + 200 * place, 240, 0.65, 10 * place) for place in range(3)]
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


@functools.cache
def frame(letters):
    """A cover for each letter, from left to right."""
    return scenes.shoot(covers.arrange(covers.room(1), zip(letters.strip("."), POSES)))


def stream(plan):
    return b"".join(map(frame, plan.split()))


class Taught(harness.Case):
    def setUp(self):
        super().setUp()
        for label in "ab":
            self.stipple("learn", label, self.save(f"{label}.png", covers.cover(label)))


class Changes(Taught):
    def changes(self, frames, *words):
        lines = self.json("classify", "--changes", *words, "-", stdin=frames)
        return [
            (line["frame"], *("".join(sorted(line[key])) for key in ("appeared", "left", "in_view")))
            for line in lines
        ]

    def test_flicker_gives_no_line(self):
        plan = ". b . b b . . . " + "a a a a a . a . . . . a b a " + ". . . . . . a"
        self.assertEqual(self.changes(stream(plan)), [(12, "a", "", "a"), (26, "", "a", "")])

    def test_several_things_come_and_go_each_by_itself(self):
        self.assertEqual(
            self.changes(stream("a a ab ab aba aba ba ba b b a a"), "--smooth", 2),
            [(1, "a", "", "a"), (3, "b", "", "ab"), (5, "a", "", "aab"), (7, "", "a", "ab")]
            + [(9, "", "a", "b"), (11, "a", "b", "a")],
        )

    def test_a_plain_thing_before_a_background(self):
        table = Image.new("RGB", scenes.SIZE, (150, 140, 120))
        ball = Image.new("RGB", (64, 64), (200, 30, 30))
        empty, there = scenes.shoot(table), scenes.shoot(scenes.place(table, ball, (200, 150, 180)))
        self.stipple("learn", "--background", "-", stdin=empty)
        self.stipple("learn", "c", "-", stdin=there)
        self.assertEqual(self.json("classify", "-", stdin=there)[0]["objects"], [])
        self.assertEqual(self.changes(empty + there * 6 + empty * 6), [(5, "c", "", "c"), (11, "", "c", "")])

    def test_at_the_end_nothing_leaves_and_a_short_stream_is_answered(self):
        self.assertEqual(self.changes(stream("a a a a a a b")), [(4, "a", "", "a")])
        self.assertEqual(self.changes(stream("a ab")), [(1, "a", "", "a")])

    def test_each_line_comes_at_once_with_its_time_and_new_labels_disturb_nothing(self):
        environment = harness.ENVIRONMENT | {"TZ": "XYZ+3:30"}
        with self.start("classify", "--changes", "--smooth=1", "-", bufsize=0, env=environment) as watcher:

            def ask(plan):
                watcher.stdin.write(stream(plan))
                time, change = watcher.stdout.readline().decode().rstrip().split(" ", 1)
                age = datetime.datetime.now(datetime.timezone.utc) - datetime.datetime.fromisoformat(time)
                self.assertTrue(time.endswith("-03:30") and abs(age.total_seconds()) < 600, time)
                return change

            self.assertEqual(ask("a"), "appeared a")
            self.stipple("learn", "c", self.save("c.png", covers.cover("c")))
            sleep(0.3)
            self.assertEqual(ask("a ac"), "appeared c")
            self.assertEqual(ask("c"), "left a")

    def test_it_is_only_for_a_stream(self):
        self.assertIn("stream", self.fails("classify", "--changes", "a.png", status=2))


class Recipes(Taught):
    LABEL = "-n $(touch ran) `touch ran`; \"x\" 'y' \\t * #/+"

    def setUp(self):
        super().setUp()
        self.sql("UPDATE photo_labels SET label = ? WHERE label = 'b'", self.LABEL)
        (self.folder / "frames").write_bytes(stream("a " * 5 + "ab " * 5 + "b " * 5))

    def follow(self, mark, **variables):
        """Runs the one recipe that holds `mark`, with a file for a camera."""
        page = (harness.SOURCE / "docs/raspberry-pi.md").read_text()
        (recipe,) = [block for block in re.findall(r"(?:^    .*\n)+", page, re.MULTILINE) if mark in block]
        script = f'cam() {{ cat frames; }}\nstipple() {{ "$PROGRAM" "$@"; }}\n{recipe}'
        environment = harness.ENVIRONMENT | {"PROGRAM": harness.PROGRAM} | variables
        subprocess.run(["sh", "-ec", script], cwd=self.folder, env=environment, check=True, timeout=300)
        self.assertFalse((self.folder / "ran").exists())

    def test_to_a_script(self):
        script = self.folder / "on-change"
        script.write_text('#!/bin/sh\ncat >/dev/null\nprintf "%s|%s|%s\\n" $# "$1" "$2" >>log\n')
        script.chmod(0o755)
        self.follow("./on-change")
        calls = (self.folder / "log").read_text().splitlines()
        self.assertEqual(calls, ["3|appeared|a", f"3|appeared|{self.LABEL}", "3|left|a"])

    def start_broker(self):
        """Gives the address of a broker of the test's own, on loopback."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        (self.folder / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
        broker = subprocess.Popen([MOSQUITTO, "-c", self.folder / "broker.conf"], stderr=subprocess.PIPE)
        self.addCleanup(broker.communicate)
        self.addCleanup(broker.terminate)
        self.assertTrue(any(b" running" in line for line in broker.stderr))
        return f"mqtt://127.0.0.1:{port}"

    @unittest.skipUnless(MOSQUITTO, "mosquitto is not installed")
    def test_to_mqtt(self):
        broker = self.start_broker()

        def listen(*words):
            command = ["mosquitto_sub", "-L", f"{broker}/stipple/view", "-q", "1", "-W", "60", *words]
            return [json.loads(line)["in_view"] for line in subprocess.check_output(command).splitlines()]

        # The broker keeps what is sent to a lasting session, so no message depends on who starts first.
        listen("-c", "-i", "test", "-E")
        self.follow("mosquitto_pub", broker=broker)
        self.assertEqual(listen("-c", "-i", "test", "-C", "3"), [["a"], ["a", self.LABEL], [self.LABEL]])
        self.assertEqual(listen("-C", "1"), [[self.LABEL]])
