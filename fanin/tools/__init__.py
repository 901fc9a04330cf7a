"""Finding, installing and running outside tools. No other module starts a process."""
