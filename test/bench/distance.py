"""A broker that seems far away."""

import contextlib
import queue
import socket
import time
from collections.abc import Iterator

from bench.shapes import DISTANT, Shape
from support.kafka import Topic
from support.proxy import Awaited, KafkaProxy
from support.sockets import hang_up, in_background

ROUND_TRIP = 0.010  # seconds


class DistantProxy(KafkaProxy):
    """Each reply comes late, but holds up no other."""

    def _forward_replies(self, broker: socket.socket, client: socket.socket, awaited: Awaited) -> None:
        entrance, far_end = socket.socketpair()
        under_way = queue.SimpleQueue[tuple[float, bytes]]()

        def take() -> None:
            with far_end:
                while data := far_end.recv(1 << 20):
                    under_way.put((time.monotonic() + ROUND_TRIP, data))
            under_way.put((0, b""))

        def deliver() -> None:
            for due, data in iter(under_way.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                client.sendall(data)
            hang_up(client)

        in_background(take)
        in_background(deliver)
        super()._forward_replies(broker, entrance, awaited)


@contextlib.contextmanager
def as_reached(topic: Topic, shape: Shape) -> Iterator[Topic]:
    """The topic as the timed programs see it."""
    if shape is not DISTANT:
        yield topic
        return
    with contextlib.closing(DistantProxy(topic.address)) as proxy:
        yield Topic(proxy.address, topic.name)
