"""Reports as single HTML files, which need no network and in which users' text stays text.

A template extends `base.html`, fills its block `content`, and has the macros of `parts.html`.
"""

import base64
import datetime
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

import crowd_env
from crowd_env.files import write_atomically
from crowd_lab.reporting.figures import figure_bytes


def picture(figure: Figure) -> str:
    """A figure as the `src` of an image. An SVG in an `img` runs no script."""
    return "data:image/svg+xml;base64," + base64.b64encode(figure_bytes(figure, ".svg")).decode()


def write_page(path: Path, template: str, title: str, **values: Any) -> None:
    """Write a page from a file in `templates`. Every value is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("crowd_lab.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["picture"] = picture
    page = templates.get_template(template)
    date = datetime.date.today().isoformat()
    version = crowd_env.__version__
    write_atomically(path, page.render(title=title, date=date, version=version, **values))
