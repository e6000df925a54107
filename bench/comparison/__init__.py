"""Runs the benchmarks, and reports on them. bench/compare.py is the command."""
