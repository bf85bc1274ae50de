"""`report.html`: one file that needs no connection, and whose size has a bound."""
