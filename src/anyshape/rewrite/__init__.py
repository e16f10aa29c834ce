"""The machinery that rewrites run on: rules, their driver, and pass pipelines."""
