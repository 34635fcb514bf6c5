"""Awkward names in the terminal, in JSON and on the page."""

import html
import json
import os
import re
import shutil
import unittest

from profiling import HERE, ProfileTest
from support import BUILD, FERRY

FUNCTION = "void space::operator<< <float, 64>(space::Grid<float, 64>&, float const&)"
FILE = 'odd "folder"/<b>\\x1b[31m\\xff é&amp.cpp'
VARIABLE = r"""text[0:300 + sizeof "</script><img src=x>&lt'\\"]"""
PROGRAM = os.fsdecode(b"./a <i> \xfe")
SHOWN_PROGRAM = "./a <i> \\xfe"


class Files(ProfileTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.build("names.cpp", "-w", compiler=BUILD / "bin/ferry-c++", name=PROGRAM)

    def test_the_terminal_and_json(self):
        trace = os.fsdecode(b"trace \xff.json")
        profile = self.profile("--waste", "--all", "--trace", trace, PROGRAM, LC_ALL="C")
        self.assertNotIn("\x1b", profile["report"])
        for text in (FUNCTION, FILE, VARIABLE, SHOWN_PROGRAM):
            self.assertIn(text, profile["report"])
        self.assertIn((VARIABLE, FILE), [(row["name"], row["file"]) for row in profile["rows"]])
        self.assertTrue(self.traced(trace)[0]["name"].startswith(FUNCTION))
        upload = self.traced(trace, "to device")[-1]
        self.assertEqual(upload["name"], f"{VARIABLE} to device")
        self.assertEqual(upload["args"]["place"], f"{FILE}:30")

    def test_long_names_are_cut_to_fit(self):
        report = self.call(FERRY, "profile", PROGRAM).stderr
        self.assertIn(FUNCTION[:40], report)
        self.assertLessEqual(max(map(len, report.splitlines())), 120)

    @unittest.skipUnless(shutil.which("chromium"), "chromium is not installed")
    def test_the_page(self):
        self.profile("--waste", "--html", "page.html", PROGRAM)
        page = self.folder / "page.html"
        with page.open("a") as stream:
            stream.write(f"<script type=module>{(HERE / 'drive_page.js').read_text()}</script>")
        flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
            --disable-background-networking --disable-component-update --window-size=1200,900"""
        flags += " --no-sandbox" * (os.geteuid() == 0)
        browser = ("chromium", *flags.split(), f"--user-data-dir={self.folder}/browser")
        document = self.call(*browser, "--dump-dom", page.as_uri()).stdout
        seen = json.loads(html.unescape(re.search("<title>(.*)</title>", document)[1]))

        self.assertEqual(seen["heading"], f"Profile of {SHOWN_PROGRAM}")
        self.assertLessEqual({FUNCTION, VARIABLE, f"{FILE}:30"}, set(seen["cells"]))
        self.assertFalse({"img", "b", "i"} & set(seen["tags"]))
        self.assertEqual(seen["requests"], 0)
        self.assertTrue(any(FUNCTION in tip for tip in seen["tips"]), seen["tips"])

        whole, zoomed, moved, wheeled, restored = seen["ranges"]
        self.assertEqual(len({whole[0], zoomed[0], wheeled[0]}), 3)
        self.assertEqual((moved[0], restored[0]), (zoomed[0], whole[0]))
        self.assertTrue(zoomed[1] and moved[1] and wheeled[1] and restored[1])
