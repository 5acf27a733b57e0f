"""Random batches of photographs and of micrographs."""

from .augmentation import degrade_micrographs, jitter_colors
from .batches import Batch, ImageBank, concatenate_batches, paste_regions
from .data import load_samples
from .fields import draw_fields
from .scenes import draw_scenes

ANNOTATION_COUNT = 5  # Human segmentations drawn for each crop of a photograph.


class PhotoSource:
    """Collages, then crops of photographs, then synthetic scenes. None is degraded yet."""

    def __init__(self, dataset_names: tuple[str, ...] = ("bsds500",)) -> None:
        self.bank = ImageBank.from_samples(
            [s for name in dataset_names for s in load_samples(name)]
        )

    def sample_batch(self, count: int, side: int, scene_count: int) -> Batch:
        batch, collage_count = self._sample_crops(count - scene_count, side), max(count // 6, 1)
        targets = Batch(*(part[:collage_count] for part in batch))
        collages = paste_regions(targets, self._sample_crops(collage_count, side))
        batch.images[:collage_count], batch.labels[:collage_count] = collages
        return concatenate_batches(batch, draw_scenes(scene_count, side, ANNOTATION_COUNT))

    def _sample_crops(self, count: int, side: int) -> Batch:
        crops = self.bank.sample_crops(
            count,
            side,
            steps=(0.5, 1.35),
            rotation_probability=0.15,
            annotation_count=ANNOTATION_COUNT,
        )
        return crops._replace(images=jitter_colors(crops.images))


class MicrographSource:
    """Real nuclei and synthetic fields, in equal numbers."""

    def __init__(self, field_count: int) -> None:
        self.nuclei = ImageBank.from_samples(load_samples("nuclei"))
        self.fields = draw_fields(field_count)

    def sample_batch(self, count: int, side: int) -> Batch:
        batch = concatenate_batches(
            self.nuclei.sample_crops(count // 2, side, steps=(0.5, 1.5), rotation_probability=1),
            self.fields.sample_crops(count // 2, side, steps=(0.7, 1.2), rotation_probability=1),
        )
        return batch._replace(images=degrade_micrographs(batch.images))
