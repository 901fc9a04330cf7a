"""Beiu's constructive classifier: comparisons, an AND for each hyper-box, an OR for each class."""
