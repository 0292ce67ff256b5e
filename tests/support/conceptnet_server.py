"""A small invented ConceptNet: as a dump, and behind an HTTP server on loopback that answers as the API does."""

import gzip
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

EDGES = [
    ("/c/en/longbow/n", "UsedFor", "/c/en/archery", 2.0),
    ("/c/en/longbow", "UsedFor", "/c/en/archery/n/wn/act", 3.0),
    ("/c/en/archery", "HasPrerequisite", "/c/en/arrows", 1.0),
    ("/c/en/archery", "RelatedTo", "/c/en/archer", 1.5),
    ("/c/en/archer", "RelatedTo", "/c/en/archery", 1.0),
    ("/c/en/archery/n", "Synonym", "/c/en/archery", 1.0),
    ("/c/en/crossbow", "NotUsedFor", "/c/en/archery", 5.0),
    ("/c/en/archery", "Antonym", "/c/en/bowstring", 5.0),
    ("/c/en/archery", "RelatedTo", "/c/en/teapot", 1.0),
    ("/c/en/archery", "Synonym", "/c/fr/tir_à_l'arc", 1.0),
    ("/c/en/archery", "ExternalURL", "http://example.org/archery", 1.0),
    ("/c/en/arrow", "RelatedTo", "/c/en/longbow", 1.0),
    ("/c/en/oar", "UsedFor", "/c/en/rowing", 2.0),
    ("/c/en/rowing", "RelatedTo", "/c/en/canoeing", 1.0),
    ("/c/en/play_guitar", "HasPrerequisite", "/c/en/guitar", 2.0),
    ("/c/en/acoustic_guitar", "UsedFor", "/c/en/playing_guitar", 2.0),
    ("/c/en/jazz", "dbpedia/genre", "/c/en/guitar", 0.5),
    ("/c/eno/oar", "RelatedTo", "/c/en/rowing", 1.0),
]


def dump_line(start, relation, end, weight):
    details = json.dumps({"dataset": "/d/test", "surfaceText": 'a "weight": 9}', "weight": weight})
    return f"/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t{details}\n"


def write_dump(path, edges=EDGES):
    data = "".join(dump_line(*edge) for edge in edges).encode()
    path.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)
    return path


def api_edge(start, relation, end, weight):
    def node(uri):
        term = "/".join(uri.split("/")[:4]) if uri.startswith("/c/") else uri
        return {"@id": uri, "label": f"a {term}", "term": term}

    return {
        "@id": f"/a/[{relation},{start},{end}]",
        "start": node(start),
        "end": node(end),
        "rel": {"@id": f"/r/{relation}"},
        "weight": weight,
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers))
        fault = server.faults.pop(0) if server.faults else server.always
        if fault == "drop":
            self.connection.close()
        elif fault == "hang":
            time.sleep(1)
        elif isinstance(fault, int):
            self.answer(fault, b"<html><body>Bad Gateway</body></html>", {"Retry-After": "1"} if fault == 429 else {})
        elif fault == "bare 429":
            self.answer(429, b"{}")
        elif fault == "html":
            self.answer(200, b"<html>Sign in to this network</html>")
        elif urlsplit(self.path).path == "/query":
            self.answer(200, json.dumps(self.page(dict(parse_qsl(urlsplit(self.path).query)))).encode())
        else:
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * (fault != "no ranges")
            self.answer(206 if start else 200, server.file[start:], cut=fault == "cut")

    def page(self, query):
        """As the real server does, it sorts by weight anew for each page, in no set order among equals."""
        server = self.server
        offset, limit = int(query.get("offset", 0)), min(int(query["limit"]), server.page_edges)
        ends = [(query["node"], "/c"), ("/c", query["node"])] if "node" in query else [(query["start"], query["end"])]
        edges = [
            edge
            for edge in server.edges
            if any(f"{edge[0]}/".startswith(f"{start}/") and f"{edge[2]}/".startswith(f"{end}/") for start, end in ends)
            and query.get("rel", f"/r/{edge[1]}") == f"/r/{edge[1]}"
        ][:10_000]
        server.shuffle(edges)
        edges.sort(key=lambda edge: -edge[3])
        page = {"edges": [api_edge(*edge) for edge in edges[offset : offset + limit]]}
        if offset + limit < len(edges):
            page["view"] = {"nextPage": f"/query?node={query.get('node')}&offset={offset + limit}&limit={limit}"}
        return page

    def answer(self, status, body, headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """`faults` are served in turn before `always`; None is a proper answer. Other paths serve `file`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.always, server.file = [], [], None, b""
        server.edges, server.page_edges, server.shuffle = EDGES, 3, lambda edges: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
