"""The shape of the source tree that docs/architecture.md describes."""

import re
import subprocess
import unittest

from harness import BUILD, SANITIZED, SOURCE

LAYERS = [
    "base",
    "kernels",
    "image",
    "codec",
    "descriptors",
    "search",
    "classifier",
    "store",
    "catalogue",
    "sql",
]
PUBLIC = SOURCE / "engine/include"


def sources(*folders):
    return [path for folder in folders for path in (SOURCE / folder).rglob("*.[ch]")]


def includes(path):
    return re.findall(r'^#\s*include ["<](.*)[">]', path.read_text(), re.MULTILINE)


class Layers(unittest.TestCase):
    def test_includes_point_down(self):
        for height, layer in enumerate(LAYERS):
            for path in sources(f"engine/{layer}"):
                for name in includes(path):
                    self.assertNotIn(
                        name.split("/")[0], [*LAYERS[height + 1 :], "cli", "importers", ".."], path
                    )

    def test_the_program_uses_only_the_public_api(self):
        for path in sources("cli", "importers", "examples"):
            for name in includes(path):
                self.assertNotIn(name.split("/")[0], [*LAYERS, "engine", ".."], path)
        for path in sources("importers"):
            self.assertFalse([name for name in includes(path) if name.startswith("cli/")], path)

    def test_each_library_has_one_user(self):
        users = {r"libsvm/": "classifier", r"jpeglib|png\.h|webp/|libheif/|libraw/|libexif/|lcms2": "codec"}
        for path in sources("engine"):
            for pattern, layer in users.items():
                if any(re.match(pattern, name) for name in includes(path)):
                    self.assertEqual(path.relative_to(SOURCE).parts[1], layer, path)

    def test_only_the_store_holds_sql(self):
        for path in sources("engine"):
            if path.relative_to(SOURCE).parts[1] not in ("store", "sql"):
                self.assertNotIn("store/statement.h", includes(path), path)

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
