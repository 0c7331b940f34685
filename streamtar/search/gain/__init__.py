"""The default method. It ranks by `share ** breadth * (mean up - baseline)` and lists only what is significant.

cuts, axes      each attribute as at most 254 bins
proposals       the best conditions on a histogram of those bins
singles         conditions from the exact tables
pairs, beam     conjunctions from the sample
significance    what chance could not explain
redundancy      what the better ones do not explain
discovery       all of these, in order
independence    the same question without a sample
method          the entry point
"""
