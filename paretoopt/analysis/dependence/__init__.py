"""Signs that rows are not independent samples. `signs` says which checks a table gets."""
