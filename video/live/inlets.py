"""Where a stream's bytes come from, if not from an address."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import BinaryIO

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.05


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    """Each as soon as it is there."""
    read = getattr(stream, "read1", stream.read)
    return iter(lambda: read(_CHUNK_BYTES), b"")


def chunks_as_it_grows(path: Path, stopped: Event) -> Iterator[bytes]:
    """From the file's start. They end once it is replaced, or cut shorter."""
    with path.open("rb", buffering=0) as file:
        while not stopped.is_set():
            yield from chunks_of(file)
            with suppress(FileNotFoundError):  # its successor is yet to come
                status = path.stat()
                if status.st_size < file.tell() or not os.path.samestat(status, os.fstat(file.fileno())):
                    return
            time.sleep(_POLL_SECONDS)


def has_index_last(head: bytes) -> bool:
    """Whether these first bytes are of an ordinary MP4 or MOV, of which nothing can be read until it is whole."""
    position = 0
    while head[position + 4 : position + 8] in (b"ftyp", b"free", b"wide", b"skip", b"uuid"):
        position += max(int.from_bytes(head[position : position + 4]), 8)
    return head[position + 4 : position + 8] == b"mdat"
