"""`python -m model_build reproduce`: every figure and table of both papers."""

from pathlib import Path
from time import process_time

from model_build.data.corpus import Example, load_corpus
from model_build.papers import feature_selection, orientation, whole_images
from model_build.papers.data import load_cbcl, load_cmu_mit
from model_build.papers.eigenfaces import EigenfaceStudy
from model_build.papers.inputs import rank_inputs
from model_build.papers.output import OutputFolder
from model_build.papers.system import build_system, paper_recipe
from model_build.steps import Steps
from upright.errors import BadOption

_COLLECTIONS = "fddb", "everyday"
"""They stand in for the memo's Kodak photos."""


def reproduce(data: Path, folder: Path, work: Path, row_step: int, photos: int) -> None:
    if row_step < 1 or photos < 4:
        raise BadOption("--row-step must be at least 1, and --photos at least 4.")
    start = process_time()
    train, test = load_cbcl(data, "train"), load_cbcl(data, "test")
    cmu_mit = load_cmu_mit(data / "cmu_mit")
    collections = {
        name: _spread(load_corpus([data / name], None, Steps(work)), photos)
        for name in _COLLECTIONS
    }
    output, steps = OutputFolder(folder), Steps(work).given(train.digest(), test.digest())

    sets = {
        "PCA " * pca + "grey" + "/gradient" * gradients: rank_inputs(
            train, gradients=gradients, pca=pca
        )
        for pca in (False, True)
        for gradients in (False, True)
    }
    feature_selection.show_ranking(sets, train, output)
    feature_selection.compare_inputs(sets, train, test, output)
    feature_selection.show_bound(sets["PCA grey"], train, output)
    feature_selection.show_pruning(sets["PCA grey"], train, output)

    system = build_system(train, paper_recipe({}))
    classifiers = whole_images.Classifiers(sets, train, system)
    scans = steps.given(system.id, classifiers.names)
    curves = whole_images.compare_classifiers(classifiers, cmu_mit, row_step, scans, output)
    whole_images.show_first_layer(curves, system, output)
    whole_images.time_layers(classifiers, system, cmu_mit, output)
    orientation.show_responses(system, cmu_mit, output)
    orientation.orient_photos(system, collections, scans, output)

    EigenfaceStudy(train, test, steps, output).run()
    print(f"\nThe figures and tables are in {folder} ({process_time() - start:.0f} s of CPU time)")


def _spread(examples: list[Example], count: int) -> list[Example]:
    count = min(count, len(examples))
    return [examples[index * len(examples) // count] for index in range(count)]
