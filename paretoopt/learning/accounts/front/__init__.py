"""The Pareto front's tree, descended without compiling it (Lemma 8).

An arm is out once some rival is shown to lead it in every score. It is in once, for each rival that is not
out, it is shown to lead in some score, with the tolerance added.
"""
