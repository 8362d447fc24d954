"""Measures malrefine from outside, through its command line: `python -m bench.NAME --help`."""
