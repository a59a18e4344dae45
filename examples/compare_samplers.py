"""Track-and-Stop, the game and APE on COV-BOOST, as in Crepon, Garivier and Koolen (2024).

As there, δ is 0.1 and the threshold is the heuristic one. The samplers are our own versions, which need
fewer samples than the published ones. For a figure, pass the table to `po.plots.comparison`.
"""

import paretoopt as po

trial = po.datasets.covboost()
table = po.compare(
    trial.means,
    noise=trial.noise,
    samplers=["track-and-stop", "game", "ape"],
    stoppings=["heuristic"],
    deltas=[0.1],
    runs=10,
)
print(table.round(1).to_string(index=False))
