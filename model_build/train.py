"""A training run, from folders of photos to a model: a whole one, or new parts for a base."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from model_build.amending import UNFITTED, amend, with_refiner
from model_build.calibration import (
    Case,
    calibrate_faces,
    calibrate_tiers,
    turned_cases,
    with_scanning_effects,
)
from model_build.data.annotations import BadData
from model_build.data.corpus import Example, fingerprint, load_corpus, read_photos, without
from model_build.data.provenance import describe_data
from model_build.faces.cascade import thresholds, train_layers
from model_build.recipe import Recipe
from model_build.steps import Steps
from model_build.tiers import FACES_ALONE, LARGE, MEDIUM, SMALL, TEXT, plan_tiers
from upright.arrays import Pixels
from upright.errors import BadOption
from upright.faces.scanner import SCANNERS
from upright.model.card import Card, Run, Thresholds
from upright.model.folder import LAYERS, REFINER, VERIFIER, Model
from upright.model.svm_weights import SvmWeights
from upright.options import Effort

_NARROW_KEEPS = 0.72, 0.58
"""The shares of faces that pass layer 1, and both layers, at a turn that is unlikely."""
_CLOSE_KEEPS = 0.995, 0.97
"""The same at a likely turn, with `effort=thorough`."""
_PAGE_SIDE = 1024


def train(
    folders: Sequence[Path],
    detector: Path | None,
    page_folders: Sequence[Path],
    base: Model | None,
    recipe: Recipe,
    work: Path,
) -> Model:
    """The parts that `recipe` asks for, with the others from `base`, and all calibrated anew."""
    photos = load_corpus(folders, detector, Steps(work))
    writing = load_corpus(page_folders, None, Steps(work), pdfs=True)
    # A PDF's pages may lie any way. Only the text network's training sets them upright.
    pages = [each for each in writing if each.path.suffix.lower() != ".pdf"]
    held_out = [example for example in photos if example.held_out]
    if base and not held_out:
        raise BadData("Too few photos: one in ten is held out, by its name, and none was.")
    cases = turned_cases(with_scanning_effects(held_out, np.random.default_rng([recipe.seed, 3])))
    photo_steps = Steps(work).given(fingerprint([example.path for example in photos]))
    labels = hashlib.sha256(b"".join(example.faces.tobytes() for example in photos))
    face_steps = photo_steps.given(labels.hexdigest())

    model = base
    if model is None or recipe.new_layers:
        model = _with_new_layers(base, photos, cases, recipe, face_steps)
    files = [LAYERS] * (model is not base) + [VERIFIER] * bool(recipe.verifier_steps)
    files += [REFINER] * bool(recipe.refiner_steps)
    if files:
        model = with_face_networks(model, photos, recipe, face_steps)
    made: dict[str, bytes] = {}
    if recipe.scene_steps or recipe.medium_steps or recipe.large_steps:
        scene_steps = photo_steps.given(fingerprint([example.path for example in pages]))
        made |= _scene_networks(photos, pages, model.networks, recipe, scene_steps)
    if recipe.text_steps:
        made[TEXT] = _text_network(photos, writing, model.networks.get(TEXT), recipe, Steps(work))
    if recipe.print_steps:
        made |= _print_networks(photos, pages, recipe, photo_steps)
    model, files = replace(model, networks=model.networks | made), files + list(made)

    if pages:
        cases += turned_cases(_held_out_pages(photos, pages, TEXT in model.networks, recipe.seed))
    run = Run(made=files, settings=recipe.settings_of(*files))
    data = describe_data([*photos, *writing], base.card.training_data if base else [])
    return amend(calibrate_verdict(model, cases), runs=[*model.card.runs, run], training_data=data)


def _with_new_layers(
    base: Model | None,
    photos: Sequence[Example],
    cases: Sequence[Case],
    recipe: Recipe,
    steps: Steps,
) -> Model:
    """Layers 1 and 2, calibrated as a model of their own, beside the base's networks."""
    kept = base.networks if base else {}
    other_patches = base and base.card.window_features != recipe.window_features
    if other_patches and VERIFIER in kept and not recipe.verifier_steps:
        raise BadOption("Other --window-features need a new verifier too: add --verifier-steps.")
    layers, around = train_layers(photos, recipe, steps)
    windows = SCANNERS[recipe.window_features].describe(around["patches"]), around["face"]
    wide = thresholds(layers, *windows, recipe.linear_keeps, recipe.quadratic_keeps, most=0)
    model = uncalibrated(layers, recipe, wide, thresholds(layers, *windows, *_NARROW_KEEPS))
    model = amend(model, close_gate=thresholds(layers, *windows, *_CLOSE_KEEPS, most=0))
    model = amend(model, sigmoid=calibrate_faces(model, [p for p in photos if p.held_out]))
    model = amend(calibrate_verdict(model, cases), runs=base.card.runs if base else [])
    return replace(model, networks=kept)


