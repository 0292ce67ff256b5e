"""The ConceptNet Web API, asked politely, with every whole answer kept in the store."""

import logging
import re
import time
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qs

import requests

from kg.conceptnet.assertions import Assertion, merged
from kg.conceptnet.store import Store
from zsar_base import progress
from zsar_base.errors import UsageError, ZsarError

# The public service allows 3,600 requests an hour. A server on this machine needs no pacing.
SECONDS_BETWEEN_REQUESTS = 1.0
_OWN_HOSTS = ("localhost", "127.0.0.1", "[::1]")

_PAGE_EDGES = 1000  # the most that the server gives
_MOST_EDGES = 10_000  # where the server's paging ends
_TIMEOUT_SECONDS = 10.0
_BACK_OFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
_GIVE_UP_SECONDS = 20.0
_LONGEST_RETRY_AFTER_SECONDS = 120.0
_RATE_WINDOW_SECONDS = 60.0  # ConceptNet's own refusals do not say how long to wait

log = logging.getLogger("zsar")


class _Failure(Exception):
    def __init__(self, cause: str, *, may_pass: bool = True, wait_seconds: float = 0) -> None:
        super().__init__(cause)
        self.may_pass, self.wait_seconds = may_pass, wait_seconds


class Api:
    def __init__(self, url: str, store: Store) -> None:
        self._url, self._store = url.rstrip("/"), store
        if not (address := re.match(r"https?://(?:[^@/]*@)?(\[[\w:]+\]|[\w.-]+)(:\d+)?(/|$)", url)):
            raise UsageError(f"the API's address must be like http://host:8084, not {url!r}")
        self._interval = 0 if address[1] in _OWN_HOSTS else SECONDS_BETWEEN_REQUESTS
        self._next_turn = 0.0
        self._session = requests.Session()
        self._session.headers["Accept"] = "application/json"

    def about(self, terms: Collection[str]) -> dict[str, list[Assertion]]:
        answers = self._store.api_answers(terms, self._url)
        missing = sorted(set(terms) - answers.keys())
        if (seconds := len(missing) * self._interval) > 30:
            log.info(
                "Asking ConceptNet about %d terms takes about %.0f min at its rate limit. "
                "Answers are kept if you stop; --conceptnet dump has no such limit.",
                len(missing),
                seconds / 60,
            )
        for term in progress.track(missing, "Asking ConceptNet", len(missing)) if missing else ():
            answers[term] = self._fetch(term)
            self._store.save_api_answer(self._url, term, answers[term])
        return {term: edges for term, edges in answers.items() if edges}

    def _fetch(self, term: str) -> list[Assertion]:
        found: list[Assertion] = []
        query = {"node": f"/c/en/{term}", "other": "/c/en", "limit": str(_PAGE_EDGES)}
        offset = 0
        while offset < _MOST_EDGES:
            edges, following = self._page_with_retries({**query, "offset": str(offset)})
            found += edges
            if following <= offset:
                break
            offset = following
        if len(found) >= _MOST_EDGES:
            log.warning("The API gives only %d of the edges of %r; the dump has them all.", _MOST_EDGES, term)
        return merged(edge for edge in found if term in (edge.start, edge.end))

    def _page_with_retries(self, query: dict[str, str]) -> tuple[list[Assertion], int]:
        deadline = time.monotonic() + _GIVE_UP_SECONDS
        pauses = iter(_BACK_OFF_SECONDS)
        while True:
            time.sleep(max(0, self._next_turn - time.monotonic()))
            self._next_turn = time.monotonic() + self._interval
            try:
                return self._page(query, min(_TIMEOUT_SECONDS, max(deadline - time.monotonic(), 1)))
            except _Failure as failure:
                pause = next(pauses, None)
                # A server that says when to come back is up, so that wait does not count against it.
                deadline += failure.wait_seconds
                if pause is None or not failure.may_pass or time.monotonic() + pause > deadline:
                    raise ZsarError(
                        f"ConceptNet's API at {self._url} failed ({failure}); its answers so far are kept. "
                        "Use --conceptnet dump to download the official dump, --conceptnet FILE for one that "
                        "you have, or --conceptnet none (CONCEPTNET=... with make)"
                    ) from failure
                if failure.wait_seconds > 5:
                    log.info("ConceptNet asks for a pause of %.0f s.", failure.wait_seconds)
                time.sleep(max(pause, failure.wait_seconds))

    def _page(self, query: dict[str, str], timeout: float) -> tuple[list[Assertion], int]:
        """The page's edges, and the next page's offset, or 0."""
        try:
            response = self._session.get(f"{self._url}/query", params=query, timeout=timeout)
        except requests.Timeout as error:
            raise _Failure("no answer") from error
        except requests.RequestException as error:
            raise _Failure("the connection failed") from error
        if response.status_code == 429:
            asked = response.headers.get("Retry-After", "")
            wait = float(asked) if asked.isdecimal() else _RATE_WINDOW_SECONDS
            raise _Failure("HTTP 429", may_pass=wait <= _LONGEST_RETRY_AFTER_SECONDS, wait_seconds=wait)
        if not response.ok:
            raise _Failure(f"HTTP {response.status_code}", may_pass=response.status_code >= 500)
        try:
            return parse_page(response.json())
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise _Failure("its answer is not a ConceptNet page") from error


def parse_page(page: dict[str, Any]) -> tuple[list[Assertion], int]:
    if page.get("error", {}).get("status", 404) != 404:  # 404 inside a page means "no such term"
        raise ValueError(page["error"])
    edges = []
    for edge in page["edges"]:
        start, end = (edge[side].get("term") or edge[side]["@id"] for side in ("start", "end"))
        if start.startswith("/c/en/") and end.startswith("/c/en/"):
            relation = edge["rel"]["@id"].removeprefix("/r/")
            edges.append(Assertion(start.split("/")[3], relation, end.split("/")[3], float(edge["weight"])))
    # The link is not percent-encoded, so only its offset can be trusted.
    link = page.get("view", {}).get("nextPage") or ""
    return edges, int(parse_qs(link.partition("?")[2]).get("offset", ["0"])[-1])
