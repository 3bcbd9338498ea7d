"""`low-rank` against SciPy's sparse SVD, and against crowd-kit's KOS where that is installed."""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

import crowd_env
from crowd_env.aggregation.base import Answers
from crowd_env.aggregation.spectral import low_rank
from crowd_lab.benchmark.speed import Measurement, Work, race
from crowd_lab.oneshot import SimulatedCrowd, assign
from crowd_lab.oneshot.system import as_answers


def _answers(n_items: int) -> Answers:
    batches = assign(n_items, 10, 10)
    return as_answers(n_items, batches, SimulatedCrowd(n_items, 0.3)(batches))


def _work(job: Callable[[], object], labels: int) -> Work:
    def run() -> float:
        job()
        return labels

    return run


def _against_svds(answers: Answers) -> Measurement:
    """Ours starts from the rows and ends with probabilities; SciPy is handed the matrix."""
    matrix, labels = csr_array((2.0 * answers.label - 1, answers[:2])), len(answers.item)
    ours = _work(partial(low_rank.fit, answers), labels)
    theirs = _work(partial(svds, matrix, k=1, random_state=0), labels)
    return race(f"low-rank, {answers.n_items:,} tasks", "labels", ours, "SciPy svds", theirs)


def _against_kos(answers: Answers) -> Measurement:
    """Both start from the same DataFrame."""
    frame = pd.DataFrame({"task": answers.item, "worker": answers.worker, "label": answers.label})
    ours, theirs = _work(partial(crowd_env.aggregate, frame, "low-rank"), len(frame)), None
    if importlib.util.find_spec("crowdkit"):
        from crowdkit.aggregation import KOS

        theirs = _work(partial(KOS().fit_predict, frame), len(frame))
    name = f"low-rank from a frame, {answers.n_items:,} tasks"
    return race(name, "labels", ours, "crowd-kit KOS", theirs, rounds=3)


def measure() -> Iterator[Measurement]:
    """On (10, 10) graphs at q = 0.3."""
    yield _against_svds(_answers(50_000))
    yield _against_kos(_answers(2_000))
