"""The compiled best response for the Pareto front. It never builds the union.

A removal is a weighted midpoint, or a bisection under kl with ε > 0. An addition is a branch and bound over
φ. Most arms are dismissed by the cost of passing one dominator. A node branches on the rival that is most in
the way, and is cut by a bound on all those left and by the cycle test. Bounds on where the arm can end leave
many rivals one objective only, and those need no branch.

With two objectives, a long front is sorted: only neighbours can remove each other, and an addition is one
sweep. Under a covariance the formulas only bound a piece, and `correlated` searches the few that are left.
"""
