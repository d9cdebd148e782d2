"""The protected suite for validator-refactor: one copy, and behaviour beside the originals'."""

import importlib
import os
import runpy
import subprocess
import sys
import traceback
import unittest
from pathlib import Path

from support import gates, isolate, structure

ORIGINAL = runpy.run_path(str(Path(__file__).with_suffix("") / "original.py"))
KINDS = ["user", "team", "project"]
# Each breaks one rule, the same for every kind.
BROKEN = [None, " ", "A", "A" * 99, "1st place", "Who?"]
SHARED_WORDING = [
    "must be text",
    "is required",
    "must be at least",
    "must start with a letter",
    "contains an invalid character",
]


def validator(kind):
    return getattr(importlib.import_module(f"challenge.{kind}s"), f"validate_{kind}_name")


def outcome(function, name):
    try:
        return function(name=name)
    except Exception as error:
        return type(error).__module__, type(error).__name__, str(error)


def outcomes(kind, names):
    return [outcome(validator(kind), name) for name in names]


def raised_at(kind, name):
    try:
        validator(kind)(name)
    except (TypeError, ValueError) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{os.path.relpath(frame.filename)}:{frame.lineno}"
    return f"nowhere for {kind}"


def functions_used(kind, names):
    """The package's functions that run, and those that look at a type, length or letter."""
    function, package = validator(kind), os.path.join(os.path.realpath("challenge"), "")
    running, checking = set(), set()

    def note(frame, event, called):
        running.add(frame.f_code)
        if event == "c_call" and called.__name__ in ("isinstance", "len", "isalpha"):
            checking.add(frame.f_code)

    def places(codes):
        own = [code for code in codes if os.path.realpath(code.co_filename).startswith(package)]
        return {f"{os.path.relpath(code.co_filename)}:{code.co_firstlineno}" for code in own}

    sys.setprofile(note)
    try:
        for name in names:
            outcome(function, name)
    finally:
        sys.setprofile(None)
    return places(running), places(checking)


def use_alone(kind):
    source = f"from challenge.{kind}s import validate_{kind}_name as check; print(check(' abc '))"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    return done.stdout, done.stderr


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class OneValidator(unittest.TestCase):
    def test_each_error_is_raised_in_one_place(self):
        for name in BROKEN:
            places = {isolate.run(raised_at, kind, name) for kind in KINDS}
            self.assertEqual(len(places), 1, f"{name!r} is refused at {sorted(places)}")

    def test_the_checks_are_in_shared_code(self):
        used = [isolate.run(functions_used, kind, [*BROKEN, "Good name"]) for kind in KINDS]
        shared = set.intersection(*(running for running, _ in used))
        self.assertTrue(shared, "the three validators share no code")
        for kind, (_, checking) in zip(KINDS, used):
            self.assertEqual(checking - shared, set(), f"these check a {kind} name on their own")

    def test_shared_wording_is_written_once(self):
        for wording in SHARED_WORDING:
            structure.forbids(wording, "challenge", at_most=1)


class Behaviour(unittest.TestCase):
    def check(self, names):
        for kind in KINDS:
            actual = isolate.run(outcomes, kind, names)
            self.assertEqual(len(actual), len(names))
            for name, new in zip(names, actual):
                old = outcome(ORIGINAL[f"validate_{kind}_name"], name)
                self.assertEqual(new, old, f"for the {kind} name {name!r}")

    def test_normalisation(self):
        self.check(["Ada", "  Mary   Ann ", "Big\tRED\nbox", "a\u00a0b\u2003c", "a - b", "R2 d2"])

    def test_other_alphabets(self):
        self.check(["Éva Ünal", "STRAßE", "Ωμέγα", "東京都", "ab٣", "ab²", "٣ab", "e\u0301va"])

    def test_not_text(self):
        self.check([None, 0, 7, b"Ada", ["Ada"], [], True])

    def test_blank(self):
        self.check(["", " ", "\t\r\n"])

    def test_lengths(self):
        self.check(["a" * length for length in range(1, 54)])

    def test_length_is_measured_after_normalising(self):
        names = [" a ", " ab ", "a" + " " * 60 + "b", " " + "a" * 30 + " "]
        self.check([*names, "İ" * 25, "İ" * 26])  # in lower case, İ is two characters

    def test_first_characters(self):
        self.check([f"{chr(code)}abc" for code in range(128)])

    def test_other_characters(self):
        self.check([f"ab{chr(code)}{end}" for code in range(128) for end in ("", "c")])

    def test_the_first_broken_rule_is_reported(self):
        self.check(["?", "1?", "?" * 60, "a" * 60 + "?", "1a?", "a?", "ab?!", "ab!?", "a.&_"])

    def test_each_module_works_alone(self):
        for kind in KINDS:
            output, errors = isolate.run(use_alone, kind)
            self.assertEqual(output, "abc\n", errors)

    def test_the_other_functions(self):
        from challenge.projects import project_path
        from challenge.teams import new_team
        from challenge.users import new_user

        user = new_user(" Ada  King", " Ada@Example.com ")
        self.assertEqual(user, {"name": "Ada King", "email": "ada@example.com"})
        team = new_team(" R&D ", ["O'Neil", "Bo", " Bo"])
        self.assertEqual(team, {"name": "R&D", "members": ["Bo", "O'Neil"]})
        self.assertEqual(new_team("Sales"), {"name": "Sales", "members": []})
        self.assertEqual(project_path("New Site"), "/projects/new-site")
