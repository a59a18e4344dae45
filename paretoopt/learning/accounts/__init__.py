"""The parts of the accounts rule: the book, the descent of a declaration, and the bets."""
