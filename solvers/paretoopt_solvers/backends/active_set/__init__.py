"""Branch and bound over a polyhedral union, with a dual active-set method at each node.

`tree` whitens the union, `rows` measures it for one call, and `nearest` has it searched.
`relaxation` solves a node, with `basis` and `equalities` for its algebra, and cuts by `graph`.
"""
