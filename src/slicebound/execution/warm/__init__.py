"""Warm starts: on one machine, each job is forked from a process that has done its imports.

Importing torch takes longer than a small job's work. A job is still a process of its own, which
shares nothing with the job before it.
"""
