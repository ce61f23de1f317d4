"""All that can be wrong with an audit's input, found before anything is started or written."""

from pydantic import BaseModel

from saliency_ops.models.source import Source
from saliency_ops.tasks.corpus.labels import parse_label_map
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.idf.choice import IdfChoice, choose_idf
from saliency_ops.tasks.idf.tables import check_table, vocabulary_id
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.terminal import notice, waiting


class Pinned(BaseModel):
    """A model's files, and their hash when they were checked."""

    source: Source
    fingerprint: str

    @classmethod
    def of(cls, source: Source) -> "Pinned":
        return cls(source=source, fingerprint=source.fingerprint())


class Method(BaseModel):
    """An explainer's spec, and what the driver must know of it."""

    explainer: str
    name: str
    version: int
    decodes: bool
    is_yardstick: bool


class Checked(BaseModel):
    """The settings as this machine and this model resolve them."""

    model: Pinned
    decoder: Pinned | None
    classes: list[str]
    max_length: int
    precision: str
    engine: str
    gpu_count: int
    methods: list[Method]
    games_version: int
    idf: IdfChoice


def check_audit(settings: AuditSettings) -> Checked:
    store = Store.at(settings.store)
    store.check_writable()
    corpus = open_corpus(settings, store.root)
    if settings.idf not in ("wikipedia", "corpus"):
        check_table(settings.idf)
    with waiting("Loading the model"):
        checked, notices = _check_model(settings)
    for message in corpus.notices + notices:
        notice(message)
    return checked


def _check_model(settings: AuditSettings) -> tuple[Checked, list[str]]:
    # Imported here, so that a mistyped file or column is reported at once.
    import torch

    from saliency_ops import games
    from saliency_ops.engine.hardware import best_device, resolve_precision
    from saliency_ops.explainers.run import rehearse
    from saliency_ops.explainers.specs import parse_specs, split_spec
    from saliency_ops.models.checkpoint import load_checkpoint
    from saliency_ops.models.decoder import find_decoder
    from saliency_ops.models.model import prepare, slow_precision_notices
    from saliency_ops.models.source import locate

    asked = list(settings.explainer)
    methods = [split_spec(text)[0] for text in asked]
    if settings.games and not any(method.is_yardstick for method in methods):
        asked.append("random")
    checkpoint = load_checkpoint(source := locate(settings.model, settings.allow_pickle))
    parse_label_map(settings.label_map, checkpoint.classes)
    # On the CPU, so that the driver holds no memory on the workers' GPUs.
    model = prepare(checkpoint, "fp32", settings.max_length, settings.engine, torch.device("cpu"))
    specs = parse_specs(asked, model.engine.layer_count)
    if any(spec.method.decodes for spec in specs):
        model.decoder = find_decoder(checkpoint, model.engine, settings.decoder, settings.allow_pickle)
    rehearse(model, specs, plays_games=bool(settings.games))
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
        methods=[
            Method(
                explainer=str(spec),
                name=spec.name,
                version=spec.method.version,
                decodes=spec.method.decodes,
                is_yardstick=spec.method.is_yardstick,
            )
            for spec in specs
        ],
        games_version=games.VERSION,
        idf=idf,
    )
    return checked, model.notices + slow_precision_notices(precision, best_device()) + idf_notices
