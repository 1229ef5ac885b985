from upright.photo.xmp import Area
from upright.photo.xmp import XmpPacket as Packet

__all__ = ["Area", "Packet"]
