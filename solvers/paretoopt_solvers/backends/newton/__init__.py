"""Branch and bound with Newton's method at each node: for costs under kl, and for ellipsoids.

`tree` adds the ranges to the union, and `costs` and `rows` measure it for one call.
`nearest` has it searched. `relaxation` solves a node, with `tableau` for its algebra.
For curved unions, `ellipsoids`, `curved` and `tangents` extend `tree`, `nearest` and `relaxation`.
"""
