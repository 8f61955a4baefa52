"""Settings for tests that run Django in pytest's own process: never the person's data folder or database."""

import atexit
import os
import shutil
import tempfile

os.environ["CONDUCTOR_HOME"] = tempfile.mkdtemp(prefix="conductor-tests-")
atexit.register(shutil.rmtree, os.environ["CONDUCTOR_HOME"], ignore_errors=True)
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)

from conductor.settings import *  # noqa: E402, F403

# A file, since threads cannot share a database in memory.
DATABASES["default"]["TEST"] = {"NAME": DATA_FOLDER / "test.sqlite3"}  # noqa: F405
