"""Writes api.md from the docstrings of the public names. `make api-docs` runs it."""

import inspect
import re
import textwrap
from pathlib import Path

import zsar

HEADING = """# Python API

`make api-docs` writes this page from the docstrings. Examples assume `import numpy as np`, `import zsar` and
`from zsar import hoi, skeleton`. Names that are not listed here may change in any release.
"""
MODULES = [zsar, zsar.skeleton, zsar.hoi]
WITH_METHODS = {f"zsar.{name}" for name in ("Classifier", "Engine", "Evaluation", "Graph", "Model", "Scorer")}


def public_names():
    for module in MODULES:
        for name in sorted(module.__all__, key=str.lower):
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value


def signature(value):
    if inspect.isclass(value) and (issubclass(value, Exception) or value is zsar.Scorer):
        return ""
    bare = [
        part.replace(annotation=part.empty)
        for part in inspect.signature(value).parameters.values()
        if part.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def as_markdown(docstring):
    text, *sections = re.split(r"^(Args|Attributes|Returns|Example):\n", docstring, flags=re.MULTILINE)
    parts = [text.strip()]
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            parts.append(f"```pycon\n{body.replace('  # doctest: +SKIP', '')}\n```")
        elif title == "Returns":
            parts.append(f"**Returns:** {body}")
        else:
            parts.append(re.sub(r"^(\w[\w, ]*):", r"- `\1`:", body, flags=re.MULTILINE))
    return "\n\n".join(parts)


def entry(name, value):
    call = textwrap.fill(name + signature(value), 116, subsequent_indent="    ")
    lines = [f"## {name}", f"```text\n{call}\n```", as_markdown(inspect.getdoc(value))]
    members = vars(value).items() if inspect.isclass(value) else ()
    for member, method in ((member, getattr(value, member)) for member, _ in members if not member.startswith("_")):
        if callable(method) and method.__doc__ and name in WITH_METHODS:
            summary = " ".join(inspect.getdoc(method).split("\n\n")[0].split())
            lines.append(f"`.{member}{signature(method)}`: {summary}")
    return "\n\n".join(lines)


def page():
    return "\n\n".join([HEADING.strip(), *(entry(name, value) for name, value in public_names())]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
