"""dm_control tasks with a changed body or slope: CoWorld's six, and V-D4RL's multitask levels."""

from typing import NamedTuple
from xml.etree import ElementTree

Edits = dict[str, dict[str, str | None]]


class Variant(NamedTuple):
    """A stock task, and attributes to set (or, for None, remove) by each element's XPath."""

    task: str
    edits: Edits

    def applied_to(self, xml: bytes) -> str:
        root = ElementTree.fromstring(xml)
        for path, attributes in self.edits.items():
            (element,) = root.findall(path)
            merged = element.attrib | attributes
            element.attrib = {key: value for key, value in merged.items() if value is not None}
        return ElementTree.tostring(root, "unicode")


def _geom(name: str, **attributes: str | None) -> Edits:
    return {f".//geom[@name='{name}']": attributes}


def _coworld(task: str, floor: Edits, tilt: int, foot: str, without: str) -> dict[str, Variant]:
    """The floor stays flat: a slope of 15 degrees is gravity and the camera, turned together."""
    variants = {without: Variant(task, floor | _geom(foot, size="0.001 0.001"))}
    for name, sign in (("downhill", 1), ("uphill", -1)):
        slope: Edits = {
            "option": {"gravity": f"{sign * 2.54} 0 -9.47"},
            ".//camera[@name='side']": {"quat": None, "euler": f"{tilt} 0 {sign * 15}"},
        }
        variants[name] = Variant(task, floor | slope)
    return variants


VARIANTS = {
    "walker": _coworld("walk", _geom("floor", size="1000 .8 .2"), 60, "right_foot", "nofoot"),
    "cheetah": _coworld("run", _geom("ground", size="1000 .8 .5"), 90, "ffoot", "nopaw"),
}
for _level in range(1, 11):
    _foot, _torso = (7 + _level) / 100, (4 + _level) / 10
    VARIANTS["walker"][f"walk_len_{_level}"] = Variant(
        "walk", _geom("left_foot", size=f"0.05 {_foot}")
    )
    VARIANTS["cheetah"][f"run_torso_length_{_level}"] = Variant(
        "run", _geom("torso", fromto=f"-{_torso} 0 0 {_torso} 0 0")
    )
