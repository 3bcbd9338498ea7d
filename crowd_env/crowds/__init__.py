"""Who answers.

Each crowd is a `@compiled` NamedTuple that holds one episode per lane `e`:

- `draw(e, key, obs)` makes the episode's hidden values, and writes any public ones into `obs`.
- `expect(e, item)` prefetches what an answer about `item` will touch. It may do nothing.
- `answer(e, item, worker, slot)` returns who answered (-1 if nobody knows) and the label.
- `truth[e, item]` is the right class, or -1.
"""
