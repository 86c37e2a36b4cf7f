"""Pausing and forgetting.

`forgetting` runs three steps. `selection` works out what a request means, and changes nothing. That is saved as
`tombstones`, which hold only ids, times and hashes. Then `purge` erases whatever they forbid: here at once, and on
every other machine when it sees them.
"""
