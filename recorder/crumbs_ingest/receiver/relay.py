"""Takes gRPC on a port that serves HTTP, for a program that is told only one endpoint."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

from uvicorn.protocols.http.h11_impl import H11Protocol

from crumbs_core.errors import CrumbsError
from crumbs_ingest.receiver.gate import Gate

_HTTP_2 = b"PRI * HTTP/2"
_PIECE = 2**16


@asynccontextmanager
async def relaying_grpc(gate: Gate) -> AsyncIterator[type[asyncio.Protocol]]:
    """Yield a protocol for Uvicorn that passes HTTP/2 on to a gRPC server, which is started when it is first needed."""
    relays: set[asyncio.Task[None]] = set()
    starting, port = asyncio.Lock(), 0

    async def relay(connection: socket.socket, start: bytes) -> None:
        from crumbs_ingest.receiver.grpc import serving_grpc

        nonlocal port
        with connection, suppress(OSError, CrumbsError):
            async with starting:
                port = port or await lifetime.enter_async_context(serving_grpc(gate, "127.0.0.1", 0))
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            from_client, to_client = await asyncio.open_connection(sock=connection)
            to_server.write(start)
            await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))

    class Relaying(H11Protocol):
        is_new = True

        def data_received(self, data: bytes) -> None:
            if self.is_new and data.startswith(_HTTP_2):
                relays.add(task := asyncio.create_task(relay(self.transport.get_extra_info("socket").dup(), data)))
                task.add_done_callback(relays.discard)
                self.transport.abort()  # the connection lives on in the duplicate
            else:
                self.is_new = False
                super().data_received(data)

    async with AsyncExitStack() as lifetime:
        yield Relaying


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while piece := await reader.read(_PIECE):
            writer.write(piece)
            await writer.drain()
