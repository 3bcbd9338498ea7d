"""Tables of text as Markdown and LaTeX."""

import re
from typing import NamedTuple

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "±": r"$\pm$"}
)


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\|<*`\[])", r"\\\1", text)


def _as_latex(text: str) -> str:
    """pandas' own escaping leaves out the caption, and the last five of those characters."""
    return text.translate(_LATEX)


class Table(NamedTuple):
    """The first `text_columns` are words, and the others numbers."""

    header: list[str]
    lines: list[list[str]]
    caption: str
    text_columns: int = 1

    @property
    def _alignments(self) -> list[str]:
        return ["left"] * self.text_columns + ["right"] * (len(self.header) - self.text_columns)

    def markdown(self) -> str:
        import pandas as pd

        frame = pd.DataFrame(self.lines, columns=[*map(_as_markdown, self.header)])
        body = frame.map(_as_markdown).to_markdown(
            index=False, colalign=self._alignments, disable_numparse=True
        )
        return f"{body}\n\n{_as_markdown(self.caption)}\n"

    def latex(self) -> str:
        """A booktabs `table`, with its caption."""
        import pandas as pd

        frame = pd.DataFrame(self.lines, columns=[*map(_as_latex, self.header)]).map(_as_latex)
        style = frame.style.hide().set_table_styles([{"selector": "scriptsize", "props": ":"}])
        return style.to_latex(
            column_format="".join(side[0] for side in self._alignments),
            caption=_as_latex(self.caption),
            hrules=True,
            position_float="centering",
        )
