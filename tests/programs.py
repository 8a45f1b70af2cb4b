"""Tests that need a program are skipped without it, except in CI, which installs them all."""

import os
import shutil

import pytest

CHROMIUM, REDIS = shutil.which("chromium"), shutil.which("redis-server")

needs_browser = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium")
needs_redis = pytest.mark.skipif(not REDIS and not os.environ.get("CI"), reason="needs redis-server")
