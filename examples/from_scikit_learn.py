"""From a data frame and a grid search to verified Verilog, by two roads.

The cores go into mlp/ and lut/, each with its manifest, C header and data sheet.
"""

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fanin

X, y = load_wine(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

# A pipeline of scikit-learn's own. The scaler is folded into the core, which takes raw values.
pipeline = make_pipeline(StandardScaler(), MLPClassifier(solver="lbfgs", random_state=0))
mlp = GridSearchCV(pipeline, {"mlpclassifier__hidden_layer_sizes": [(3,), (6,)]}, cv=3)
mlp.fit(X_train, y_train)

# One of fanin's estimators, whose size in LUTs is a parameter like any other.
lut = GridSearchCV(fanin.LutClassifier(effort="low"), {"luts": [80, 160]}, cv=3)
lut.fit(X_train, y_train)

for name, search, model in [
    ("mlp", mlp, fanin.convert(mlp.best_estimator_, X_train)),
    ("lut", lut, fanin.Model.from_estimator(lut.best_estimator_)),
]:
    fanin.save(model, f"{name}.fanin")
    fanin.rtl(model, name)
    # A failure is returned, not raised.
    verification = fanin.verify(model, X_test, rtl=name, vectors=10_000)
    if not verification.passed:
        raise SystemExit(f"{name}: {verification.failure}")
    simulated = fanin.predict(model, X_test, on="rtl").predictions
    print(
        f"{name}: {search.best_params_} scores {search.score(X_test, y_test):.1%} in scikit-learn "
        f"and {(simulated == y_test).mean():.1%} in Verilog"
    )