def with_face_networks(
    model: Model, photos: Sequence[Example], recipe: Recipe, steps: Steps
) -> Model:
    """The verifier and the refiner, trained if `recipe` asks, and calibrated in turn."""
    held_out, networks = [photo for photo in photos if photo.held_out], dict(model.networks)
    if recipe.refiner_steps and not (recipe.verifier_steps or VERIFIER in networks):
        raise BadOption("The refiner learns from a verifier's mistakes: add --verifier-steps.")
    if recipe.verifier_steps:
        from model_build.networks.verifier import build_verifier

        networks[VERIFIER] = build_verifier(photos, model, recipe, steps)
    if VERIFIER in networks:
        alone = model.card.svm_alone or model.card.faces_alone
        model = replace(model, networks=networks)
        model = amend(model, svm_alone=alone, verifier_sigmoid=UNFITTED, refiner_sigmoids={})
        model = amend(model, verifier_sigmoid=calibrate_faces(model, held_out))
    if recipe.refiner_steps:
        from model_build.networks.refiner import build_refiner

        networks = networks | {REFINER: build_refiner(photos, model, recipe, steps)}
    if REFINER in networks:
        model = with_refiner(model, networks[REFINER])
        fitted = {effort: calibrate_faces(model, held_out, effort) for effort in get_args(Effort)}
        model = amend(model, refiner_sigmoids=fitted)
    return model


def _scene_networks(
    photos: Sequence[Example],
    pages: Sequence[Example],
    teachers: dict[str, bytes],
    recipe: Recipe,
    steps: Steps,
) -> dict[str, bytes]:
    """The base's small network picks the hard photos, and its large one gives soft labels."""
    from model_build.networks import transformer
    from model_build.networks.dataset import SceneDataset
    from model_build.networks.distillation import digest, weighted_by_difficulty, with_soft_targets
    from model_build.networks.small import build_small

    dataset = SceneDataset.of(photos, pages, Steps(steps.folder))
    small, large, made = teachers.get(SMALL), teachers.get(LARGE), {}
    taught = steps.given(digest(small or b""))
    if recipe.large_steps:
        hard = weighted_by_difficulty(dataset, small, steps) if small else dataset
        made[LARGE] = transformer.build_transformer(
            hard, transformer.LARGE, recipe.large_backbone, recipe.large_steps, recipe, taught
        )
    if small and (recipe.medium_steps or recipe.scene_steps):
        dataset = weighted_by_difficulty(dataset, small, steps, power=0.5)
        if large:
            dataset, taught = (
                with_soft_targets(dataset, small, large, steps),
                taught.given(digest(large)),
            )
    if recipe.medium_steps:
        made[MEDIUM] = transformer.build_transformer(
            dataset, transformer.MEDIUM, recipe.medium_backbone, recipe.medium_steps, recipe, taught
        )
    if recipe.scene_steps:
        made[SMALL] = build_small(dataset, small, recipe, taught)
    return made


def _text_network(
    photos: Sequence[Example],
    pages: Sequence[Example],
    base: bytes | None,
    recipe: Recipe,
    steps: Steps,
) -> bytes:
    from model_build.text.training import build_text

    if not pages:
        raise BadOption("--text-steps needs folders of upright writing: name them with --pages.")
    return build_text(
        pages, without(photos, pages), recipe.text_steps, recipe.seed, steps, base=base
    )


def _print_networks(
    photos: Sequence[Example], pages: Sequence[Example], recipe: Recipe, steps: Steps
) -> dict[str, bytes]:
    from model_build.prints.training import build_print_networks

    photos, pages = (
        [e for e in each if not e.held_out] for each in (without(photos, pages), pages)
    )
    steps = steps.given(fingerprint([page.path for page in pages]))
    return build_print_networks(photos, pages, recipe, steps)


def _held_out_pages(
    photos: Sequence[Example], pages: Sequence[Example], drawn_too: bool, seed: int
) -> Iterator[Pixels]:
    """Those that are not among the photos, and drawn ones in every known script."""
    paths = [page.path for page in without(pages, photos) if page.held_out]
    yield from (page.pixels(_PAGE_SIDE) for _, page in read_photos(paths, "pages", _PAGE_SIDE))
    if drawn_too:
        from model_build.text.pages import drawn_pages

        yield from (page.pixels for page in drawn_pages(3 * len(paths), seed))


def uncalibrated(layers: SvmWeights, recipe: Recipe, wide: Thresholds, narrow: Thresholds) -> Model:
    alone = FACES_ALONE.model_copy(update={"weights": {"faces": [1.0, 0.0, 0.0]}})
    card = Card(
        window_features=recipe.window_features,
        pca_features=layers.basis.shape[1],
        quadratic_terms=len(layers.terms),
        sigmoid=UNFITTED,
        wide_gate=wide,
        narrow_gate=narrow,
        tiers=[alone],
        faces_alone=alone,
    )
    return Model(card, layers)


def calibrate_verdict(model: Model, cases: Sequence[Case]) -> Model:
    (alone,) = calibrate_tiers(model, [FACES_ALONE], cases)
    plan = plan_tiers(model.networks)
    tiers = [alone] if plan == [FACES_ALONE] else calibrate_tiers(model, plan, cases)
    return amend(model, tiers=tiers, faces_alone=alone)
