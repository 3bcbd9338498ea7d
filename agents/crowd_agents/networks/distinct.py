"""Finding the few distinct states among the many items of a batch."""

import numpy as np
import torch
from torch import Tensor

from crowd_env.core.randomness import fingerprint
from crowd_env.jit import jit


@jit
def _number_states(states: np.ndarray, codes: np.ndarray, firsts: np.ndarray) -> int:
    """Number the states by their 64-bit fingerprints, in order of appearance. Returns how many."""
    n_rows, n_items, width = states.shape
    size = 2
    while size < 2 * n_rows * n_items:
        size *= 2
    table, marks, count = np.zeros(size, np.int32), np.empty(n_rows * n_items, np.int64), 0
    for row in range(n_rows):
        for item in range(n_items):
            same = row > 0  # along an episode, all items but one are as they were
            for column in range(width):
                same &= states[row, item, column] == states[row - 1, item, column]
            if same:
                codes[row, item] = codes[row - 1, item]
                continue
            mark = 0
            for column in range(width):
                mark = fingerprint(mark, states[row, item, column])
            slot = mark & (size - 1)
            while table[slot] and marks[table[slot] - 1] != mark:
                slot = (slot + 1) & (size - 1)
            if not table[slot]:
                marks[count], firsts[count] = mark, row * n_items + item
                count += 1
                table[slot] = count
            codes[row, item] = table[slot] - 1
    return count


def distinct(states: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows of a batch-by-item-by-state tensor, and each item's index among them."""
    values = states.detach().to("cpu", torch.float32).contiguous().numpy()
    codes = np.empty(values.shape[:2], np.int64)
    firsts = np.empty(codes.size, np.int64)
    count = _number_states(values, codes, firsts)
    chosen = torch.from_numpy(firsts[:count]).to(states.device)
    return states.flatten(0, 1).index_select(0, chosen), torch.from_numpy(codes).to(states.device)
