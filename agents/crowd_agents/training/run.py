"""A training run: learn, validate, keep the best, and be ready to be killed."""

import contextlib
import copy
import dataclasses
import importlib.util
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from crowd_agents import storage
from crowd_agents.settings import Settings, completed
from crowd_agents.training import learners
from crowd_agents.training.imitation import imitate
from crowd_agents.training.validation import Validation
from crowd_env.core.problem import Problem
from crowd_env.errors import InputError
from crowd_env.locking import sole_writer
from crowd_policies.runtime import track

Record = dict[str, Any]
"""The content of `agent.json`."""

LAST_RATE = 0.02  # of the first learning rate
RUN_FILES = (storage.RECORD, storage.WEIGHTS, storage.CHECKPOINT, "curve.png")
MARGIN = 1.25  # on the track, the next update is taken to be at most this times the longest so far


class _Run:
    """Updates a learner, and now and then validates and saves it."""

    def __init__(self, folder: Path, record: Record, learner: Any, validation: Validation) -> None:
        self.folder, self.record = folder, record
        self.learner, self.validation = learner, validation
        self.best: storage.Tensors = {}
        self.board = _logger(folder)
        self._began = time.perf_counter() - record["seconds"]

    def checkpoint(self) -> None:
        record, weights = self.record, self.learner.network.state_dict()
        if not record["curve"] or record["curve"][-1]["steps"] < record["steps"]:
            point = {"steps": record["steps"], "validation": self.validation.of_weights(weights)}
            record["curve"].append(point)
            if not self.best or point["validation"] >= record["best"]["validation"]:
                record["best"], self.best = point, copy.deepcopy(weights)
            self.board.record(f"validation/{record['metric']}", point["validation"])
            self.board.record(f"validation/{record['baseline']}", record[record["baseline"]])
            self.board.dump(record["steps"])
        record["seconds"] = time.perf_counter() - self._began
        sections = learners.state_of(self.learner) | {"best": self.best}
        storage.write_run(self.folder, record, sections)

    def learn(self, settings: Any, report: Callable[[Record], None]) -> None:
        record, every = self.record, settings.validate_every
        self.checkpoint()
        while not self._is_done(settings):
            report(record)
            before, progress = record["steps"], record["steps"] / settings.steps
            rate = settings.learning_rate * max(1 - progress, LAST_RATE)
            record["steps"] += self.learner.update(rate, progress)
            record["longest_update"] = max(record["longest_update"], record["steps"] - before)
            if record["steps"] // every > before // every or self._is_done(settings):
                self.checkpoint()

    def _is_done(self, settings: Any) -> bool:
        ahead = MARGIN * self.record["longest_update"] * settings.track
        return self.record["steps"] + ahead >= settings.steps


def _stored(folder: Path) -> tuple[storage.Tensors, Record]:
    """The checkpoint of the run in `folder`, and its record."""
    if not any((folder / name).exists() for name in RUN_FILES):
        raise InputError(f"{folder} holds no run to resume. Leave out --resume to start one.")
    if (folder / storage.RECORD).exists():
        storage.read_record(folder)
    checkpoint, record = storage.read_tensors(folder / storage.CHECKPOINT)
    return checkpoint, storage.migrated(record)


def stored_settings(folder: Path) -> Settings:
    return Settings(**_stored(folder)[1]["settings"])


def _continued(stored: Settings, wanted: Settings, folder: Path) -> Settings:
    """The stored settings with the wanted number of steps. Nothing else may differ."""
    ours, theirs = ({**vars(each), **each.env_kwargs} for each in (wanted, stored))
    unset = {**vars(Settings()), "env_id": None, "seed": None, "algo": None}
    for name, value in ours.items():
        allowed = None, theirs.get(name), unset.get(name)
        if name not in ("steps", "env_kwargs") and value not in allowed:
            raise InputError(
                f"The run in {folder} has {name}={theirs.get(name, 'its default')}, not {value}. "
                "Resume it as it is, or train into a new folder."
            )
    return dataclasses.replace(stored, steps=wanted.steps)


def _check_unused(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the run.")
    for name in RUN_FILES:
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds a run ({name}). Add --resume to continue it, "
                "or name another folder."
            )


def _logger(folder: Path) -> Logger:
    if importlib.util.find_spec("tensorboard") is None:
        return Logger(None, [])
    return Logger(None, [TensorBoardOutputFormat(str(folder / "tensorboard"))])


def _new_record(problem: Problem) -> Record:
    shape = {"sizes": [problem.n_items, problem.n_actions], "parts": list(problem.layout)}
    return {"steps": 0, "longest_update": 0, "seconds": 0.0, **shape, "best": None, "curve": []}


def train(
    settings: Settings,
    folder: str | Path,
    resume: bool = False,
    report: Callable[[Record], None] = lambda record: None,
) -> Record:
    """Train into `folder` until `settings.steps` in all, and return the content of `agent.json`.

    `report` gets that record before every rollout.
    """
    folder = Path(folder)
    record: Record = {}
    if resume:
        checkpoint, record = _stored(folder)
        settings = _continued(Settings(**record["settings"]), settings, folder)
    else:
        _check_unused(folder)
        settings = completed(settings)
    validation = Validation(settings)
    with sole_writer(folder, "run"), learners.one_thread():
        if not resume:
            _check_unused(folder)
        record = _new_record(validation.problem) | record
        record |= {
            "track": track.NAME if settings.track else None,
            "metric": validation.metric,
            "baseline": validation.baseline,
            validation.baseline: validation.of_baseline(),
            "settings": dataclasses.asdict(settings),
        }
        learner = learners.make_learner(settings, record["steps"])
        run = _Run(folder, record, learner, validation)
        if resume:
            with storage.intact(folder / storage.CHECKPOINT):
                learners.restore(learner, checkpoint)
            # The release that wrote the run may have scored it by another belief or aggregator.
            run.best = storage.section(checkpoint, "best")
            record["best"] = record["best"] | {"validation": validation.of_weights(run.best)}
        elif settings.imitate:
            record["steps"] = imitate(learner.network, settings)
        with contextlib.closing(run.board):
            run.learn(settings, report)
    report(record)
    return storage.read_record(folder) | {"settings": record["settings"]}
