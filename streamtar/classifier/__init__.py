"""SAWTOOTH: incremental Naive Bayes that stops learning while it is right, and resumes when it is not.

cells       dicts and frames to numbers and words
counts      the class counts of every range
loops       classifying and counting, compiled
eras        when to learn
sawtooth    the river estimator
"""

from streamtar.classifier.sawtooth import SawtoothClassifier

__all__ = ["SawtoothClassifier"]
