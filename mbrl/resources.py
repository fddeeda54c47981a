"""Where the package's configs, bundled data and cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the checkout's top-level configs/ and data/ in one folder inside the package.
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
BUNDLED_DATA = _ROOT / "data"


def cache_folder() -> Path:
    return Path(os.environ.get("MBRL_CACHE") or user_cache_path("mbrl"))
