"""Load the model once in the driver, and resolve the settings against it."""

from collections import Counter
from dataclasses import replace
from itertools import islice

import torch

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import by_name
from saliency_ops.engine.hardware import workers_hardware
from saliency_ops.engine.judge import find_judge
from saliency_ops.engine.model import Model, prepare
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation import games
from saliency_ops.evaluation.metrics.registry import MetricSpec, parse_metric
from saliency_ops.evaluation.metrics.rehearsal import rehearse_metrics
from saliency_ops.explainers.learned import LEARNED, TEACHER, can_be_learned
from saliency_ops.explainers.options import Layer
from saliency_ops.explainers.rehearsal import rehearse
from saliency_ops.explainers.selection import select_explainers
from saliency_ops.explainers.specs import parse_spec, parse_specs, split_spec
from saliency_ops.models.checkpoint import Checkpoint, load_checkpoint
from saliency_ops.models.choices import RUNNER_UP
from saliency_ops.models.kinds import Kind
from saliency_ops.problems.base import Head
from saliency_ops.problems.classes import MultiLabel, SingleLabel, Thresholded
from saliency_ops.problems.tokenizing import added_markers
from saliency_ops.tasks.audit.resolved import (
    GAMES,
    LABEL,
    PREDICTED,
    Pinned,
    PlannedExplainer,
    PlannedMetric,
    Resolved,
    wording_of,
)
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.gold import names_in
from saliency_ops.tasks.corpus.labels import find_class, parse_label_map
from saliency_ops.tasks.idf.choice import NO_IDF, IdfChoice, choose_idf
from saliency_ops.tasks.idf.tables import vocabulary_id
from saliency_ops.tasks.settings import AuditSettings

_CHECKED_LABELS = 50_000
_MOST_STRAY_SHARE = 0.01  # of rows with several labels, which in a single-label corpus are slips
_NEEDED = {"rationale": "the spans that people marked", "mask": "the images' masks", "label": "the gold answers"}


def resolve(settings: AuditSettings, corpus: Corpus) -> tuple[Resolved, list[str]]:
    """The resolved settings, and notices."""
    metrics = list(dict.fromkeys(spec for text in settings.metric for spec in parse_metric(text)))
    named = [split_spec(text)[0] for text in settings.explainer]
    source = settings.source()
    checkpoint = load_checkpoint(source)
    _check_pairing(checkpoint, corpus.columns)
    # On the CPU, so that the driver holds no memory on the workers' GPUs.
    model = prepare(checkpoint, "fp32", settings.choices(), settings.engine, torch.device("cpu"))
    head, layer_count = model.problem.head, model.engine.layer_count
    kind, in_pairs = checkpoint.kind, bool(corpus.columns.text_pair)
    if kind is not Kind.IMAGES:
        _check_reads(model, in_pairs)
    corpus = corpus.with_classes(head.classes, head.tags)
    is_declared = kind is Kind.FUNCTION or kind.is_prompted or bool(checkpoint.module.config.problem_type)
    _check_labels(settings, corpus, head, is_declared)
    targets = {
        each if each in (PREDICTED, LABEL) else find_class(each, head.target_names, f"--target {each}")
        for each in settings.target
    }
    if targets == {head.foil} and head.foil in head.classes:
        raise InputError(f"--target and --foil both name {head.foil}. Name another class, or --foil {RUNNER_UP}.")
    rehearse_metrics(model, metrics)
    planned_metrics = _metrics(settings, corpus, metrics)
    parse_specs(settings.explainer, layer_count)  # before a decoder is downloaded
    asked = select_explainers(model, settings.explainer or None, settings.decoder, settings.allow_pickle)
    asked += ["random"] if planned_metrics and not any(each.is_yardstick for each in named) else []
    rehearse(model, parse_specs(asked, layer_count), bool(planned_metrics), in_pairs)
    hardware = workers_hardware(settings.precision, settings.gpus_per_worker)
    idf, idf_notices = IdfChoice(source=NO_IDF), list[str]()
    if kind is not Kind.IMAGES:
        vocabulary = None if kind is Kind.FUNCTION else vocabulary_id(checkpoint.processor)
        idf, idf_notices = choose_idf(settings.idf, vocabulary, settings.tokenizer or settings.model)
    has_cues = settings.trials and kind not in (Kind.IMAGES, Kind.ANSWERS, Kind.ENTITIES)
    judge, judge_notices = find_judge(settings.judge, settings.allow_pickle) if has_cues else (None, [])
    thresholds = head.thresholds if isinstance(head, Thresholded) else {}
    may_learn = not (settings.explainer or settings.decoder) and TEACHER in asked and can_be_learned(model.problem)
    resolved = Resolved(
        model=Pinned.of(source),
        decoder=Pinned.of(model.decoder.source) if model.decoder else None,
        judge=Pinned.of(judge) if judge else None,
        classes=list(head.classes),
        choices=replace(settings.choices(), thresholds=thresholds, foil=head.foil),
        head=head.kind,
        reads_images=kind is Kind.IMAGES,
        max_length=model.problem.inputs.max_length,
        precision="fp32" if kind is Kind.FUNCTION else hardware.precision,
        engine=model.engine.name,
        gpu_count=hardware.gpu_count,
        explainers=[each for text in asked for each in _explainers(text, layer_count)],
        when_large=_explainers(LEARNED, layer_count)[0] if may_learn else None,
        metrics=planned_metrics,
        targets=sorted(targets),
        idf=idf,
        trials=0 if kind is Kind.IMAGES else settings.trials,
        has_sentences=kind is not Kind.IMAGES,
        markers=[] if kind in (Kind.IMAGES, Kind.FUNCTION) else added_markers(checkpoint.processor),
        tags=list(head.tags),
        wording=wording_of(model.problem, settings.choices()),
    )
    if hardware.precision == "int8" and model.engine.name != "tuned":
        model.notices.append(f"The {model.engine.name} engine has no int8, and computes in fp32.")
    slow = [] if settings.address else hardware.notices
    return resolved, corpus.notices + model.notices + slow + idf_notices + judge_notices


