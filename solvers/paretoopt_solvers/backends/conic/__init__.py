"""The `cvxpy` backend: each piece as a conic program.

For curved pieces and for kl the tree is searched lazily: solve the constraints chosen so far, and branch on a
union that the point violates. `newton` refines a solution, and its point is kept only if it is feasible and
no dearer than a feasible one of Clarabel's. A piece is empty only if Clarabel finds it so at equal weights.
"""
