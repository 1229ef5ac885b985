"""The command line's grammar. The flags for options are made from their one declaration."""

import os
import sys
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from upright.cli.request import Batch, Prune, Request, Review, Serve, Split, Undo
from upright.errors import BadOption
from upright.library.companions import extension
from upright.library.search import STDIN
from upright.options import FixOptions, Options, SplitOptions
from upright.photo.format import FORMATS, Format
from upright.photo.source import DEFAULT_LIMITS, Limits

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "no", "off", "0"), False)
_SWITCHES = [name for name, field in FixOptions.model_fields.items() if field.annotation is bool]
_EXIT_CODES = "Exit code: 0 done, 1 a file failed or none was found, 2 could not run, 130 stopped."


def parse(argv: Sequence[str]) -> Request:
    top, commands = _parsers()
    if not argv or argv[0] not in commands:
        top.parse_args(argv or ["--help"])
    command, *words = argv
    parser = commands[command]
    end = words.index("--") if "--" in words else len(words)
    given = vars(parser.parse_intermixed_args(_with_plain_switches(words[:end])))
    if command == "serve":
        return Serve(**given)
    given["paths"] += words[end + 1 :]
    if not given["paths"] or not all(given["paths"]):
        parser.error("name a photo or a folder")
    if command == "review":
        return Review(**_with_options(parser, given, FixOptions))
    if command == "undo":
        return Undo(**given)
    if command == "prune":
        return Prune(**given)
    if command == "split":
        if given["output"] is None or STDIN in (*given["paths"], str(given["output"])):
            parser.error(
                "name files or folders of scans, and a folder for the prints with --output"
            )
        return Split(**_with_options(parser, given, SplitOptions))
    if STDIN in given["paths"] and (len(given["paths"]) > 1 or sys.stdin.isatty()):
        parser.error("- reads one file from a pipe, and goes with no other path")
    if command == "analyze":
        return Batch(**_with_options(parser, given, Options))
    _check_destination(parser, given)
    return Batch(**_with_options(parser, given | _output(parser, given), FixOptions))


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("upright", version("upright"))
        parser.exit()


def _check_destination(parser: ArgumentParser, given: dict[str, Any]) -> None:
    if not any(given[name] for name in ("output", "in_place", "sidecar", "dry_run")):
        parser.error("choose one of --output DIR, --in-place, --sidecar and --dry-run")
    beside_the_photo = given["in_place"] or given["sidecar"]
    if given["paths"] == [STDIN] and (beside_the_photo or given["watch"]):
        parser.error("standard input goes with --output - or --output FILE, and cannot be watched")
    if given["watch"] and beside_the_photo and "rotate_clockwise" in given:
        parser.error("--watch would repeat --rotate-clockwise after each edit; use --output DIR")
    if given["sidecar"]:
        if given.get("mode") == "pixels":
            parser.error("--sidecar leaves the photo alone, so it cannot go with --mode pixels")
        given["sidecars_for_faces"] = given.get("faces", False)
        given.setdefault("faces", True)


def _output(parser: ArgumentParser, given: dict[str, Any]) -> dict[str, Any]:
    """`--output` is a folder, unless one file is corrected and it is `-` or named like a photo."""
    if (text := given["output"]) is None:
        return {}
    (source, *others), path = given["paths"], _path(text)
    is_one = not (others or given["watch"] or os.path.isdir(source))  # noqa: PTH112
    if text == "-":
        if not is_one or sys.stdout.isatty():
            parser.error("--output - writes one file into a pipe")
        return {"output": None, "to_stdout": True}
    is_folder = text.endswith(("/", os.sep)) or os.path.isdir(path)  # noqa: PTH112
    if is_one and not is_folder and (source == STDIN or _format_named(text) or path.is_file()):
        if len({_format_named(source), _format_named(text)} - {None}) > 1:
            parser.error(f"the format stays as it is, so end --output in {extension(source)}")
        return {"output": path.parent, "output_file": path}
    if source == STDIN:
        parser.error("standard input has no name, so name a file with --output")
    return {"output": path}


