"""Streaming the English edges out of a ConceptNet dump, plain or gzipped."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from zsar_base import progress
from zsar_base.errors import ZsarError

DumpLine = tuple[str, str, str, float]

_BLOCK_BYTES = 1 << 22
# Nine lines in ten are in other languages; this skips them without leaving the regex engine.
# The fields are: assertion, relation, start, end, JSON. A term is a concept's third path component.
_ENGLISH_EDGE = re.compile(rb"\t/r/([^\t\n]+)\t/c/en/([^/\t\n]+)[^\t\n]*\t/c/en/([^/\t\n]+)[^\t\n]*(\t.*|$)", re.M)
_LAST_WEIGHT = re.compile(rb'"weight": ?(\d+(?:\.\d+)?)\}\s*')
_ANY_EDGE = re.compile(rb"[^\t]*\t/r/[^\t]+\t[^\t]+\t[^\t]+\t.*\}\s*")


def read_dump(path: Path) -> Iterator[list[DumpLine]]:
    """Batches of (start, relation, end, weight), in flat memory. A damaged or cut file raises."""
    with path.open("rb") as raw, progress.step(f"Importing {path.name}", path.stat().st_size) as advance:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        position, last_line = 0, b""
        try:
            while block := stream.read(_BLOCK_BYTES):
                block += stream.readline(_BLOCK_BYTES)
                last_line = block.rstrip().rpartition(b"\n")[2] or last_line
                if not position and not _ENGLISH_EDGE.search(block) and not _ANY_EDGE.fullmatch(last_line):
                    break
                yield [
                    (start.decode(), relation.decode(), end.decode(), _weight(details))
                    for relation, start, end, details in _ENGLISH_EDGE.findall(block)
                ]
                advance(raw.tell() - position)
                position = raw.tell()
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ZsarError(f"{path}: is truncated or damaged ({error})") from error
        except ValueError as error:
            raise ZsarError(f"{path}: has a damaged line: {error}") from error
    if not _ANY_EDGE.fullmatch(last_line):
        raise ZsarError(f"{path}: is not a whole ConceptNet dump (five tab-separated fields on each line)")


def _weight(details: bytes) -> float:
    # The official file writes the weight last, and parsing all of its JSON would double the import's time.
    if quick := _LAST_WEIGHT.fullmatch(details, max(details.rfind(b'"weight"'), 0)):
        return float(quick[1])
    try:
        weight = float(json.loads(details).get("weight", 1))
    except (ValueError, TypeError, AttributeError):
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise ValueError(f"no weight in {details.strip()[:60].decode(errors='replace')!r}")
    return weight
