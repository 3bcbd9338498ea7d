"""Whether trusted items were chosen by their true class, which would mislead the second stage.

Choosing them by their answers, as `voi` does, is harmless.
"""

import math

import numpy as np

from crowd_env.core.answers import leaders

FEWEST = 5  # items, under which nothing is concluded
PREFERENCES = (3, 6, 12, 25, 50, 100)  # how many times likelier a wrong label is to be listed
DOUBT = 0.2  # added to the first stage, so that overconfidence alone explains nothing
PROOF = 2.0  # the log likelihood ratio from which one account is clearly better than another
SCARCE_LABELS, SCARCE_LEADS = 0.1, 0.75  # of a class's share among all items
LEAST_SURPRISE = 5.0


def are_corrections(
    first: np.ndarray, items: np.ndarray, labels: np.ndarray, fair_loss: float
) -> bool:
    """Whether the `items` look listed because the `first` stage had them wrong.

    At least half contradict it, and a preference for those accounts for the `labels` clearly
    better than chance does, and about as well as the regression, whose negative log posterior is
    `fair_loss`. Corrections of most of a job are no such list: they show that it is upside down.
    """
    own, leads = (np.arange(len(items)), labels), leaders(first[items])
    wrong = np.count_nonzero(~leads[own])
    if len(items) < FEWEST or not len(items) / 2 <= wrong <= len(first) / 2:
        return False
    doubted = (1 - DOUBT) * first[items] + DOUBT / first.shape[1]
    listed = (doubted * np.where(leads, 1, preference) for preference in (1, *PREFERENCES))
    by_chance, *preferred = (np.log(each[own] / each.sum(axis=1)).sum() for each in listed)
    return max(preferred) > max(by_chance + PROOF, -fair_loss - PROOF)


def classes_left_out(first: np.ndarray, items: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The classes that the trusted `items` all but lack, by their `labels` and the `first` stage.

    A class that the crowd gives to these items as often as to the rest is not left out: then its
    absence from the labels is something to learn.
    """
    leads = leaders(first)
    leads = leads / leads.sum(axis=1, keepdims=True)
    expected = len(items) * leads.mean(axis=0)
    scarce = np.bincount(labels, minlength=len(expected)) <= SCARCE_LABELS * expected
    scarce &= leads[items].sum(axis=0) < SCARCE_LEADS * expected
    # By chance, classes that are expected n times are all absent with odds of about exp(-n).
    surprise = expected[scarce].sum() - math.log(math.comb(len(scarce), int(scarce.sum())))
    return scarce & (surprise > LEAST_SURPRISE)
