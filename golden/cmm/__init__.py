"""Filer and Austin's correlation matrix memory, and an index of records that is kept in one."""
