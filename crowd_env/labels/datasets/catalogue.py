"""The public data sets, and their download. Most studies state no licence, so none is shipped."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import platformdirs

from crowd_env.errors import InputError
from crowd_env.files import write_atomically

HOST = "https://raw.githubusercontent.com"
SOURCES = Path(__file__).with_name("sources")
TIMEOUT = 30  # seconds of silence
PAUSES = (1, 4)  # seconds before each further try

CATALOGUE = {
    "rte": "Snow et al. 2008 (textual entailment)",
    "bluebird": "Welinder et al. 2010 (bird species)",
    "dog": "Zhou et al. 2012 (dog breeds)",
    "web": "Zhou et al. 2012 (search relevance)",
    "trec": "the TREC 2011 crowdsourcing track (relevance)",
    "product": "Wang et al. 2012 (product matching)",
    "fact_eval": "CrowdScale 2013 (fact checking)",
    "face": "Mozafari et al. 2014 (facial expressions)",
    "weather": "Venanzi et al. 2015 (weather sentiment)",
    "polarity": "Rodrigues et al. 2013 (sentiment polarity)",
    "adult": "Ipeirotis et al. 2010 (ratings of web pages)",
    "labelme": "Rodrigues et al. 2017 (scenes)",
    "dbpedia": "Marchesin, Silvello and Alonso 2024 (facts of a knowledge graph)",
    "llmjudge": "Rahmani et al. 2025, and TREC's assessors (passage relevance)",
    "sketch": "Geirhos et al. 2021 (objects in sketches)",
    "summeval": "Fabbri et al. 2021, with judges by Calderon et al. 2025 (summaries)",
    "arena": "Zheng et al. 2023, with judges by Chatzi et al. 2024 (chatbots' replies)",
}
"""Each set's study. Its files are listed under its name in `SOURCES`."""


def download(name: str) -> Path:
    """The folder of a catalogue set in the user's cache, fetched unless it is there and intact."""
    from crowd_env.labels.datasets import conversions  # loads pandas

    root = os.environ.get("CROWD_CACHE") or platformdirs.user_cache_dir("crowd-env")
    folder, convert = Path(root, "data", name), getattr(conversions, name, None)
    fetched = folder / "sources" if convert else folder
    files = [
        _fetch(name, f"{repository}/{path}", digest, fetched / path)
        for repository, path, digest in pinned_files(name)
    ]
    for file, table in conversions.tables(convert(files)).items() if convert else ():
        content = table.to_csv(index=False, lineterminator="\n").encode()
        if not (folder / file).exists() or (folder / file).read_bytes() != content:
            write_atomically(folder / file, content)
    return folder


def pinned_files(name: str) -> Iterator[tuple[str, str, str]]:
    """The `owner/repository/commit`, path and SHA-256 of each of a set's files."""
    repository = ""
    for line in (SOURCES / f"{name}.txt").read_text().splitlines()[1:]:
        first, second = line.split(maxsplit=1)
        if line.startswith(" "):
            yield repository, second, first
        else:
            repository = f"{first}/{second}"


def _fetch(name: str, remote: str, digest: str, target: Path) -> Path:
    import pooch

    address = f"{HOST}/{quote(remote)}"
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    for pause in (*PAUSES, None):
        try:
            pooch.retrieve(
                address, f"sha256:{digest}", target.name, target.parent, downloader=downloader
            )
            return target
        except (OSError, ValueError) as error:
            cause, may_pass = _cause(error)
        if pause is None or not may_pass:
            break
        time.sleep(pause)
    raise InputError(
        f"Could not download {name!r} from {address} to {target.parent}: {cause}. Try again "
        f"later, or set CROWD_DATA to a folder that holds {name}/label.csv and {name}/truth.csv."
    )


def _cause(error: Exception) -> tuple[str, bool]:
    """Why a download failed, and whether another try may help."""
    if not isinstance(error, OSError):
        return "its hash is wrong", False
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status == 429:
        return "the server has had too many requests from this address (HTTP 429)", True
    if status is not None:
        return f"the server answered HTTP {status}", status >= 500
    if error.strerror:  # from the disk
        return error.strerror, False
    return f"the network failed ({type(error).__name__})", True
