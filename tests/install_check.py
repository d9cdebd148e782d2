"""Build and install the package in each way, and use it outside the checkout.

It needs the development tools and a package index, so it is not part of `python -m unittest`:
    python -m unittest tests.install_check
"""

import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

from tests.helpers import PROJECT, TaskSetCase


class Install(TaskSetCase):
    def run_here(self, *command):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [str(word) for word in command]
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")
        return done.stdout

    def setUp(self):
        super().setUp()
        self.folder = self.tmp / "empty"
        self.folder.mkdir()
        venv.create(self.tmp / "venv", symlinks=os.name == "posix")
        self.programs = self.tmp / "venv" / ("Scripts" if os.name == "nt" else "bin")

    def build(self, kind):
        self.run_here(sys.executable, "-m", "build", f"--{kind}", "-o", self.tmp / kind, PROJECT)
        (built,) = Path(self.tmp / kind).iterdir()
        return built

    def pip(self, *arguments):
        return self.run_here(sys.executable, "-m", "pip", "--python", self.tmp / "venv", *arguments)

    def assert_works_once_installed(self, source):
        self.pip("install", source)
        self.assertEqual(
            [each["name"] for each in json.loads(self.pip("list", "--format=json"))], ["factorykit"]
        )
        command, reference = self.programs / "factorykit", "candidates/demo/reference"
        self.run_here(command, "new", "demo", "--type", "bugfix")
        self.run_here(command, "validate")
        self.run_here(command, "grade", "demo", reference, "--out", "runs/class")
        self.assertIn("ACCEPT", self.run_here(command, "report", "runs"))
        self.run_here(command, "report", "runs", "--html", self.tmp / "report.html")
        self.run_here(command, "export", "demo", "--to", "docker", self.tmp / "exported")
        bare = self.run_here(sys.executable, "-S", "factory.py", "tasks/demo.json", reference)
        self.assertEqual(bare.splitlines()[0], "ACCEPT")

    def test_the_wheel_beside_factory_boy(self):
        wheel = self.build("wheel")
        with zipfile.ZipFile(wheel) as archive:
            tops = {name.split("/")[0].split("-")[0] for name in archive.namelist()}
        self.assertEqual(tops, {"factorykit"})
        self.assert_works_once_installed(wheel)
        self.pip("install", "factory_boy==3.3.3")
        both = "import factory, factorykit; factory.Factory; print(factorykit.reward("
        both += "'demo', 'candidates/demo/reference', sandbox='none'))"
        self.assertEqual(self.run_here(self.programs / "python", "-I", "-c", both), "1.0\n")

    def test_the_sdist(self):
        self.assert_works_once_installed(self.build("sdist"))

    def test_from_git(self):
        self.assert_works_once_installed(f"git+{PROJECT.as_uri()}")
