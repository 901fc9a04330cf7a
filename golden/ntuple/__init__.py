"""N-tuple RAM networks.

``network`` holds a trained model, and is light to import. ``classifier`` is the scikit-learn
estimator that makes one.
"""
