"""The kinds of model that can be explained, and how a checkpoint's config tells its own."""

from collections.abc import Sequence
from enum import Enum

from saliency_ops.basics.errors import InputError
from saliency_ops.models.families import IMAGE_FAMILIES

SERVED = (
    "We explain classifiers of texts, pairs and tokens, sentence embeddings, prompted language models, extractive"
    " question answering, ViT and DeiT classifiers, and any function from texts to probabilities."
)
_OTHER_TASKS = ("ForMultipleChoice", "Detection", "Segmentation", "ForCTC", "AudioClassification")


class Kind(Enum):
    """Each is named after the transformers class that loads it."""

    TEXTS = "AutoModelForSequenceClassification"
    ENTITIES = "AutoModelForTokenClassification"
    ANSWERS = "AutoModelForQuestionAnswering"
    IMAGES = "AutoModelForImageClassification"
    CAUSAL = "AutoModelForCausalLM"
    ENCODER_DECODER = "AutoModelForSeq2SeqLM"
    EMBEDDINGS = "AutoModel"
    FUNCTION = ""

    @property
    def is_prompted(self) -> bool:
        return self in (Kind.CAUSAL, Kind.ENCODER_DECODER)


BY_ADAPTER_TASK = {
    "SEQ_CLS": Kind.TEXTS,
    "TOKEN_CLS": Kind.ENTITIES,
    "QUESTION_ANS": Kind.ANSWERS,
    "CAUSAL_LM": Kind.CAUSAL,
    "SEQ_2_SEQ_LM": Kind.ENCODER_DECODER,
}


def kind_of(name: str, model_type: str, architectures: Sequence[str], is_encoder_decoder: bool) -> Kind:
    is_image = model_type in IMAGE_FAMILIES
    for architecture in architectures:
        if architecture.endswith(_OTHER_TASKS) or ("ForImageClassification" in architecture and not is_image):
            raise InputError(f"{name} is a {architecture}. {SERVED}")
        if "ForQuestionAnswering" in architecture:
            return Kind.ANSWERS
        if architecture.endswith("ForTokenClassification"):
            return Kind.ENTITIES
        if architecture.endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")):
            return Kind.ENCODER_DECODER if is_encoder_decoder else Kind.CAUSAL
    return Kind.IMAGES if is_image else Kind.TEXTS
