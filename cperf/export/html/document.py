"""Putting the page's markup, styles, scripts and data into one file."""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template

from cperf import __version__

_ASSETS = Path(__file__).with_name("assets")
_STYLES = "theme.css", "shell.css", "rows.css", "code.css", "flame.css"
# All of a page's scripts share one scope, in this order. The last one starts the page.
_SCRIPTS = "dom.js", "route.js", "rows.js", "table.js", "code.js", "overview.js", "shell.js"


def document(title: str, assets: list[str], data: dict[str, object]) -> bytes:
    """`assets` are the page's own scripts and styles.

    The data goes in deflated and in base 64, so nothing in it can be taken for markup.
    """
    style = _read(*_STYLES, *(name for name in assets if name.endswith(".css")))
    script = '"use strict";\n' + _read(*_SCRIPTS, *(n for n in assets if n.endswith(".js")))
    text = json.dumps(data, separators=(",", ":"), check_circular=False, allow_nan=False)
    page = Template(_read("page.html")).substitute(
        title=escape(title),
        version=__version__,
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=b64encode(zlib.compress(text.encode(), 5)).decode(),
    )
    return page.encode()


def _read(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
