"""Getting every edge of a term from an API whose pages overlap.

The server sorts by weight alone, and anew for each page. Among equal weights an edge may therefore be on two pages, and
another on none. The pages' lengths still add up to the true number, which shows when some are missing.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kg.conceptnet.assertions import RELATIONS, Assertion

Query = dict[str, str]
# By each edge's own id. None stands for one that is not between two English terms.
Edges = dict[str, Assertion | None]

_PAGE_EDGES = 1000  # the most that the server gives
_MOST_EDGES = 10_000  # where the server's paging ends
# A query that cannot be narrowed is read again with other page breaks, which move the edges that are lost.
_OTHER_PAGE_EDGES = range(_PAGE_EDGES - 13, _PAGE_EDGES // 2, -13)


class Page(NamedTuple):
    edges: Edges
    next_offset: int  # 0 on the last page


def all_edges_of(term: str, ask: Callable[[Query], Page]) -> tuple[list[Assertion], bool]:
    """Its edges to English terms, and whether those are known to be all."""
    found, is_whole = _gathered({"node": f"/c/en/{term}", "other": "/c/en"}, ask)
    return [edge for edge in found.values() if edge], is_whole


def _gathered(query: Query, ask: Callable[[Query], Page]) -> tuple[Edges, bool]:
    found, count = _read(query, _PAGE_EDGES, ask)
    is_cut_off = count >= _MOST_EDGES
    wholes = []
    for part in _narrower(query, found):
        if len(found) >= count and not is_cut_off:
            break
        edges, is_whole = _gathered(part, ask)
        found |= edges
        wholes.append(is_whole)
    if is_cut_off:
        return found, bool(wholes) and all(wholes)
    for page_edges in _OTHER_PAGE_EDGES:
        if len(found) >= count:
            break
        found |= _read(query, page_edges, ask)[0]
    return found, len(found) >= count


def _read(query: Query, page_edges: int, ask: Callable[[Query], Page]) -> tuple[Edges, int]:
    """The edges on all its pages, and how many there should be."""
    found: Edges = {}
    offset = count = 0
    while offset < _MOST_EDGES:
        page = ask(query | {"limit": str(page_edges), "offset": str(offset)})
        found |= page.edges
        count += len(page.edges)
        if page.next_offset <= offset:
            break
        offset = page.next_offset
    return found, count


def _narrower(query: Query, found: Edges) -> Iterator[Query]:
    """Queries that together cover this one: by direction, and then by relation, the commonest first."""
    if "node" in query:
        yield {"start": query["node"], "end": query["other"]}
        yield {"start": query["other"], "end": query["node"]}
    elif "rel" not in query:
        seen = Counter(edge.relation for edge in found.values() if edge)
        for relation in dict.fromkeys([*(name for name, _ in seen.most_common()), *RELATIONS]):
            yield query | {"rel": f"/r/{relation}"}
