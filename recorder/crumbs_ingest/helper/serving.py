"""The helper's main loop: take in the batches that have come, write what is due, and acknowledge it."""

import time

from crumbs_ingest.helper.batch_writer import BatchWriter
from crumbs_ingest.helper.frames import FrameSocket
from crumbs_ingest.helper.messages import Handshake, ProtocolError, encode_ack

_IDLE_BEFORE_PRELOAD = 0.2


def serve(socket: FrameSocket, writer: BatchWriter) -> None:
    """Answer each frame in order, until the input has ended and everything is written."""
    handshake = None
    while not socket.ended:
        for payload in _receive(socket, writer):
            if handshake is None:
                handshake = Handshake(payload)
                socket.send([handshake.reply()])
                continue
            try:
                writer.add(handshake.read_batch(payload), time.monotonic())
            except ProtocolError as error:
                writer.reject(str(error))
        if socket.ended:
            writer.flush()
        socket.send(map(encode_ack, writer.write(time.monotonic())))


def _receive(socket: FrameSocket, writer: BatchWriter) -> list[bytes]:
    """Wait for frames until the next write is due. The first idle moment is used to preload."""
    due = writer.due()
    timeout = None if due is None else max(0.0, due - time.monotonic())
    if not writer.wants_preload or (timeout is not None and timeout <= _IDLE_BEFORE_PRELOAD):
        return socket.receive(timeout)
    payloads = socket.receive(_IDLE_BEFORE_PRELOAD)
    if not payloads and not socket.ended:
        writer.preload()
    return payloads
