"""The paper's one-shot method: what it recommends, and what that does for a linear model."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lfe_plugins import LFETransformer, recommend

X, y = load_breast_cancer(return_X_y=True, as_frame=True)

for paradigm in recommend(X, y, model="linear", max_features=5):
    print(f"{paradigm.score:.2f}  {paradigm.transformation}({', '.join(paradigm.features)})")

# The method verifies nothing, so measure it yourself.
for name, features in (("raw", "passthrough"), ("paper", LFETransformer("linear", "paper"))):
    model = make_pipeline(features, StandardScaler(), LogisticRegression(max_iter=1000))
    print(f"{name}: F1 {cross_val_score(model, X, y, scoring='f1_macro').mean():.3f}")
