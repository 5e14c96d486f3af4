"""The checks for methods of every task."""

import torch

from absahub.contract.subject import Subject, require, require_close
from absahub.modeling import load_model
from absahub.modeling.external.pretrained import load_encoder, quiet_transformers
from absahub.tasks import get_task

_OVERFITTING_STEPS = 300


def ignores_padding(subject: Subject) -> None:
    sentences = subject.task.SENTENCES
    for sentence, together in zip(
        sentences, subject.outputs(subject.model, sentences), strict=True
    ):
        [alone] = subject.outputs(subject.model, [sentence])
        require_close(alone, together, f"{sentence['text']!r} scores otherwise in a batch")


def survives_save_and_load(subject: Subject) -> None:
    with quiet_transformers():
        subject.model.save_pretrained(subject.folder / "checkpoint")
    loaded = load_model(subject.folder / "checkpoint")
    outputs = (subject.outputs(model, subject.task.SENTENCES) for model in (subject.model, loaded))
    for before, after in zip(*outputs, strict=True):
        require_close(before, after, "The scores changed with save and load", within=1e-6)


def trains_every_parameter(subject: Subject) -> None:
    parameters = subject.model.named_parameters()
    idle = [n for n, p in parameters if p.requires_grad and (p.grad is None or not p.grad.any())]
    require(not idle, f"No gradient reaches {', '.join(idle)}")
    # A layer in a plain list would be neither trained nor saved.
    for module in subject.model.modules():
        for name, value in vars(module).items():
            hidden = isinstance(value, list | tuple) and any(
                isinstance(item, torch.nn.Module) for item in value
            )
            require(not hidden, f"{name} is a plain list of layers. Use nn.ModuleList")


def starts_from_the_seed(subject: Subject) -> None:
    first, second = subject.new_model().state_dict(), subject.new_model().state_dict()
    unlike = [name for name in first if not torch.equal(first[name], second[name])]
    require(not unlike, f"The same seed starts these differently: {', '.join(unlike)}")


def keeps_the_pretrained_encoder(subject: Subject) -> None:
    if source := subject.settings.model.get("encoder"):
        pretrained = load_encoder(source).state_dict()
        for name, weight in subject.new_model().encoder.state_dict().items():
            require(torch.equal(weight, pretrained[name]), f"encoder.{name} was overwritten")


def overfits(subject: Subject) -> None:
    model, sentences = subject.new_model(), subject.task.learnable(subject.method)
    task, examples = get_task(model.task), model.processor.encode(sentences)
    for step in subject.steps(model, sentences):
        if step % 5 == 0:
            score = task.score(sentences, model.predict(examples), model.config).metrics
            if score[task.select_on] > 0.999:
                return
            require(step < _OVERFITTING_STEPS, f"After {step} steps on a handful it has {score}")


CHECKS = [
    ignores_padding,
    survives_save_and_load,
    trains_every_parameter,
    starts_from_the_seed,
    keeps_the_pretrained_encoder,
    overfits,
]
