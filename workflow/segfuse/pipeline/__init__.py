"""The workflow: which jobs a config needs, and what each of them does."""
