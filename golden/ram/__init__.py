"""N-tuple networks whose nodes are RAMs that learn: Allinson and Kolcz's general memory network.

``addressing``, ``wisard``, ``regression`` and ``sllup`` hold the models, and are light to import.
``classifier`` and ``regressors`` are the scikit-learn estimators that make them.
"""
