"""The names of the datasets that mbrl can make or fetch."""

from typing import Literal, get_args

Quality = Literal["random", "medium_replay", "medium", "medium_expert", "expert"]

BUNDLED: dict[str, tuple[str, str, Quality]] = {
    f"{domain}_{quality}": (domain, task, quality)
    for domain, task in (("walker", "walk"), ("cheetah", "run"))
    for quality in get_args(Quality)
}
TRANSFER: dict[str, tuple[str, str, Quality]] = {
    f"{domain}_{task}_medium_replay": (domain, task, "medium_replay")
    for domain, without in (("walker", "nofoot"), ("cheetah", "nopaw"))
    for task in ("downhill", "uphill", without)
}
