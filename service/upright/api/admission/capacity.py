"""What a worker can hold at once: the bytes of uploads and downloads, and slots for their work.

Only bytes that have arrived count, and a request takes a slot only once its body is complete. So
a slow client holds very little, and it is evicted when another request needs even that.
Everything here runs on the event loop.
"""

import asyncio

from upright.api.admission.pace import MIN_BYTES_PER_SECOND
from upright.api.admission.ticket import TRANSITIONS, State, Ticket
from upright.api.metrics import Metrics
from upright.api.settings import MIB
from upright.errors import Busy, TooMuchMemory

SMALL_UPLOAD = MIB
KEPT_FOR_SMALL = 32 * MIB
"""Bytes kept for small requests, up to a quarter of the memory. So is a quarter of the slots."""
BUSY = "The service is at capacity. Try again in a second."
_READERS = 1


class Capacity:
    """Moves tickets from state to state, and raises `Busy` where there is no room."""

    def __init__(self, slots: int, memory: int, metrics: Metrics) -> None:
        self._slots, self._memory, self._metrics = slots, memory, metrics
        self._memory_for_large = memory - min(KEPT_FOR_SMALL, memory // 4)
        self._held = 0
        self._tickets: dict[State, set[Ticket]] = {state: set() for state in State}
        self.readers = asyncio.Semaphore(_READERS)
        """Lets one long body be read in each pass of the event loop. The loop accepts only one
        connection a pass, so reading hundreds of bodies in each would delay new clients."""

    def start_receiving(self, ticket: Ticket, declared_size: int) -> None:
        """Refuse early what plainly has no room. The declared size itself reserves nothing."""
        self._check_upload(ticket, declared_size)
        self._check_slot(ticket, count_arriving=True)
        self._move(ticket, State.RECEIVING)
        self._metrics.in_flight.inc()

    def hold_upload(self, ticket: Ticket, size: int) -> None:
        self._hold(ticket, size, self._check_upload(ticket, size))

    def start_working(self, ticket: Ticket) -> None:
        self._check_slot(ticket)
        self._move(ticket, State.WORKING)

    def mark_large(self, ticket: Ticket) -> None:
        """The file's header shows that its work is large, so the stricter limits apply."""
        ticket.is_large = True
        self._check_slot(ticket)
        self.hold_upload(ticket, ticket.size)

    def start_sending(self, ticket: Ticket, size: int) -> None:
        """Finished work is never refused, even if its download exceeds the budget."""
        self._move(ticket, State.SENDING)
        self._hold(ticket, size, self._to_evict(ticket, size)[0])

    def release(self, ticket: Ticket) -> None:
        if ticket.state != State.IDLE:
            self._hold(ticket, 0, [])
            self._move(ticket, State.IDLE)
            self._metrics.in_flight.dec()

    def _move(self, ticket: Ticket, state: State) -> None:
        assert state in TRANSITIONS[ticket.state], (ticket.state, state)
        self._tickets[ticket.state].discard(ticket)
        ticket.state = state
        if state != State.IDLE:
            self._tickets[state].add(ticket)

    def _check_slot(self, ticket: Ticket, count_arriving: bool = False) -> None:
        rivals = self._tickets[State.WORKING] - {ticket}
        if len(rivals) >= self._slots:
            raise Busy(BUSY)
        if ticket.is_large:
            if count_arriving:  # Uploads that keep pace will soon need their slots.
                receiving = self._tickets[State.RECEIVING]
                started = (other for other in receiving if other.size >= MIN_BYTES_PER_SECOND)
                rivals.update(other for other in started if not other.pace.is_slow)
            if sum(other.is_large for other in rivals) >= self._slots - self._slots // 4:
                raise Busy(BUSY)

    def _check_upload(self, ticket: Ticket, size: int) -> list[Ticket]:
        """The tickets to evict for an upload of `size` bytes, if that makes enough room."""
        if size > self._memory_for_large:
            raise TooMuchMemory(
                f"The upload is over the {self._memory_for_large:,} bytes that the service has "
                "memory for. Send less, or give it more (UPRIGHT_MEMORY, UPRIGHT_UPLOAD_MEMORY)."
            )
        ticket.is_large |= size > SMALL_UPLOAD
        victims, shortfall = self._to_evict(ticket, size)
        if shortfall > 0:
            raise Busy(BUSY)
        return victims

    def _to_evict(self, ticket: Ticket, size: int) -> tuple[list[Ticket], int]:
        """The fewest slow transfers that make room for `size` bytes, and the bytes still short."""
        limit = self._memory_for_large if ticket.is_large else self._memory
        victims, shortfall = [], self._held - ticket.size + size - limit
        if shortfall > 0:
            transfers = self._tickets[State.RECEIVING] | self._tickets[State.SENDING]
            for other in sorted(transfers, key=lambda other: -other.size):
                if shortfall > 0 and other.size and other.pace.is_slow:
                    victims.append(other)
                    shortfall -= other.size
        return victims, shortfall

    def _hold(self, ticket: Ticket, size: int, victims: list[Ticket]) -> None:
        for victim in victims:
            self._hold(victim, 0, [])
            self._move(victim, State.EVICTED)
            victim.pace.interrupt()
        self._held += size - ticket.size
        self._metrics.upload_bytes.set(self._held)
        ticket.size = size
