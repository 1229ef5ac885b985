"""What is to be done to a page, and who decided it."""

import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from upright.photo.orientation import Orientation

Author = Literal["person", "verdict", "nobody"]
AS_IT_IS = Orientation()


@dataclass(frozen=True, slots=True)
class Decision:
    change: Orientation = AS_IT_IS
    """Applies to the page as it is displayed. Only a person's change can include a mirroring."""
    by: Author = "nobody"

    @property
    def degrees(self) -> int:
        """The clockwise rotation within the change."""
        return 90 * self.change.quarters


class RunId(NamedTuple):
    """Marks the changes that one `undo` takes back."""

    started_ns: int
    """0 in records of format 1, which know no runs."""
    command: str = ""
    """Such as "fix" or "review". Records before format 3 do not say."""

    @staticmethod
    def start(command: str) -> "RunId":
        return RunId(time.time_ns(), command)
