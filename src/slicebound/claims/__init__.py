"""Claims about a model, from one number for each counted row. It needs only NumPy and SciPy.

Read `limits` and then `families`: every certificate from unseen rows is computed by those two.
"""
