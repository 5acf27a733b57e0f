"""Reading the public training data from the directory that SKLEARN_LOWRANK_DATA names."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from sklearn_lowrank.datasets import fetch_bsds500

type Sample = tuple[np.ndarray, list[np.ndarray]]  # An 8-bit RGB image and its label maps.


def load_samples(name: str, split: str = "train") -> list[Sample]:
    """``name`` is "bsds500", "nuclei", or "photos", which has no labels and no splits."""
    if name == "bsds500":
        dataset = fetch_bsds500(split)
        return list(zip(dataset.images, dataset.truths, strict=True))
    directory = Path(os.environ["SKLEARN_LOWRANK_DATA"], name)
    if name == "photos":
        return [(_read_rgb(path), []) for path in sorted(directory.glob("*.jpg"))]
    samples = []
    for path in sorted((directory / split).glob("*.labels.png")):
        image = _read_rgb(path.with_name(path.name.replace(".labels", ""))).astype(np.float32)
        image = np.rint((image - image.min()) * 255 / np.ptp(image)).astype(np.uint8)
        samples.append((image, [np.array(Image.open(path))]))
    return samples


def _read_rgb(path: Path) -> np.ndarray:
    return np.array(Image.open(path).convert("RGB"))
