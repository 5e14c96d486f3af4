"""A plugin with an input of its own: `absahub check --plugin examples/marked_aspect.py`"""

from torch import Tensor, nn

from absahub.modeling import (
    AspectBatch,
    AspectProcessor,
    AspectWindow,
    EncoderClassifier,
    EncoderClassifierConfig,
    register,
)


class MarkedAspectConfig(EncoderClassifierConfig):
    marker: str = "*"


class MarkingProcessor(AspectProcessor):
    def fit(self, config: MarkedAspectConfig, sentences: object) -> None:
        self.settings["marker"] = config.marker

    def own_texts(self, window: AspectWindow) -> dict[str, str]:
        (before, aspect, after), marker = window.parts, self.settings["marker"]
        return {"marked": f"{before}{marker} {aspect} {marker}{after}"}


@register("marked-aspect", paper="An example", sees="position")
class MarkedAspect(EncoderClassifier):
    """The encoder reads the sentence with a marker on each side of the aspect."""

    config: MarkedAspectConfig
    processor_class = MarkingProcessor

    def __init__(self, config: MarkedAspectConfig) -> None:
        super().__init__(config)
        self.classifier = nn.Linear(self.width, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        return self.classifier(self.dropout(self.encode(batch.pieces("marked"))[:, 0]))
