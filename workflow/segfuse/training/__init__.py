"""One training loop, for teachers, probes and the student."""
