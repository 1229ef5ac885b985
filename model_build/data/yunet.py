"""YuNet on ONNX Runtime: the labeller of unlabelled photos, and the benchmark's peer."""

from pathlib import Path

import cv2
import numpy as np

from upright.arrays import Floats, Pixels
from upright.model.runtime import open_network

_STRIDES = (8, 16, 32)


class YuNet:
    """Wraps a YuNet ONNX file that accepts any input size (`yunet_n_dynamic.onnx`)."""

    def __init__(self, path: Path) -> None:
        self._session = open_network(path.read_bytes())
        self._input = self._session.get_inputs()[0].name
        self._outputs = [f"{head}_{s}" for s in _STRIDES for head in ("cls", "obj", "bbox", "kps")]

    def detect(self, rgb: Pixels, min_score: float) -> Floats:
        """N x 15: x, y, width, height, score, then x and y of the eyes, nose and mouth corners."""
        height, width = rgb.shape[:2]
        blob = np.zeros((1, 3, -(-height // 32) * 32, -(-width // 32) * 32), np.float32)
        for plane, values in zip(blob[0, ::-1], cv2.split(rgb), strict=True):
            plane[:height, :width] = values
        outputs = iter(self._session.run(self._outputs, {self._input: blob}))
        rows = [np.empty((0, 15))]
        for stride in _STRIDES:
            kind, presence, box, points = (next(outputs)[0] for _ in range(4))
            squared = kind[:, 0] * presence[:, 0]
            kept = np.flatnonzero(squared >= min_score**2)
            if len(kept):
                cell = np.column_stack(np.divmod(kept, blob.shape[3] // stride)[::-1])
                size = np.exp(box[kept, 2:]) * stride
                corner = (cell + box[kept, :2]) * stride - size / 2
                marks = (np.tile(cell, 5) + points[kept]) * stride
                rows.append(np.column_stack([corner, size, np.sqrt(squared[kept]), marks]))
        faces = np.concatenate(rows)
        best = cv2.dnn.NMSBoxes(faces[:, :4].tolist(), faces[:, 4].tolist(), 0, 0.3)
        return np.asarray(faces[list(best)], float)
