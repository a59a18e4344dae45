"""Branch and bound over a polyhedral union under kl, with Newton's method at each node.

`tree` flattens the union, and `costs` and `rows` measure it for one call.
`search` walks it. `relaxation` solves a node, and `tableau` does its algebra.
"""
