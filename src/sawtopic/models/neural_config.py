"""Construction of the neural solver. PyTorch is imported only when one is built."""

from __future__ import annotations

from typing import Any

from sawtopic.inference.core.solver import Solver
from sawtopic.inference.em.tree import DEFAULT_PASSES
from sawtopic.inference.neural.parameters import Recipe, require_torch
from sawtopic.models.validation import (
    validate_choice,
    validate_optional_integer,
    validate_optional_number,
)

MIN_LEARNING_RATE = 1e-8
RECIPES = {"tuned": Recipe.TUNED, "paper": Recipe.PAPER, "paper-elbo": Recipe.PAPER_ELBO}
PAPER_RECIPE_NAMES = ("paper", "paper-elbo")


def build_neural_solver(
    estimator: Any, dimension_count: int = 0, em_pass_count: int = DEFAULT_PASSES
) -> Solver:
    recipe = RECIPES[validate_choice("recipe", estimator.recipe, tuple(RECIPES))]
    overrides = {
        "n_epochs": validate_optional_integer("n_epochs", estimator.n_epochs),
        "batch_size": validate_optional_integer("batch_size", estimator.batch_size),
        "learning_rate": validate_optional_number(
            "learning_rate", estimator.learning_rate, MIN_LEARNING_RATE
        ),
    }
    require_torch(type(estimator).__name__)
    from sawtopic.inference.neural.solver import NeuralSolver

    return NeuralSolver(
        estimator._name,
        recipe,
        dimension_count,
        em_pass_count,
        {name: value for name, value in overrides.items() if value is not None},
        estimator.device,
    )


def get_unused_neural_params(recipe: Any) -> dict[str, str]:
    explanation = f'recipe="{recipe}" trains in PyTorch alone. Distribute it with torchrun.'
    return {"scheduler": explanation} if recipe in PAPER_RECIPE_NAMES else {}
