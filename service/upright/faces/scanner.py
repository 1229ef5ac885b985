"""The kinds of window features that a model can name. Both scanners have the same methods."""

from upright.faces.channels import ChannelScanner
from upright.faces.memo import MemoScanner

Scanner = ChannelScanner | MemoScanner
SCANNERS: dict[str, type[Scanner]] = {"channels": ChannelScanner, "memo": MemoScanner}
