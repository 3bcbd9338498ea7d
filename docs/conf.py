"""Sphinx's settings. The source folder is the repository, so links work there and on the site."""

import importlib

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

import crowd_env

project, author, release = "crowd-env", "The crowd-env authors", crowd_env.__version__
copyright = author
extensions = ["myst_nb", "sphinx.ext.autodoc"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "docs/_build", "docs/jupyter_execute", "runs"]

myst_heading_anchors = 3
myst_fence_as_directive = ["math"]
nb_execution_mode = "off"  # the notebooks are stored with their outputs, and the tests run them

default_role = "literal"  # docstrings write code as Markdown does
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"

html_theme, html_title, html_extra_path = "furo", "crowd-env", ["index.html"]

for package in ("crowd_env", "crowd_policies", "crowd_agents", "crowd_lab", "crowd_lab.oneshot"):
    module = importlib.import_module(package)  # whose names load late, out of autodoc's sight
    vars(module).update({name: getattr(module, name) for name in module.__all__})


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)  # Pygments has none
