"""The kinds of teacher, as the config gives them. Only `load` imports torch."""
