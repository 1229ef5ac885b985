"""What the model card says about the training data."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from model_build.data.corpus import Example
from upright.model.card import DataSet

_TERMS = {
    "bsds500": "Berkeley Segmentation Data Set 500, UC Berkeley. No terms were found.",
    "flowers": "Flower photos from Flickr. CC BY 2.0.",
    "objects": "PhotoArt50, University of Bath. Non-commercial.",
    "drawings": "PhotoArt50, University of Bath. Non-commercial.",
    "stock": "MSED. Research only.",
    "text-comics": "xkcd, by Randall Munroe. CC BY-NC.",
    "text-diagrams": "hdBPMN. CC BY.",
    "text-manga": "OpenMantra. CC BY-NC.",
    "text-wills": "Testaments de Poilus, HTR-United. CC BY.",
    "caltech": "Caltech 10,000 Web Faces. Collected from the web; fair use only.",
    "coco": "MS COCO 2017. Each photo has its own licence.",
    "ecssd": "ECSSD, Chinese University of Hong Kong. Terms not checked.",
    "imagenet": "ImageNet. Terms not checked.",
    "sun": "SUN scene database. Terms not checked.",
    "voc2007": "PASCAL VOC 2007 trainval. Flickr's terms.",
    "wider": "WIDER FACE, Chinese University of Hong Kong. CC BY-NC-ND 4.0.",
}


def describe_data(examples: Sequence[Example], earlier: Sequence[DataSet] = ()) -> list[DataSet]:
    """An entry for each folder, and those of `earlier` runs. Public sets are known by name."""
    data_sets = {each.name: each for each in earlier}
    for name, group in groupby(examples, lambda example: example.data_set):
        photos = list(group)
        detector = any(photo.model_labelled for photo in photos)
        labels: Literal["published", "model-labelled", "published and model-labelled", "none"]
        if any(photo.published for photo in photos):
            labels = "published and model-labelled" if detector else "published"
        else:
            labels = "model-labelled" if detector else "none"
        faces = sum(len(photo.faces) for photo in photos)
        terms = _TERMS.get(name, "Not checked: treat as for research only.")
        entry = DataSet(name=name, photos=len(photos), faces=faces, labels=labels, terms=terms)
        data_sets[name] = max(entry, data_sets.get(name, entry), key=lambda e: (e.faces, e.photos))
    return list(data_sets.values())
