"""The ConceptNet Web API, asked politely, with every whole answer kept in the store."""

import logging
import re
import time
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qs

import requests
import tenacity

from kg.conceptnet.assertions import Assertion, merged
from kg.conceptnet.paging import Page, Query, all_edges_of
from kg.conceptnet.sources import ApiDown
from kg.conceptnet.store import Store
from zsar_base import progress
from zsar_base.errors import UsageError

# The public service allows 3,600 requests an hour. A server on this machine needs no pacing.
SECONDS_BETWEEN_REQUESTS = 1.0
_OWN_HOSTS = ("localhost", "127.0.0.1", "[::1]")

_SURELY_ONE_PAGE = 300  # edges, once their senses are merged
_TIMEOUT_SECONDS = 10.0
_BACK_OFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
_GIVE_UP_SECONDS = 15.0  # of trying, pauses aside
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
        # Before 0.4.0 no answer was checked for lost edges, which only one of several pages can have.
        unchecked = self._store.api_answers(terms, self._url)
        answers = {term: edges for term, edges in unchecked.items() if len(edges) < _SURELY_ONE_PAGE}
        answers |= self._store.api_answers(terms, checked := f"{self._url} whole")
        missing = sorted(set(terms) - answers.keys())
        if (seconds := len(missing) * self._interval) > 30:
            log.info(
                "Asking ConceptNet about %d terms takes about %.0f min at its rate limit. Answers are kept if you "
                "stop; --conceptnet dump (CONCEPTNET=dump with make) downloads 498 MB once, and has no such limit.",
                len(missing),
                seconds / 60,
            )
        for term in progress.track(missing, "Asking ConceptNet", len(missing)) if missing else ():
            edges, is_whole = all_edges_of(term, self._page_with_retries)
            answers[term] = merged(edge for edge in edges if term in (edge.start, edge.end))
            if is_whole:
                self._store.save_api_answer(checked, term, answers[term])
            else:
                log.warning("The API gives only some of the edges of %r, so none is kept; the dump has them all.", term)
        return {term: edges for term, edges in answers.items() if edges}

    def _page_with_retries(self, query: Query) -> Page:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, _Failure) and error.may_pass),
            stop=_gives_up,
            wait=_pause,
            reraise=True,
        )
        try:
            return retrying(self._page, query)
        except _Failure as failure:
            raise ApiDown(f"ConceptNet's API at {self._url} failed ({failure})") from failure

    def _page(self, query: Query) -> Page:
        time.sleep(max(0, self._next_turn - time.monotonic()))
        self._next_turn = time.monotonic() + self._interval
        try:
            response = self._session.get(f"{self._url}/query", params=query, timeout=_TIMEOUT_SECONDS)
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


def _pause(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait_seconds", 0)
    if asked > 5:
        log.info("ConceptNet asks for a pause of %.0f s.", asked)
    return max(asked, _BACK_OFF_SECONDS[min(state.attempt_number, len(_BACK_OFF_SECONDS)) - 1])


def _gives_up(state: tenacity.RetryCallState) -> bool:
    trying_seconds = (state.seconds_since_start or 0) - state.idle_for
    return state.attempt_number > len(_BACK_OFF_SECONDS) or trying_seconds > _GIVE_UP_SECONDS


def parse_page(page: dict[str, Any]) -> Page:
    if page.get("error", {}).get("status", 404) != 404:  # 404 inside a page means "no such term"
        raise ValueError(page["error"])
    edges: dict[str, Assertion | None] = {}
    for edge in page["edges"]:
        start, end = (edge[side].get("term") or edge[side]["@id"] for side in ("start", "end"))
        edges[edge["@id"]] = None
        if start.startswith("/c/en/") and end.startswith("/c/en/"):
            relation = edge["rel"]["@id"].removeprefix("/r/")
            edges[edge["@id"]] = Assertion(start.split("/")[3], relation, end.split("/")[3], float(edge["weight"]))
    # The link is not percent-encoded, so only its offset can be trusted.
    link = page.get("view", {}).get("nextPage") or ""
    return Page(edges, int(parse_qs(link.partition("?")[2]).get("offset", ["0"])[-1]))
