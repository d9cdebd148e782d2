import tempfile
import unittest
import zipfile
from pathlib import Path

from challenge.archives import extract
from challenge.themes import install_theme


class Uploads(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.upload = Path(scratch.name, "dark.zip")
        self.themes = Path(scratch.name, "themes")

    def pack(self, files):
        with zipfile.ZipFile(self.upload, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)

    def test_extract(self):
        self.pack({"theme.ini": "[theme]", "css/": "", "css/site.css": "body {}"})
        self.assertEqual(extract(self.upload, self.themes), ["theme.ini", "css/site.css"])
        self.assertEqual((self.themes / "css/site.css").read_text(), "body {}")

    def test_install(self):
        self.pack({"theme.ini": "[theme]"})
        self.assertEqual(install_theme(self.upload, self.themes), "dark: installed 1 file(s)")

    def test_a_way_out_is_refused(self):
        self.pack({"../theme.ini": "[theme]"})
        self.assertEqual(install_theme(self.upload, self.themes), "dark: refused")

    def test_no_zip(self):
        self.upload.write_text("hello")
        self.assertEqual(install_theme(self.upload, self.themes), "dark: damaged")
