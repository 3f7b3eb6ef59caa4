"""The installed program, library, man page and completion, used from outside the source tree."""

import os
import subprocess
import unittest

import pictures
from harness import BUILD, EMULATED, SANITIZED, SOURCE, Case


@unittest.skipIf(SANITIZED, "a sanitized library needs a sanitized caller")
@unittest.skipIf(EMULATED, "the PC's compiler and shell cannot use ARM code")
class Installed(Case):
    def setUp(self):
        super().setUp()
        self.prefix = self.folder / "prefix"
        self.shell(f"cmake --install '{BUILD}' --prefix '{self.prefix}'")

    def shell(self, command):
        library = next(self.prefix.rglob("libstipple.so"), self.prefix).parent
        environment = os.environ | {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": f"{library}/pkgconfig",
            "LD_LIBRARY_PATH": str(library),
            "CMAKE_PREFIX_PATH": str(self.prefix),
        }
        done = subprocess.run(
            ["bash", "-ec", command], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_the_example_builds_with_pkg_config_and_with_cmake(self):
        self.things("things", ["cog", "medal"], 6)
        self.save("query.jpg", pictures.thing("cog", 50))
        self.shell(f"cc '{SOURCE}/examples/lookup.c' $(pkg-config --cflags --libs stipple) -o lookup")
        self.shell(f"cmake -S '{SOURCE}/examples' -B built && cmake --build built")
        for program in ("./lookup", "built/lookup"):
            label, *matches = self.shell(f"{program} things.db things query.jpg").splitlines()
            self.assertEqual(label, "cog")
            self.assertEqual(["/things/cog/" in match for match in matches], [True] * 3)

    def test_the_man_page_has_every_command(self):
        page = (self.prefix / "share/man/man1/stipple.1").read_text()
        for command in (SOURCE / "cli/commands").glob("*.c"):
            self.assertIn(f"\n.SS stipple {command.stem} ", page)

    def test_completion(self):
        def complete(*words):
            return self.shell(
                "source prefix/share/bash-completion/completions/stipple; set +e;"
                f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1};"
                f"_stipple stipple {words[-1]} {words[-2]}; echo ${{COMPREPLY[@]}}"
            ).split()

        self.assertEqual(complete("stipple", "--db", "x.db", "sim"), ["similar"])
        self.assertEqual(complete("stipple", "index", "--label-"), ["--label-from", "--label-pattern"])
        self.assertEqual(complete("stipple", "index", "pho"), [])
