"""Fetching a dump, resuming where an earlier attempt stopped."""

import time
from pathlib import Path

import requests

from zsar_base import progress
from zsar_base.errors import ZsarError
from zsar_base.files import move_into_place, sha256_of

_ATTEMPTS_WITHOUT_PROGRESS = 3
_TIMEOUT_SECONDS = 20


def download(url: str, path: Path, sha256: str | None) -> None:
    """`path` appears only once whole and, if `sha256` is given, checked."""
    partial = path.with_name(f"{path.name}.part")
    partial.touch()
    failures, furthest = 0, 0
    while True:
        try:
            _append_rest(url, partial)
            break
        except requests.RequestException as error:
            size = partial.stat().st_size
            failures, furthest = 1 if size > furthest else failures + 1, max(size, furthest)
            status = error.response.status_code if error.response is not None else None
            if failures >= _ATTEMPTS_WITHOUT_PROGRESS or (status and status < 500):
                raise ZsarError(
                    f"cannot download {url} ({f'HTTP {status}' if status else 'the connection failed'}); "
                    "run again to resume, or use --conceptnet FILE or --conceptnet none"
                ) from error
            time.sleep(failures / 2)
    if sha256 and sha256_of(partial) != sha256:
        partial.unlink()
        raise ZsarError(f"{url}: the download has the wrong checksum and was discarded; run again")
    move_into_place(partial, path)


def _append_rest(url: str, partial: Path) -> None:
    have = partial.stat().st_size
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == 416:  # nothing lies beyond what is here
            return
        response.raise_for_status()
        total = int(response.headers.get("Content-Length", 0)) or None
        mode = "ab" if response.status_code == 206 else "wb"  # a server may ignore the range
        with partial.open(mode) as file, progress.step("Downloading ConceptNet", total) as advance:
            for chunk in response.iter_content(1 << 16):
                advance(file.write(chunk))
