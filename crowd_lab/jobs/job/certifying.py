"""A job's way to its certificate. Each call reads the ledger, and takes the next step:

1. Buy what is cheap beside the expert.
2. Learn from the expert's labels, mostly of doubtful items, which would go to the expert anyway.
3. Freeze the order, and have the expert check the sample.
4. Send the doubtful end to the expert.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from crowd_env.core.roster import EXPERT, MODEL, POOL
from crowd_env.errors import InputError
from crowd_env.labels.columns import listing
from crowd_lab.jobs.aggregate.final import label_positions
from crowd_lab.jobs.exports import aggregated
from crowd_lab.jobs.job.buying import Buyer
from crowd_lab.jobs.job.certificate import (
    Certificate,
    best_sample,
    freeze,
    least_draws,
    most_errors,
)
from crowd_lab.jobs.job.contents import load
from crowd_lab.jobs.job.ledger import Ledger
from crowd_lab.jobs.next.batch import Batch
from crowd_lab.jobs.prices import money
from crowd_lab.jobs.summary import counted
from crowd_policies.voi.batch import NO_REQUESTS, Requests

PANEL = 0.2  # of the expert's price: models that cost no more together label every item
CROWD = 0.5  # of the expert's price, and of the budget: the most that goes to all the others
STEPS = 8  # a round of the others' labels costs the expert's expected bill over this
AT_RANDOM = 0.2  # of the items to learn from
LEARNED = 0.5  # of the expert's expected labels, which are bought before the order is frozen
WAIT = "The next step needs the pending answers. Add them, or give them up with --cancel."


def stored_certificate(ledger: Ledger) -> Certificate | None:
    return Certificate(**arrays) if (arrays := ledger.arrays("certificate")) else None


def note_progress(ledger: Ledger) -> None:
    """Store where the certificate stands, for `status`."""
    if frozen := stored_certificate(ledger):
        trusted = load(ledger).trusted()
        ledger["certificate"] = {
            "drawn": int(frozen.drawn.sum()),
            "waiting": len(frozen.waiting(trusted)),
            "seen": int((trusted >= 0).sum()),
        }


def _is_step(batch: Batch) -> bool:
    """Whether there was something to ask for, even if the batch's size did not allow it."""
    return bool(batch.size or batch.notes)


