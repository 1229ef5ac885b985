"""python -m model_build train | evaluate | reproduce"""

import argparse
import sys
from pathlib import Path

from pydantic import ValidationError

from model_build.recipe import Recipe
from upright.errors import BadOption, UprightError

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def _train(arguments: argparse.Namespace) -> None:
    from model_build.papers.system import paper_recipe, train_paper
    from model_build.train import train
    from upright.model.folder import load_model, save_model

    given = {name: value for name, value in vars(arguments).items() if name in Recipe.model_fields}
    photos = arguments.folders, arguments.detector
    if arguments.recipe == "paper":
        if arguments.base or arguments.pages:
            raise BadOption("The memo's system has no use for --base or --pages. Leave that out.")
        model = train_paper(arguments.data, *photos, paper_recipe(given), arguments.work)
    elif arguments.folders:
        base = arguments.base and load_model(arguments.base)
        model = train(*photos, arguments.pages, base, Recipe(**given), arguments.work)
    else:
        raise BadOption("Name at least one FOLDER of upright photos, or use --recipe paper.")
    save_model(model, arguments.output)
    print(f"Wrote the model to {arguments.output}")


def _evaluate(arguments: argparse.Namespace) -> None:
    from model_build.evaluation.report import evaluate_folder

    evaluate_folder(arguments)


def _reproduce(arguments: argparse.Namespace) -> None:
    from threadpoolctl import threadpool_limits

    from model_build.papers.reproduce import reproduce

    folders = arguments.data, arguments.output, arguments.work
    with threadpool_limits(1):  # On a busy machine BLAS's threads spin, waiting for each other.
        reproduce(*folders, arguments.row_step, arguments.photos)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m model_build")
    commands = parser.add_subparsers(required=True)

    train = commands.add_parser("train", help="train a model on folders of upright photos")
    train.set_defaults(run=_train)
    train.add_argument("folders", type=Path, nargs="*", metavar="FOLDER")
    train.add_argument(
        "--recipe", choices=["photos", "paper"], default="photos",
        help="paper: the memo's system, from CBCL; any FOLDER then only calibrates it",
    )  # fmt: skip
    train.add_argument("--data", type=Path, default=_DATA, help="holds CBCL, for --recipe paper")
    train.add_argument("--output", type=Path, default=Path("build/model"), help="the model folder")
    train.add_argument("--work", type=Path, default=Path("build/work"), help="keeps finished steps")
    train.add_argument("--detector", type=Path, help="a YuNet ONNX file, to model-label faces")
    train.add_argument("--base", type=Path, help="a model folder, whose other parts are kept")
    train.add_argument(
        "--pages", type=Path, nargs="+", default=[], metavar="FOLDER", help="upright writing"
    )
    for name, field in Recipe.model_fields.items():
        flag, text = f"--{name.replace('_', '-')}", f"{field.description} ({field.default})"
        action = argparse.BooleanOptionalAction if field.annotation is bool else "store"
        train.add_argument(flag, action=action, default=argparse.SUPPRESS, help=text)

    evaluate = commands.add_parser("evaluate", help="score a model on a folder of upright photos")
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    evaluate.add_argument("--model", type=Path, help="a model folder (the shipped one)")
    evaluate.add_argument("--output", type=Path, default=Path("build/evaluation"))
    evaluate.add_argument(
        "--layers", choices=["svm", "faces", "all"], default="all",
        help="svm: layers 1 and 2 alone; faces: with the verifier; all: with the scene too",
    )  # fmt: skip
    evaluate.add_argument("--fix", action="store_true", help="at the defaults of `fix`")
    evaluate.add_argument("--held-out", action="store_true", help="only what training leaves out")
    shown = evaluate.add_mutually_exclusive_group()
    for flag, text in {
        "old-prints": "in grey, with a white border",
        "on-a-bed": "askew and off-centre on a scanner's bed",
        "negatives": "as colour and black-and-white negatives",
        "from-a-camera": "with a camera's EXIF",
    }.items():
        shown.add_argument(
            f"--{flag}", dest="condition", action="store_const", const=flag, help=text
        )
    evaluate.add_argument("--limit", type=int, help="use only this many photos, evenly spread")

    papers = commands.add_parser("reproduce", help="redo the experiments of the two papers")
    papers.set_defaults(run=_reproduce)
    papers.add_argument(
        "--data", type=Path, default=_DATA, help="holds cbcl, cmu_mit, fddb and everyday"
    )
    papers.add_argument("--output", type=Path, default=Path("build/papers"))
    papers.add_argument(
        "--work", type=Path, default=Path("build/work"), help="keeps finished steps"
    )
    papers.add_argument(
        "--row-step", type=int, default=4, help="score background in one row of this many (4)"
    )
    papers.add_argument("--photos", type=int, default=283, help="to orient, of each set (283)")
    return parser


def main(argv: list[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (UprightError, ValidationError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