def _format_named(path: str) -> Format | None:
    return next((each for each in FORMATS if extension(path) in each.suffixes), None)


def _with_options(
    parser: ArgumentParser, given: dict[str, Any], kind: type[Options]
) -> dict[str, Any]:
    """`given`, with its options and its limits each gathered into one value."""
    chosen = {name: given.pop(name) for name in kind.model_fields if name in given}
    limits = Limits(**{name: given.pop(name) for name in vars(DEFAULT_LIMITS)})
    try:
        return given | {"options": kind.parse(chosen), "limits": limits}
    except BadOption as error:
        causes = (cause.partition(":") for cause in str(error).split("; "))
        parser.error("; ".join(f"{flag(name)}:{why}" for name, _, why in causes))


def _parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    top = ArgumentParser(
        prog="upright", description="Finds the faces in photos, and puts photos the right way up."
    )
    top.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, usage: str | None = None) -> ArgumentParser:
        parser = subparsers.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False
        )
        if usage:
            parser.usage, parser.epilog = f"%(prog)s PATH... {usage}", _EXIT_CODES
            parser.add_argument("paths", nargs="*", metavar="PATH", help="a photo or a folder tree")
        return parser

    analyze = command("analyze", "tell which way is up, and find the faces", "[options]")
    _add_run_flags(analyze)
    _add_options(analyze, Options)

    fix = command(
        "fix",
        "put photos the right way up, without loss",
        "(--output DIR | --in-place | --sidecar | --dry-run) [options]",
    )
    where = fix.add_argument_group("where the corrections go").add_mutually_exclusive_group()
    where.add_argument(
        "-o",
        "--output",
        type=_not_empty,
        metavar="DIR",
        help="copy all photos here, corrected; for one photo, a file's name or - will do",
    )
    where.add_argument(
        "--in-place", action="store_true", help="change the photos; `upright undo` takes it back"
    )
    where.add_argument(
        "--sidecar",
        action="store_true",
        help="write each rotation to an XMP file; with --faces, one for every photo with faces",
    )
    fix.add_argument("-n", "--dry-run", action="store_true", help="only say what would be done")
    _add_watch(fix)
    _add_no_cache(fix)
    _add_run_flags(fix)
    _add_options(fix, FixOptions)

    split = command("split", "cut scans into straight, upright prints", "--output DIR [options]")
    split.add_argument("-o", "--output", type=_path, metavar="DIR", help="write the prints here")
    split.add_argument(
        "--review", action="store_true", help="check the outlines in a browser before writing"
    )
    _add_no_browser(split)
    _add_watch(split)
    _add_batch_flags(split)
    _add_model(split)
    _add_limits(split)
    _add_options(split, SplitOptions)

    review = command("review", "settle the doubtful photos by eye, in a browser", "[options]")
    review.epilog = "Each choice is written at once, and `upright undo` takes them back."
    _add_no_browser(review)
    review.add_argument(
        "--overwrite", action="store_true", help="let a choice replace a sidecar's own orientation"
    )
    _add_no_cache(review)
    _add_file_flags(review)
    _add_model(review)
    _add_options(review, FixOptions, without="rotate_clockwise")

    undo = command("undo", "take back the last run that changed any of these photos", "[options]")
    undo.add_argument("--json", action="store_true", help="print JSON Lines")
    undo.add_argument(
        "-o",
        "--output",
        type=_path,
        metavar="DIR",
        help="change nothing, and write that run's originals here, even of photos edited since",
    )

    undo.add_argument(
        "--run", type=_positive, metavar="N", help="take back this run, as `review` numbers it"
    )

    prune = command("prune", "clear the undo records of photos that are gone", "[--dry-run]")
    prune.add_argument("-n", "--dry-run", action="store_true", help="only list them")

    serve = command("serve", "run the HTTP service")
    serve.epilog = "Defaults come from UPRIGHT_HOST, UPRIGHT_PORT and so on."
    serve.add_argument("--host", help="address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, help="port to listen on (default: 8000)")
    serve.add_argument("--workers", type=_positive, metavar="N", help="processes (default: 1)")
    _add_model(serve)
    return top, dict(subparsers.choices)


def _add_batch_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print JSON Lines")
    add("--overwrite", action="store_true", help="replace other files that are in the way")
    add("-j", "--jobs", type=_positive, metavar="N", help="photos at once (default: one per CPU)")
    add("-q", "--quiet", action="store_true", help="show no progress bar and no summary")


def _add_run_flags(parser: ArgumentParser) -> None:
    _add_batch_flags(parser)
    add = parser.add_argument
    add("--annotate", type=_path, metavar="DIR", help="draw the boxes on upright copies, here")
    add("--report", type=_path, metavar="FILE.html", help="write a contact sheet, doubts first")
    engine = parser.add_mutually_exclusive_group()
    engine.add_argument(
        "--server",
        metavar="URL",
        help="use a running service; its key is read from UPRIGHT_API_KEY",
    )
    _add_model(engine)
    _add_file_flags(parser)


def _add_watch(parser: ArgumentParser) -> None:
    text = "keep running, and deal with each file that arrives, until Ctrl-C"
    parser.add_argument("--watch", action="store_true", help=text)


def _add_no_browser(parser: ArgumentParser) -> None:
    text = "only print the link"
    parser.add_argument("--no-browser", dest="open_browser", action="store_false", help=text)


def _add_no_cache(parser: ArgumentParser) -> None:
    text = "judge every photo afresh, and remember nothing for the next run"
    parser.add_argument("--no-cache", dest="cache", action="store_false", help=text)


def _add_file_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--pdf", action="store_true", help="take the PDFs in folders too")
    _add_limits(parser)


def _add_limits(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for name, default in vars(DEFAULT_LIMITS).items():
        text = f"refuse larger photos (default: {default:,})"
        add(flag(name), type=_positive, default=default, metavar="N", help=text)


def _add_model(parser: Any) -> None:
    parser.add_argument("--model", type=_path, metavar="DIR", help="a model folder of your own")


def _add_options(parser: ArgumentParser, kind: type[Options], without: str = "") -> None:
    group = parser.add_argument_group("how photos are judged")
    for name, field in kind.model_fields.items():
        if name == without:
            continue
        text = (field.description or "").replace("%", "%%")
        if field.default is not None:
            text += f" Default: {str(field.default).lower()}."
        if name in _SWITCHES:
            group.add_argument(flag(name), action="store_true", default=SUPPRESS, help=text)
            group.add_argument(
                flag(f"no_{name}"),
                dest=name,
                action="store_false",
                default=SUPPRESS,
                help=f"The same as {flag(name)} false.",
            )
        else:
            choices = list(dict.fromkeys(_choices(field.annotation)))
            metavar = f"{{{','.join(choices)}}}" if len(choices) > 1 else choices[0]
            group.add_argument(flag(name), default=SUPPRESS, metavar=metavar, help=text)


def _choices(annotation: object) -> list[str]:
    """The values of any `Literal` within a type, and N for a number."""
    if annotation in (int, float):
        return ["N"]
    if isinstance(annotation, str | int):
        return [str(annotation)]
    return [value for part in getattr(annotation, "__args__", ()) for value in _choices(part)]


def _with_plain_switches(words: Sequence[str]) -> list[str]:
    """Rewrite `--faces false` and `--faces=false` as `--no-faces`. A path is never a value."""
    rest, plain = deque(words), []
    while rest:
        word = rest.popleft()
        name, equals, value = word.partition("=")
        if name in map(flag, _SWITCHES):
            value_follows = not equals and rest and rest[0].lower() in _BOOLEANS
            if value_follows and not os.path.lexists(rest[0]):
                value = rest.popleft()
            if value.lower() in _BOOLEANS:
                word = name if _BOOLEANS[value.lower()] else f"--no-{name[2:]}"
        plain.append(word)
    return plain


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)


def _not_empty(text: str) -> str:
    if not text:  # An unset shell variable must not come to mean the current folder.
        raise ArgumentTypeError("the path is empty")
    return text


def _path(text: str) -> Path:
    return Path(_not_empty(text)).expanduser()
