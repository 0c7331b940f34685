"""TAR4.1 and TAR3: one random search, and a score each.

premises      whether there is anything to search for
pool          the ranges that a candidate may hold
rounds        the lives/rounds search, and the climb that finishes it
tar4, tar3    each method's score, from evidence to findings
"""