class Certifier:
    def __init__(self, buyer: Buyer) -> None:
        self.buyer, self.ledger, self.table = buyer, buyer.ledger, buyer.table
        roster, self.trusted = buyer.roster, buyer.contents.trusted()
        self.unseen = np.flatnonzero(self.trusted < 0)
        self.errors = most_errors(self.ledger["max_error"], self.table.n_items)
        self.by_price = np.argsort(roster.price, kind="stable")
        experts = (roster.kind == EXPERT) & (roster.capacity != 0) & ~np.isnan(roster.price)
        if not experts.any():
            raise InputError(
                "--max-error is about the expert's labels, and the job has no expert to ask. Give "
                "--roster a worker of the kind expert, with a price if others have one."
            )
        self.expert_price, self.dearest = np.sort(roster.price[experts])[[0, -1]]
        is_cheap = roster.price <= CROWD * self.expert_price
        self.crowd = buyer.can_ask & (roster.kind != EXPERT) & is_cheap
        self.has_label = self.table.answer_counts() > 0
        if self.table.predictions is not None:
            self.has_label |= np.isfinite(self.table.predictions[:, 0])

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.ledger["seed"], *purpose])

    def _for_crowd(self, budget: float | None) -> float:
        """What is left of the money for those who are no experts."""
        most = CROWD * min(self.expert_price * self.table.n_items, budget or math.inf)
        spent = (row["spent"] for row in self.buyer.status["workers"] if row["kind"] != "expert")
        pending = self.buyer.orders.pending.worker
        pending = pending[np.append(self.buyer.roster.kind, 0)[pending] != EXPERT]
        return max(float(most - sum(spent) - self.buyer.prices(pending).sum()), 0)

    def _too_little(self, least: float) -> InputError:
        """`least` is what the certificate is known to need from here on."""
        used = self.buyer.status["spent"] + self.buyer.status["pending"]
        if frozen := stored_certificate(self.ledger):
            is_known = (self.trusted[frozen.item[frozen.drawn]] >= 0).all()
            most = self.dearest * len(frozen.waiting(self.trusted) if is_known else self.unseen)
        else:
            roster = self.buyer.roster
            each = np.inf if POOL in roster.kind[self.crowd] else roster.price[self.crowd].sum()
            most = self.dearest * len(self.unseen)
            most += min(self._for_crowd(None), each * len(self.unseen))
        enough = math.ceil(round(100 * (used + most), 6)) / 100
        return InputError(
            f"The budget cannot pay for the certificate. A --budget of {money(enough)} is sure to, "
            f"and it takes at least {money(used + least)}. What it does not need is not spent."
        )

    def check_budget(self) -> None:
        """Refuse a budget that even flawless cheap labels would overrun."""
        draws = int(least_draws(np.zeros(1, int), len(self.unseen), self.errors)[0])
        cheapest = self.buyer.roster.price[self.crowd].min(initial=self.expert_price)
        bare = max(np.count_nonzero(~self.has_label[self.unseen]) - draws, 0)
        if (least := draws * self.expert_price + bare * cheapest) > self.buyer.remaining + 1e-9:
            raise self._too_little(least)

    def _from_panel(self, funds: float) -> Batch:
        roster, bought, parts = self.buyer.roster, 0.0, [NO_REQUESTS]
        models = self.by_price[(self.crowd & (roster.kind == MODEL))[self.by_price]]
        for worker in models[roster.price[models].cumsum() <= PANEL * self.expert_price + 1e-12]:
            own = self.buyer.assign(worker, self.unseen)
            if (bought := bought + len(own.item) * roster.price[worker]) > funds + 1e-9:
                break
            parts.append(own)
        return self.buyer.batch(Requests(*np.hstack(parts)))

    def _from_crowd(self, funds: float) -> Batch:
        """A label for each item, and more while they put labels right for less than the expert."""
        buyer, is_unseen = self.buyer, self.trusted < 0
        if (bare := is_unseen & ~self.has_label).any():
            first = buyer.roster.price[self.crowd].min() * bare.sum()
            if (batch := buyer.by_value(round(first, 9), self.crowd, bare)).size:
                return batch
        size = min(self.expert_price * self._load / STEPS, funds)
        batch = buyer.by_value(round(size, 9), self.crowd, is_unseen)
        pays = (batch.gain or 0) * self.expert_price >= max(batch.cost or 0, self.expert_price)
        return batch if pays else buyer.batch()

    @cached_property
    def _fitted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The unseen items that have a label, that label, and its chance of being wrong."""
        items = self.unseen[self.has_label[self.unseen]]
        if not len(items):
            return items, items, np.zeros(0)
        result = aggregated(self.table, "auto", self.buyer.loss)
        return items, label_positions(result)[items], 1 - result.confidence[items]

    @cached_property
    def _load(self) -> float:
        """About how many more labels the expert will give."""
        return len(self.unseen) - best_sample(np.sort(self._fitted[2]), self.errors)[1]

    def _to_learn_from(self) -> np.ndarray:
        items, _, doubt = self._fitted
        seen, size = self.table.n_items - len(self.unseen), self.table.n_items
        few = int(min(size / 10, 2 * math.sqrt(size)))
        enough = LEARNED * (seen + self._load)
        if len(items) <= self.errors or seen >= max(few, 0.8 * enough):
            return items[:0]
        count = few - seen if seen < few else math.ceil(min(enough - seen, 3 * seen + 1))
        rng = self._rng(0, seen)
        order = items[np.lexsort((rng.random(len(items)), -doubt))]
        doubtful, others = np.split(order, [count - int(AT_RANDOM * min(count, few))])
        return rng.permutation(
            np.append(doubtful, rng.permutation(others)[: count - len(doubtful)])
        )

    def _from_experts(self, items: np.ndarray) -> Batch:
        """The cheapest experts' labels for those of `items` that none of them has pending."""
        buyer, pending, parts = self.buyer, self.buyer.orders.pending, [NO_REQUESTS]
        is_expert = np.append(buyer.roster.kind == EXPERT, False)
        items = items[~np.isin(items, pending.item[is_expert[pending.worker]])]
        if (least := len(items) * self.expert_price) > buyer.remaining + 1e-9 and len(items):
            raise self._too_little(least)
        for worker in self.by_price[(is_expert[:-1] & buyer.can_ask)[self.by_price]]:
            parts.append(buyer.assign(worker, items))
            items = items[~np.isin(items, parts[-1].item)]
        return buyer.batch(Requests(*np.hstack(parts)))

    def _before_freezing(self) -> Batch | None:
        funds = self._for_crowd(self.ledger["budget"])
        if _is_step(batch := self._from_panel(funds)):
            return batch
        if self.buyer.status["pending_labels"]:
            return self.buyer.batch(note=WAIT)
        if self.crowd.any() and (batch := self._from_crowd(funds)).size:
            return replace(batch, buys_little=False)  # it spares the expert
        if not (self.buyer.can_ask & (self.buyer.roster.kind == EXPERT)).any():
            return self.buyer.batch(note="The next step needs the expert.")
        batch = self._from_experts(self._to_learn_from())
        return batch if _is_step(batch) else None

    def next_batch(self) -> Batch:
        if not (frozen := stored_certificate(self.ledger)):
            if not self.buyer.status["pending_labels"]:
                self.check_budget()
            if batch := self._before_freezing():
                return batch
            frozen = freeze(*self._fitted, self.errors, self._rng(1))
            self.ledger.store_arrays("certificate", **frozen._asdict())
            self.ledger.note_change()
        note_progress(self.ledger)
        waiting = frozen.waiting(self.trusted)
        if not len(waiting):
            return self.buyer.batch(note="The job is certified, and needs no more labels.")
        # The sample first, since it tells what the rest will cost.
        drawn = np.intersect1d(waiting, frozen.item[frozen.drawn])
        batch = self._from_experts(drawn)
        if _is_step(batch) or _is_step(batch := self._from_experts(waiting)):
            return batch
        if self.buyer.status["pending_labels"]:
            return self.buyer.batch(note=WAIT)
        return self.buyer.batch(
            note=f"The certificate lacks the expert's label for {counted(len(waiting), 'item')} "
            f"({listing(self.table.item_ids[waiting], 6)}), and no expert can be asked. Add the "
            "expert's answers, or give them as --gold."
        )
