"""Load the model once in the driver, and resolve the settings against it."""

import torch

from saliency_ops import games
from saliency_ops.engine.hardware import best_device, resolve_precision
from saliency_ops.errors import InputError
from saliency_ops.explainers.options import Layer
from saliency_ops.explainers.run import rehearse
from saliency_ops.explainers.specs import parse_spec, parse_specs, split_spec
from saliency_ops.metrics.registry import parse_metric
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.decoder import find_decoder
from saliency_ops.models.model import prepare, slow_precision_notices
from saliency_ops.models.source import locate
from saliency_ops.tasks.checked import GAMES, LABEL, PREDICTED, Checked, Measure, Method, Pinned
from saliency_ops.tasks.corpus.labels import find_class, parse_label_map
from saliency_ops.tasks.idf.choice import choose_idf
from saliency_ops.tasks.idf.tables import vocabulary_id
from saliency_ops.tasks.settings import AuditSettings


def resolve(settings: AuditSettings) -> tuple[Checked, list[str]]:
    """The resolved settings, and notices."""
    asked, measures = list(settings.explainer), _measures(settings)
    methods = [split_spec(text)[0] for text in asked]
    if measures and not any(method.is_yardstick for method in methods):
        asked.append("random")
    checkpoint = load_checkpoint(source := locate(settings.model, settings.allow_pickle))
    parse_label_map(settings.label_map, checkpoint.classes)
    targets = {
        each if each in (PREDICTED, LABEL) else find_class(each, checkpoint.classes, f"--target {each}")
        for each in settings.target
    }
    # On the CPU, so that the driver holds no memory on the workers' GPUs.
    model = prepare(checkpoint, "fp32", settings.max_length, settings.engine, torch.device("cpu"))
    layer_count = model.engine.layer_count
    specs = parse_specs(asked, layer_count)
    if any(method.decodes for method in methods):
        model.decoder = find_decoder(checkpoint, model.engine, settings.decoder, settings.allow_pickle)
    rehearse(model, specs, plays_games=bool(measures))
    precision = resolve_precision(settings.precision, best_device())
    idf, idf_notices = choose_idf(settings.idf, vocabulary_id(checkpoint.tokenizer), settings.model)
    checked = Checked(
        model=Pinned.of(source),
        decoder=Pinned.of(model.decoder.source) if model.decoder else None,
        classes=checkpoint.classes,
        max_length=model.problem.max_length,
        precision=precision,
        engine=model.engine.name,
        gpu_count=torch.cuda.device_count(),
        methods=[method for text in asked for method in _methods(text, layer_count)],
        measures=measures,
        targets=sorted(targets),
        idf=idf,
    )
    return checked, model.notices + slow_precision_notices(precision, best_device()) + idf_notices


def _methods(text: str, layer_count: int) -> list[Method]:
    method, typed = split_spec(text)
    candidates = []
    if isinstance(layer := method.options.get("layer"), Layer) and typed.get("layer", layer.fallback) == "auto":
        every = ",".join(f"{key}={value}" for key, value in (typed | {"layer": "all"}).items())
        # Not the last: after it, only the position that the head reads has a gradient.
        candidates = [str(spec) for spec in parse_spec(f"{method.name}:{every}", layer_count)[:-1]]
    facts = {key: getattr(method, key) for key in ("name", "version", "decodes", "is_yardstick")}
    return [Method(explainer=str(spec), candidates=candidates, **facts) for spec in parse_spec(text, layer_count)]


def _measures(settings: AuditSettings) -> list[Measure]:
    plays_games = settings.games and not settings.metrics_only
    measures = [Measure(spec=GAMES, name=GAMES, version=games.VERSION)] if plays_games else []
    for spec in dict.fromkeys(spec for text in settings.metric for spec in parse_metric(text)):
        if spec.metric.needs_rationale and not settings.rationale:
            raise InputError(f"{spec.name} needs the spans that people marked. Name their column with --rationale.")
        measures.append(Measure(spec=str(spec), name=spec.name, version=spec.metric.version))
    return measures
