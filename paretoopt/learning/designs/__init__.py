"""The ways of sampling. A design turns a plan into asks, and a block's results into residuals to bet on."""
