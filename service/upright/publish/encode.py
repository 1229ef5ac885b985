"""Writes pixels in a format that browsers show. The file holds nothing else."""

import io
from dataclasses import dataclass, field

from PIL import Image

from upright.photo.format import AVIF, JPEG, PNG, WEBP, Format


@dataclass(frozen=True)
class Encoder:
    format: Format
    quality: int | None
    """The default. None for a lossless format."""
    bytes_per_pixel: int
    """The memory for resizing, converting and encoding each pixel of the output."""
    bytes_per_alpha: int = 0
    """The further memory for each pixel, if the picture has an alpha channel."""
    keeps_alpha: bool = True
    settings: dict[str, int] = field(default_factory=dict)
    """Pillow's options. They favour speed, at a few percent in size, since a sender is waiting."""

    def encode(self, image: Image.Image, quality: int | None = None) -> bytes:
        if not self.keeps_alpha:
            image = on_white(image)
        file = io.BytesIO()
        image.save(file, self.format.name, quality=quality or self.quality, **self.settings)
        return file.getvalue()


ENCODERS = {
    "jpeg": Encoder(JPEG, 85, 16, keeps_alpha=False),
    "webp": Encoder(WEBP, 80, 16, bytes_per_alpha=24, settings={"method": 2}),
    "png": Encoder(PNG, None, 16, settings={"compress_level": 3}),
    "avif": Encoder(AVIF, 60, 36, settings={"speed": 9, "max_threads": 1}),
}


def on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    page = Image.new(Image.getmodebase(image.mode), image.size, "white")
    page.paste(image, mask=image)
    return page
