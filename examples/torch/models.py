"""Real models, each as a function to compile and its inputs."""

from collections.abc import Callable
from typing import Any

import torch

Model = tuple[Callable[..., Any], tuple[torch.Tensor, ...]]


def resnet18() -> Model:
    import torchvision

    return torchvision.models.resnet18().eval().requires_grad_(False), (
        torch.randn(1, 3, 224, 224),
    )


def distilgpt2() -> Model:
    """DistilGPT-2's architecture. What is compiled does not depend on the values of its weights."""
    import transformers

    config = transformers.GPT2Config(n_layer=6, use_cache=False)
    model = transformers.GPT2LMHeadModel(config).eval().requires_grad_(False)
    return lambda tokens: model(tokens).logits, (torch.randint(config.vocab_size, (1, 32)),)


def training() -> Model:
    """The loss of a small convolutional network, whose gradients run() then takes."""
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(
            nn.Conv2d(16, 32, 3),
            nn.GroupNorm(4, 32),
            nn.GELU(),
            nn.AdaptiveAvgPool2d(4),
            nn.Flatten(),
        ),
        *(nn.Linear(512, 64), nn.LayerNorm(64), nn.SiLU(), nn.Linear(64, 10)),
    )

    def loss(images: torch.Tensor, labels: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(model(images), labels)

    return loss, (torch.randn(8, 3, 32, 32), torch.randint(10, (8,)), *model.parameters())


MODELS = {"resnet18": resnet18, "distilgpt2": distilgpt2, "training": training}


def make(name: str) -> Model:
    torch.manual_seed(0)
    return MODELS[name]()


def run(function: Callable[..., Any], inputs: tuple[torch.Tensor, ...]) -> list[torch.Tensor]:
    """The output and, if it has them, its gradients."""
    output = function(*inputs)
    parameters = [tensor for tensor in inputs if tensor.requires_grad]
    return [output.detach(), *(torch.autograd.grad(output, parameters) if parameters else ())]