def _check_pairing(checkpoint: Checkpoint, columns: Columns) -> None:
    name, kind = checkpoint.name, checkpoint.kind
    if kind is Kind.IMAGES and not columns.image:
        raise InputError(f"{name} classifies images. Give it a folder of them, or name their column with --image.")
    if kind is not Kind.IMAGES and columns.image:
        raise InputError(f"{name} reads text, not images. Name a column with --text, or use a ViT or DeiT classifier.")
    if kind is Kind.ANSWERS and not columns.text_pair:
        raise InputError(
            f"{name} answers questions. Name their column with --text, and the contexts' with --text-pair."
        )


def _check_reads(model: Model, in_pairs: bool) -> None:
    """A prompt, an embedding model or a function takes either single texts or pairs."""
    (example,) = model.problem.encode([("Is it?", "Fine.") if in_pairs else "Fine."])
    if model.checkpoint.kind is Kind.FUNCTION:
        model.engine.outputs([Variant(example)])


def _check_labels(settings: AuditSettings, corpus: Corpus, head: Head, is_declared: bool) -> None:
    parse_label_map(settings.label_map, (*head.classes, *head.tags))
    if LABEL in settings.target and not corpus.has_labels:
        raise InputError("Explaining the gold label needs labels. Name their column with --label, or set --target.")
    named = {by_name(column, head.classes) for column in settings.label} - {None}
    if (
        head.kind == MultiLabel.kind
        and named
        and not all(file.labelling for file in corpus.files if file.columns.label)
    ):
        raise InputError(
            f"--label {settings.label[0]} speaks of one class only. The labels need a 0/1 column for each of the"
            f" model's classes ({', '.join(head.classes)}), or one column that lists them."
        )
    if head.kind == SingleLabel.kind and settings.head == "auto" and not is_declared and corpus.has_labels:
        labels = (file.label_of(record) for file in corpus.files for record in file.records())
        counts = Counter(filter(None, islice(labels, _CHECKED_LABELS)))
        several = [label for label in counts if len(names_in(label, head.classes)) > 1]
        if sum(counts[label] for label in several) > _MOST_STRAY_SHARE * counts.total():
            raise InputError(
                f"Some rows have several labels, such as {settings.redactor()(several[0])[:60]!r}, and the config of"
                f" {settings.model} does not say whether it can predict several. Pass --head multi-label if it was"
                " trained so, or else --head single-label."
            )


def _explainers(text: str, layer_count: int) -> list[PlannedExplainer]:
    explainer, typed = split_spec(text)
    candidates = []
    if isinstance(layer := explainer.options.get("layer"), Layer) and typed.get("layer", layer.fallback) == "auto":
        every = ",".join(f"{key}={value}" for key, value in (typed | {"layer": "all"}).items())
        # Not the last: after it, only the position that the head reads has a gradient.
        candidates = [str(spec) for spec in parse_spec(f"{explainer.name}:{every}", layer_count)[:-1]]
    facts = {key: getattr(explainer, key) for key in ("name", "version", "decodes", "is_yardstick")}
    return [PlannedExplainer(spec=str(spec), candidates=candidates, **facts) for spec in parse_spec(text, layer_count)]


def _metrics(settings: AuditSettings, corpus: Corpus, metrics: list[MetricSpec]) -> list[PlannedMetric]:
    plays_games = settings.games and not settings.metrics_only
    planned = [PlannedMetric(spec=GAMES, name=GAMES, version=games.VERSION, is_game=True)] if plays_games else []
    for spec in metrics:
        metric = spec.metric
        if metric.needs and not any(getattr(file.columns, metric.needs) for file in corpus.files):
            raise InputError(f"{spec.name} needs {_NEEDED[metric.needs]}. Name their column with --{metric.needs}.")
        planned.append(PlannedMetric(spec=str(spec), name=spec.name, version=metric.version, is_game=metric.is_game))
    return planned
