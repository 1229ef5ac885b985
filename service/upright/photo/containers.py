from upright.photo.format import format_of as container_of
from upright.photo.format import is_pdf

__all__ = ["container_of", "is_pdf"]
