"""Where downloads and installed programs are kept, for all of a user's studies."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    chosen = os.environ.get("WORKBENCH_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("workbench")
