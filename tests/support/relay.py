"""A TCP relay on loopback: a load balancer, or a network that can be cut."""

import itertools
import socket
import threading
from contextlib import suppress


class Relay:
    """Passes each connection to the next of some ports."""

    def __init__(self, *ports):
        self._ports, self._sockets, self._is_cut = itertools.cycle(ports), [], False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Break all connections, and close new ones at once until `mend`."""
        self._is_cut = True
        while self._sockets:
            _close(self._sockets.pop())

    def mend(self):
        self._is_cut = False

    def close(self):
        _close(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self._is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", next(self._ports)))
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source, target):
    with suppress(OSError):
        while piece := source.recv(2**16):
            target.sendall(piece)
        target.shutdown(socket.SHUT_WR)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
