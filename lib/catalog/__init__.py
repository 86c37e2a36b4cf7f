"""The local, disposable mirror of the store and of staging, through which everything is read.

Only this package names its tables. Others read them through `episodes` (as `memory.episodes`, `visible` or `public`),
`files`, `pages`, `snapshots`, `fact_files`, `edit_files` and `vanished`.
"""
