"""V-D4RL (Lu et al., 2023), from its authors' repository on Hugging Face."""

import json
from pathlib import Path

from filelock import FileLock

from mbrl.data.files.sources import EXTENSIONS, natural_order
from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.resources import cache_folder

REPOSITORY = "conglu/vd4rl"


def fetch_vd4rl(folder: str) -> list[Path]:
    """Every file of a folder such as `main/walker_walk/random/64px`, downloaded if need be.

    A listing is saved once all have arrived. Only then does a later call skip the network.
    """
    root = cache_folder() / "vd4rl"
    listing = root / "listings" / f"{folder.replace('/', '--')}.json"
    sizes = json.loads(listing.read_bytes()) if listing.exists() else {}
    if not sizes or _missing(root, sizes):
        with FileLock(listing.with_suffix(".lock")):
            sizes = _download(root, f"vd4rl/{folder}")
            with atomic_path(listing) as partial:
                partial.write_text(json.dumps(sizes))
    return [root / name for name in sorted(sizes, key=natural_order)]


def _download(root: Path, folder: str) -> dict[str, int]:
    from huggingface_hub import HfApi, RepoFile  # Here, because it takes a while to import.

    hub = HfApi()
    try:
        entries = hub.list_repo_tree(REPOSITORY, folder, recursive=True, repo_type="dataset")
        files = (entry for entry in entries if isinstance(entry, RepoFile))
        sizes = {file.path: file.size for file in files if file.path.endswith(EXTENSIONS)}
        for name in (missing := _missing(root, sizes)):
            (root / name).unlink(missing_ok=True)  # The library trusts a file that it once fetched.
        if missing:
            hub.snapshot_download(
                REPOSITORY, repo_type="dataset", local_dir=root, allow_patterns=missing
            )
    except Exception as error:  # Its HTTP client, and so its errors, differ between versions.
        raise MbrlError(
            f"Cannot download {folder} from the Hugging Face dataset {REPOSITORY} "
            f"({type(error).__name__}: {error}). The same command resumes. If you have a copy, "
            "give it as data.path."
        ) from error
    # Offline, snapshot_download returns whatever it has, so its return proves nothing.
    if (missing := _missing(root, sizes)) or not sizes:
        raise MbrlError(
            f"{len(sizes) - len(missing)} of {len(sizes)} files of {folder} have arrived from "
            f"{REPOSITORY}. The same command resumes."
        )
    return sizes


def _missing(root: Path, sizes: dict[str, int]) -> list[str]:
    found = {name: (root / name).stat().st_size for name in sizes if (root / name).is_file()}
    return [name for name, size in sizes.items() if found.get(name) != size]
