"""What got worse between two windows, and why.

scales        the outcome as harm: on a scale where effects add, and again for its tail alone
expectation   what each kind of event usually gets, learned from the earlier window
rates         segments that depart from that in the later window
ratios        which of the rules that the search meets is best, if the outcome is yes or no
tails         the same, for a few outcomes that lie far out
totals        in place of the last three, for rows of yes/no totals that repeat over time
combinations  what each of those rows usually gets, as `proportions`
weighing      how `ratios`, `tails` and `totals` choose among rules
mix           segments that were always bad, and became more common
"""
