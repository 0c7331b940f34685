"""The default method. It ranks by `share ** breadth * (mean up - baseline)` and lists only what is significant.

targets, tallies       what is sought, and the four sums of it over a set of events
cuts, axes, members    each attribute as at most 254 bins, and sets of events as bits
proposals              the best conditions on a histogram of those bins
singles                conditions from the exact tables
pairs, beam            conjunctions from the sample
vetting, redundancy    rules with no idle part, which the better ones do not explain
significance, runs     what chance could not explain
discovery              all of these, in order
independence           the same question without a sample
method                 the entry point
"""
