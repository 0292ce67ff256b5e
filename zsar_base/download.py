"""Fetching a large file, resuming where an earlier attempt stopped."""

from pathlib import Path

import requests
import tenacity

from zsar_base import progress
from zsar_base.errors import ZsarError
from zsar_base.files import move_into_place, sha256_of

_TIMEOUT_SECONDS = 20


def download(url: str, path: Path, sha256: str | None, *, what: str, remedy: str) -> None:
    """`path` appears only once whole and, if `sha256` is given, checked."""
    partial = path.with_name(f"{path.name}.part")
    partial.touch()
    try:
        _append_rest(url, partial, what)
    except requests.RequestException as error:
        cause = "the connection failed" if error.response is None else f"HTTP {error.response.status_code}"
        raise ZsarError(f"cannot download {url} ({cause}); run again to resume, or {remedy}") from error
    if sha256 and sha256_of(partial) != sha256:
        partial.unlink()
        raise ZsarError(f"{url}: the download has the wrong checksum and was discarded; run again")
    move_into_place(partial, path)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, requests.RequestException) and (
        error.response is None or error.response.status_code >= 500
    )


def _gives_up(state: tenacity.RetryCallState) -> bool:
    """A transfer that was cut short has made progress, and gets many more attempts than one that never began."""
    was_cut = isinstance(state.outcome and state.outcome.exception(), requests.exceptions.ChunkedEncodingError)
    return state.attempt_number >= (50 if was_cut else 4)


@tenacity.retry(
    retry=tenacity.retry_if_exception(_may_pass), stop=_gives_up, wait=tenacity.wait_fixed(0.5), reraise=True
)
def _append_rest(url: str, partial: Path, what: str) -> None:
    have = partial.stat().st_size
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == 416:  # nothing lies beyond what is here
            return
        response.raise_for_status()
        total = int(response.headers.get("Content-Length", 0)) or None
        mode = "ab" if response.status_code == 206 else "wb"  # a server may ignore the range
        with partial.open(mode) as file, progress.step(f"Downloading {what}", total) as advance:
            for chunk in response.iter_content(1 << 16):
                advance(file.write(chunk))
