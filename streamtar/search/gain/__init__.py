"""The default method: a list of rules, each the best on what those above it leave unexplained.

Every search here raises one `Target`, whether that is an outcome, a rare extreme or "is in the later window".

objective      the sums that are kept of a set of events, and the score that follows from them
bits           sets of rows, and sums over them
space          the rules on offer: the binned fields, and the tables' own
proposing/     candidate rules: from histograms of the sample, and from the exact tables
testing/       whether chance, or the luck of time order, could explain a candidate
selecting/     the list: fit the rules so far, search what is left, and word each rule plainly
method         from a stream's evidence to findings
independence   the same without a sample
"""
