"""Options that several commands share."""

import json
import re
from typing import Annotated, Any

import typer

from crowd_env.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Env = Annotated[str, typer.Option("--env", metavar="ID", help="The environment.")]
Jobs = Annotated[int, typer.Option(min=1, help="How many cores to use. Results do not change.")]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        metavar="P",
        help="A name, 'name,option=value', module:attribute, or a trained folder. Repeatable.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="An environment argument, with a JSON value. Repeatable."
    ),
]


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """`key=value` pairs as a dict. A value is JSON, or a bare word such as `gain`."""
    settings = {}
    for pair in pairs or []:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise InputError(f"Expected key=value, such as n_items=20, not {pair!r}.")
        try:
            settings[key] = json.loads(text)
        except json.JSONDecodeError:
            if text.startswith(("[", "{", "(", '"')):
                raise InputError(
                    f"The value in {pair!r} is not JSON. Write a list as in 'prior=[4,4]'."
                ) from None
            settings[key] = text
    return settings


def split_options(text: str) -> tuple[str, list[str]]:
    """The name and the pairs of `cvar,alpha=0.3`. A comma inside brackets belongs to a value."""
    name, *pairs = re.split(r",(?![^\[]*\])(?![^=]*\])", text)
    return name.strip(), pairs
