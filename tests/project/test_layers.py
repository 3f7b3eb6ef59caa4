"""The shape of the source tree that docs/architecture.md describes."""

import functools
import graphlib
import re
import subprocess
import unittest

from harness import BUILD, SANITIZED, SOURCE

ENGINE = SOURCE / "engine"
PUBLIC = ENGINE / "include"
# The page lists them from the top down, and each may use only itself and those below.
FOLDERS = re.findall(r"^\| `engine/(\w+)/` \|", (SOURCE / "docs/architecture.md").read_text(), re.MULTILINE)
PLAIN_FOLDERS = re.search(r"set\(plain_folders([^)]*)\)", (ENGINE / "CMakeLists.txt").read_text())[1].split()


def sources(*folders):
    return [path for folder in folders for path in (SOURCE / folder).rglob("*.[ch]")]


def folder_of(path):
    return path.relative_to(ENGINE).parts[0]


@functools.cache
def includes(path):
    """The project's headers as paths, and the system's as names."""
    found = set()
    for name in re.findall(r'^\s*#\s*include ["<](.*)[">]', path.read_text(), re.MULTILINE):
        places = [(base / name).resolve() for base in (path.parent, ENGINE, PUBLIC, SOURCE)]
        found.add(next((place for place in places if place.is_file()), name))
    return found


def reached(path):
    """All that a file includes, through any chain."""
    found, waiting = set(), [path]
    while waiting:
        new = includes(waiting.pop()) - found
        found |= new
        waiting += [header for header in new if not isinstance(header, str)]
    return found


def own(headers):
    return [header for header in headers if not isinstance(header, str)]


def private(headers):
    return [header for header in own(headers) if ENGINE in header.parents and PUBLIC not in header.parents]


class Layers(unittest.TestCase):
    def assert_no_higher(self, user, used):
        self.assertGreaterEqual(
            FOLDERS.index(folder_of(used)), FOLDERS.index(folder_of(user)), f"{user} uses {used}"
        )

    def test_the_page_lists_every_folder(self):
        self.assertCountEqual(
            [*FOLDERS, "include"], [path.name for path in ENGINE.iterdir() if path.is_dir()]
        )

    def test_includes_follow_the_order_of_the_folders(self):
        for path in sources(*(f"engine/{folder}" for folder in FOLDERS)):
            for header in own(reached(path)):
                self.assertTrue(ENGINE in header.parents or header.name == "embedded.h", f"{path}: {header}")
            for header in private(reached(path)):
                self.assert_no_higher(path, header)

    def test_calls_follow_it_too(self):
        """A call through a public header needs no include of the folder that it reaches."""
        objects = {}
        for path in sources("engine"):
            for target in ("core", "catalogue"):
                built = BUILD / f"engine/CMakeFiles/stipple_{target}.dir/{path.relative_to(ENGINE)}.o"
                if built.exists():
                    objects[str(built)] = path
        listing = subprocess.check_output(["nm", "--portability", "-A", "-g", *objects], text=True)
        symbols = re.findall(r"^(.*): (\w+) (\w)", listing, re.MULTILINE)
        makers = {name: objects[built] for built, name, kind in symbols if kind in "TDRB"}
        for built, name, kind in symbols:
            if kind == "U" and name in makers:
                with self.subTest(name):
                    self.assert_no_higher(objects[built], makers[name])

    def test_no_headers_include_each_other(self):
        graph = {path: own(includes(path)) for path in sources("engine", "cli", "importers")}
        graphlib.TopologicalSorter(graph).prepare()

    def test_algorithms_know_nothing_of_sqlite(self):
        for path in sources(
            "engine/kernels", "engine/include", *(f"engine/{name}" for name in PLAIN_FOLDERS)
        ):
            self.assertFalse({"sqlite3.h", "sqlite3ext.h"} & reached(path), path)

    def test_the_program_uses_only_the_public_api(self):
        for path in sources("cli", "importers", "examples", "engine/include"):
            self.assertEqual(private(reached(path)), [], path)
        for path in sources("importers"):
            self.assertFalse(
                [header for header in own(reached(path)) if SOURCE / "cli" in header.parents], path
            )

    def test_the_library_names_no_command_or_option(self):
        for path in sources("engine"):
            for text in re.findall(r'"(?:[^"\\\n]|\\.)*"', path.read_text()):
                self.assertNotRegex(text, r"`stipple |: stipple |[ `(]--[a-z]", path)

    def test_each_library_has_one_user(self):
        users = {r"libsvm/": "classify", r"jpeglib|png\.h|webp/|libheif/|libraw/|libexif/|lcms2": "codec"}
        for path in sources("engine"):
            for pattern, folder in users.items():
                if any(isinstance(name, str) and re.match(pattern, name) for name in reached(path)):
                    self.assertEqual(folder_of(path), folder, path)

    def test_each_public_header_stands_alone(self):
        for header in PUBLIC.glob("stipple/*.h"):
            name = f"stipple/{header.name}"
            command = ["cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", f"-I{PUBLIC}", "-xc", "-"]
            subprocess.run(command, input=f"#include <{name}>\nint x;", text=True, check=True)

    @unittest.skipIf(SANITIZED, "sanitizers export symbols of their own")
    def test_the_library_exports_just_its_api(self):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "libstipple.so"], text=True)
        headers = "".join(path.read_text() for path in PUBLIC.glob("stipple/*.h"))
        declared = re.findall(r"^STIPPLE_API [^;]*?\b(stipple_\w+)\(", headers, re.MULTILINE)
        self.assertEqual(sorted(re.findall(r" [A-Z] (\w+)", listing)), sorted(declared))
