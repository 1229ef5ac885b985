"""The state machine of one request."""

from dataclasses import dataclass
from enum import Enum, auto

from upright.api.admission.pace import Pace


class State(Enum):
    IDLE = auto()
    """Holds nothing. Every request starts and ends here, and one without a photo stays here."""
    RECEIVING = auto()
    """Holds memory for the bytes that have arrived so far."""
    WORKING = auto()
    """Holds the whole upload, and a slot. Its work is queued or running."""
    SENDING = auto()
    """Holds the download in place of the upload, and no slot."""
    EVICTED = auto()
    """Its transfer was slow, and another request has taken its memory."""


TRANSITIONS = {
    State.IDLE: {State.RECEIVING},
    State.RECEIVING: {State.WORKING, State.EVICTED, State.IDLE},
    State.WORKING: {State.SENDING, State.IDLE},
    State.SENDING: {State.EVICTED, State.IDLE},
    State.EVICTED: {State.IDLE},
}


@dataclass(eq=False)
class Ticket:
    """What one request holds. Only `Capacity` changes it."""

    pace: Pace
    state: State = State.IDLE
    size: int = 0
    """The bytes of its upload or download that are in memory."""
    is_large: bool = False
    """A large upload or large work, which may not use the room kept for small requests."""
