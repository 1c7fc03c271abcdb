"""Templates for pages. Whatever reaches one is escaped, and only the page's own style and script may run."""

import base64
import hashlib
from functools import partial
from importlib.resources import files

import jinja2
from markupsafe import Markup

from egvec.tables import counted, figure, printable


def asset(package: str, name: str) -> str:
    return (files(package) / "templates" / name).read_text(encoding="utf-8")


def policy_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Control characters in a name are spelt out, so that none can reorder or hide what is around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def environment(package: str) -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FunctionLoader(partial(asset, package)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    found.filters |= {"figure": figure, "counted": counted}
    return found
