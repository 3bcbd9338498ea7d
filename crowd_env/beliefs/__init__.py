"""What a requester believes, and how one answer changes it.

Each belief is a `@compiled` NamedTuple that holds one episode per lane `e`, with these methods:

- `reset(e, obs)`: back to the prior. Returns the expected number of right labels, G0.
- `expect(e, item, obs)`: prefetch what an answer about `item` will touch. It may do nothing.
- `forecast(e, item, worker)`: the expected rise in that number from one more answer, R.
- `update(e, item, worker, label)`: take an answer in. Returns the realised rise.
- `moved_by(item)`: the range of items that an answer about `item` can change.
- `credit(e, item, truth)`: 1 if the item's label is `truth`, 1/n in a tie of n, else 0.
- `show(e, item, worker, obs)`, `show_all(e, obs)`: write what an answer changed, or everything.
"""
