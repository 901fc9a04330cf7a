"""N-tuple networks whose nodes are RAMs that learn: Allinson and Kolcz's general memory network.

``addressing``, ``wisard``, ``regression``, ``sllup`` and ``solnn`` hold the models, and are light
to import. ``classifier``, ``regressors`` and ``clusterer`` are the scikit-learn estimators.
"""
