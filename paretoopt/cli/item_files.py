"""The files that list a test set's items."""


def items_argument(items: str | None) -> int | str | None:
    if items is None or items == "endless":
        return items
    if not items.isdecimal():
        raise ValueError(f"--items takes the number of items in the pool, or endless; got {items!r}")
    return int(items)
