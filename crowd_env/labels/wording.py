"""Messages are written for the command line. A Python caller is told of arguments instead."""

import contextlib
import re
import warnings
from collections.abc import Iterable, Iterator

from crowd_env.errors import InputError

SPECIAL = {
    "worker-from-file": "worker_from_file=True",
    "no-platform-gold": "platform_gold=False",
    "exclude-worker": "exclude_workers",
    "extra-class": "extra_classes",
    "class": "classes",
}
FLAG = re.compile(r"""(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?![\w-])( GLOB| (?=['"]))?""")


def with_arguments(message: str) -> str:
    """`message` with `label_col='a'` for `--label-col 'a'`, and so on."""

    def argument(flag: re.Match[str]) -> str:
        return SPECIAL.get(flag[1], flag[1].replace("-", "_")) + ("=" if flag[2] == " " else "")

    return FLAG.sub(argument, message)


@contextlib.contextmanager
def python_caller() -> Iterator[None]:
    """Reword the errors that reach the caller of a public function."""
    try:
        yield
    except InputError as error:
        if error.args and isinstance(error.args[0], str):
            error.args = (with_arguments(error.args[0]), *error.args[1:])
        raise


def warn(messages: Iterable[str], stacklevel: int = 4) -> None:
    """Pass warnings on to the caller of a public function, above `python_caller`."""
    for message in messages:
        warnings.warn(with_arguments(message), stacklevel=stacklevel)
