"""The crash checker: it feeds a job, does it harm at random moments, and judges what the outputs hold.

A new kind of source or output joins with one subclass of Source or Output in checker.py, and a line in test_crash.py.
"""
