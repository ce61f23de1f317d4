"""Each paper's own choices of explainers, target and metrics. Options that the user gives overrule them."""

PROTOCOLS: dict[str, dict[str, tuple[str, ...]]] = {
    "dls": {
        "explainer": ("decoded-gradcam", "gradcam:layer=0", "random:draws=20"),
    },
    "attcat": {
        "explainer": (
            "attcat:specials=masked",
            "cat",
            "raw-attention",
            "rollout",
            "grads",
            "att-grads",
            "partial-lrp:rules=joint",
            "transformer-attribution",
        ),
        "target": ("label",),
        "metric": ("aopc:form=code", "log_odds:form=code", "kendall_tau:form=code"),
    },
    "gradsam": {
        "explainer": (
            "gradsam",
            *(f"gradsam:variant={variant}" for variant in ("att", "att-grad", "att-grad-r", "att-x-att-grad")),
            "gradient",
            "raw-attention",
        ),
        "target": ("label",),
        "metric": ("keep_f1", "drop_f1"),
    },
    "chefer": {
        "explainer": (
            "transformer-attribution:start=last",
            "partial-lrp",
            "full-lrp",
            "attention-gradcam",
            "rollout",
            "raw-attention",
        ),
        "target": ("label",),
        "metric": ("token_f1:k=10+20+30+40+50+60+70+80",),
    },
    "chefer-images": {
        "explainer": (
            "transformer-attribution:start=2",
            "partial-lrp",
            "full-lrp",
            "attention-gradcam",
            "rollout:start=2",
            "raw-attention",
        ),
        "metric": ("positive_auc", "negative_auc"),
    },
}
