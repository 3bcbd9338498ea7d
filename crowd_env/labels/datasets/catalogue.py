"""The public data sets, and their download. Most studies state no licence, so none is shipped."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import platformdirs

from crowd_env.errors import InputError
from crowd_env.files import write_atomically

HOST = "https://raw.githubusercontent.com"
REPOSITORY = "yuan-li/truth-inference-at-scale/621789b2d57324d3559dc973b2613d2296d73f55/data"
SOURCES = Path(__file__).with_name("sources")
TIMEOUT = 30  # seconds of silence
PAUSES = (1, 4)  # seconds before each further try


class Entry(NamedTuple):
    """Where a set lies under `REPOSITORY`, whose work it is, and the SHA-256 of its two files."""

    path: str
    study: str
    label_hash: str
    truth_hash: str
    repository: str = ""
    """Where it is not `REPOSITORY`."""


class Converted(NamedTuple):
    """A set that `conversions` makes from the files listed under its name in `SOURCES`."""

    study: str


CATALOGUE: dict[str, Entry | Converted] = {
    "rte": Entry(
        "SpectralMethodsMeetEM/rte",
        "Snow et al. 2008 (textual entailment)",
        "2ad788bb36cf9206c496ffdf5e4dec466a1de420bc0c403404e9d3367024ff66",
        "c30bcc6dcdfd703e6e435c24ac7e2da56d85e687be398c365d2b2656c8e7f3cb",
    ),
    "bluebird": Entry(
        "SpectralMethodsMeetEM/bluebird",
        "Welinder et al. 2010 (bird species)",
        "e9362c5b1af0dbace899acf1dd8c597dbdf25350285776bea0cf5255bc7bdfa3",
        "6ee30f25a19156cbb2741a8990ccae3bc1d0b60f17c3d560936d442a630d83e8",
    ),
    "dog": Entry(
        "SpectralMethodsMeetEM/dog",
        "Zhou et al. 2012 (dog breeds)",
        "c240c0efc442e4936b35f28424d66fb04e687c0f29b254af94c26e15a71aa820",
        "b299494a7aba3cf5abcd3b0e002f6e899f3e1f1d864a26703325db355555cb76",
    ),
    "web": Entry(
        "SpectralMethodsMeetEM/web",
        "Zhou et al. 2012 (search relevance)",
        "90b6e66284288079fab48593c61fb7949f964d007fce077b13d21d0b7ab43211",
        "1b215fe642b88107fc07c0f4b9169b70e178f3a65f76926ea1fbeb86fd688c4d",
    ),
    "trec": Entry(
        "SpectralMethodsMeetEM/trec",
        "the TREC 2011 crowdsourcing track (relevance)",
        "8bfc1d6036ab5b9e489755db7ea89be80a1ec0fe523527cf7966cb52f662696b",
        "e66a5ae31d542fcf1dc929d568d2f9489245fe201e48ff322b7de1f19f9e5dd6",
    ),
    "product": Entry(
        "crowd_truth_inference/d_jn-product",
        "Wang et al. 2012 (product matching)",
        "525098daa3d9aa4919160ecef7daaf65a42d2b92c01ffbb5b5ff17b63110b366",
        "cd86cc6574fa1693520085eb4b4919e6676afbdffbf53b708edadeeb0150d2f6",
    ),
    "fact_eval": Entry(
        "crowdscale2013/fact_eval",
        "CrowdScale 2013 (fact checking)",
        "c8be134ea9adb9fe5984657dcd1894dce89ba93a539a600a62654c801d6e6d3a",
        "5e0ea8af9d225cd4d03e175d279e5ab00958c6f74c3ebf85b068a271a83ad741",
    ),
    "face": Entry(
        "crowd_truth_inference/s4_Face Sentiment Identification",
        "Mozafari et al. 2014 (facial expressions)",
        "fc10f625183432f6ed82d783ec0afb4a2e79009843a1c20757baad5c4e469686",
        "503987498b22b586a34bd9211cce88bf4fbb436396ccae3fd5e19a64a5a8dee9",
    ),
    "weather": Entry(
        "active-crowd-toolkit/CF_amt",
        "Venanzi et al. 2015 (weather sentiment)",
        "6b016e49c6a166960f83ec246350ad2fbb34229348e85db84809477f49f15c5a",
        "b6fb9e58d0f026751ad33a57c3dea28389c2b957b77271bb127380f5f0935b8b",
    ),
    "polarity": Entry(
        "active-crowd-toolkit/SP",
        "Rodrigues et al. 2013 (sentiment polarity)",
        "f7925ededbb2586bb8c787d29d0dc0fc28103daee5d436e683b42d555780e467",
        "26546f7031104001c4aa134268fe0a5df74e35b5ca7e7b7e56967849024e3ab3",
    ),
    "adult": Entry(
        "crowd_truth_inference/s5_AdultContent",
        "Ipeirotis et al. 2010 (ratings of web pages)",
        "d72988724f7cdd628ce21fa1aaabecc4d03aef21bf59644d9e4033b774ac9a32",
        "1c52c5d528d16e031360d87ce384a80611bf23dedd5c7cfddf2c8ffc058772cb",
    ),
    "labelme": Entry(
        "LabelMe",
        "Rodrigues et al. 2017 (scenes)",
        "0c78cab2236405ce8e75767a54195a8c69426ae023a93c003fb6193cd00bceda",
        "ddda01c6cbf9790561d094a66cc9ca457bd8915131332d6a2834e7c9bd819700",
        "liiuhaao/CrowdFM/b08f4e70b258f332a4c8e11195a3082f390adc55/data",
    ),
    "dbpedia": Converted("Marchesin, Silvello and Alonso 2024 (facts of a knowledge graph)"),
    "llmjudge": Converted("Rahmani et al. 2025, and TREC's assessors (passage relevance)"),
    "sketch": Converted("Geirhos et al. 2021 (objects in sketches)"),
    "summeval": Converted("Fabbri et al. 2021, with judges by Calderon et al. 2025 (summaries)"),
    "arena": Converted("Zheng et al. 2023, with judges by Chatzi et al. 2024 (chatbots' replies)"),
}


def download(name: str) -> Path:
    """The folder of a catalogue set in the user's cache, fetched unless it is there and intact."""
    entry = CATALOGUE[name]
    root = os.environ.get("CROWD_CACHE") or platformdirs.user_cache_dir("crowd-env")
    folder = Path(root, "data", name)
    if isinstance(entry, Entry):
        for file, digest in (("label.csv", entry.label_hash), ("truth.csv", entry.truth_hash)):
            remote = f"{entry.repository or REPOSITORY}/{entry.path}/{file}"
            _fetch(name, remote, digest, folder / file)
        return folder

    from crowd_env.labels.datasets import conversions  # loads pandas

    files = [
        _fetch(name, f"{repository}/{path}", digest, folder / "sources" / path)
        for repository, path, digest in pinned_files(name)
    ]
    for file, table in conversions.tables(getattr(conversions, name)(files)).items():
        content = table.to_csv(index=False, lineterminator="\n").encode()
        if not (folder / file).exists() or (folder / file).read_bytes() != content:
            write_atomically(folder / file, content)
    return folder


def pinned_files(name: str) -> Iterator[tuple[str, str, str]]:
    """The `owner/repository/commit`, path and SHA-256 of each file of a converted set."""
    repository = ""
    for line in (SOURCES / f"{name}.txt").read_text().splitlines()[1:]:
        first, second = line.split()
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
