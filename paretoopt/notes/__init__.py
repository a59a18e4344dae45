"""Signs that data do not fit the noise model. They widen a table's intervals, and void a study's proof."""
