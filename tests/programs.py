"""System programs that tests run against."""

import os
import shutil

import pytest


def program(name, *folders):
    """A program's path, from PATH or `folders`. Without it a test skips, but in CI it fails."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)]))
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
