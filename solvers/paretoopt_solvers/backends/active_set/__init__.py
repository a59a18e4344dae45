"""Branch and bound over a polyhedral union, with a dual active-set method at each node.

A node starts from its parent's solution, and branches on the union that is furthest from its point. An option
is cut if the cost so far, plus half its squared distance, reaches the best cost found. Convex options go
first, and so does the last call's piece. A search that passes 500 nodes also cuts by the enumeration graph.
A zero weight is solved as the limit of small ones, so such an arm moves no further than it must.

`tree` whitens the union, `rows` measures it for one call, and `nearest` has it searched.
`relaxation` solves a node, with `basis` and `equalities` for its algebra, and cuts by `graph`.
"""
