import paretoopt as po


class Declared(po.Problem):
    """A problem with one answer, whose alternatives are `declare(lam)`."""

    def __init__(self, declare):
        self.declare = declare

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return self.declare(lam)


class Escape(po.Problem):
    """The last arm beats each of the others in some row of a cone."""

    def __init__(self, cone):
        self.cone = cone

    def answer(self, means):
        return len(means) - 1

    def alternatives(self, lam, answer):
        return po.all_of(po.any_entry(self.cone @ (lam[answer] - lam[k]) >= 0) for k in range(answer))
