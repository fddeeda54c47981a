"""Say what a dataset holds and what is wrong with it. Exits with 1 if it cannot be trained on."""

import argparse
import json
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbrl.benchmarks.names import BUNDLED, TRANSFER
from mbrl.commands import add_env_arguments, keeping_stdout, run_command, setting
from mbrl.errors import MbrlError, choose

if TYPE_CHECKING:
    from mbrl.auditing.report import Audit
    from mbrl.data.options import Options


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m mbrl.audit", description=__doc__)
    parser.add_argument("path", nargs="+", help="files or folders, or a bundled dataset's name")
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else")
    parser.add_argument("--sheet", type=Path, help="where to save frames; by default in the cache")
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a data setting, as in training: data.keys.action=act, data.time_limit=200",
    )
    add_env_arguments(parser, required=False)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    # Imported here and below, so that nothing waits for what it does not use.
    from mbrl.auditing.report import audit

    make_env, options = None, _options(dict(arguments.set))
    if arguments.env:
        from mbrl.envs.names import env_factory

        make_env = env_factory(arguments.env, **dict(arguments.env_option))
    with keeping_stdout():
        given, name = arguments.path, arguments.path[0]
        if len(given) == 1 and name in BUNDLED | TRANSFER and not Path(name).exists():
            from mbrl.benchmarks.source import open_bundled

            given = open_bundled(options, name=name)
        outcome = audit(given, make_env, options)
    sheet = _save_sheet(outcome, arguments.sheet)
    if arguments.json:
        print(json.dumps(outcome.summary() | {"contact_sheet": sheet}, indent=2))
    else:
        print(f"{outcome}\nFrames: {sheet}" if sheet else outcome)
    return 0 if outcome.can_train else 1


def _options(settings: dict[str, Any]) -> Options:
    from mbrl.data.options import Options

    if not settings:
        return Options()
    from pydantic import TypeAdapter, ValidationError

    nested: dict[str, Any] = {}
    for key, value in settings.items():
        name, _, role = key.removeprefix("data.").partition(".")
        choose("data setting", name, dict.fromkeys(each.name for each in fields(Options)))
        nested[name] = {**nested.get(name, {}), role: value} if role else value
    try:
        return TypeAdapter(Options).validate_python(nested)
    except ValidationError as error:
        first = error.errors()[0]
        raise MbrlError(f"data.{first['loc'][0]}={first['input']}: {first['msg']}.") from None


def _save_sheet(outcome: Audit, path: Path | None) -> str | None:
    from mbrl.files import atomic_path
    from mbrl.resources import cache_folder

    if outcome.data is None or (sheet := outcome.sheet()) is None:
        return None
    path = path or cache_folder() / "audits" / f"{outcome.data.fingerprint[:12]}.png"
    if path.suffix.lower() != ".png":
        raise MbrlError(f"--sheet {path} must end in .png.")
    with atomic_path(path) as partial:
        sheet.save(partial)
    return str(path)


if __name__ == "__main__":
    run_command(main)
