"""A pytest plugin that takes away the `resource` module, as on Windows."""

import sys

import psutil

del psutil.Process.rlimit  # its build for Linux has imported `resource`; that for Windows does not
sys.modules["resource"] = None
