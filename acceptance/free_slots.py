"""The protected suite for free-slots: each of the hidden pytest cases is a test."""

import os

from support import junit

os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # the host's plug-ins have no say, and are slow
load_tests = junit.suite("pytest", hidden="acceptance/free_slots", modules=["agenda"])
