"""Autoencoders of a table that can also make new rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from graphae import models, nn, training
from graphae.messages import InputError
from graphae.models import settings
from graphae.models.rows.autoencoder import RowAutoencoder, TableAutoencoder

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

_MOST_CODES_FITTED = 50_000


class Generative(RowAutoencoder):
    """Decodes draws from N(0, I) or, where the latent is a `FittedGaussian`, from that."""

    abilities: ClassVar = RowAutoencoder.abilities | {"samples"}

    def sample(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """New rows in the user's units. The seed is by default the model's."""
        self._require_fitted()
        if count < 1:
            raise InputError(f"ask for at least one sample, not {count}")
        device = training.pick_device(self.device)
        with training.seeded(self.seed if seed is None else seed, device) as rng:
            draws = training.Samples.of(rng.standard_normal((count, self.code_width)), device)
            return self._decoded(training.Samples.of(self._collect(draws, self._prior_codes), device), sampling=True)

    def _prior_codes(self, draws: nn.Batch) -> Tensor:
        latent = self.network_.latent
        return latent.from_standard(draws.dense) if isinstance(latent, nn.FittedGaussian) else draws.dense

    def _learn(self, samples: training.Samples, rng: np.random.Generator) -> training.History:
        history = super()._learn(samples, rng)
        if isinstance(latent := self.network_.latent, nn.FittedGaussian):
            codes = samples.at_most(_MOST_CODES_FITTED).map(self.network_.encode)
            latent.fit(latent.mean.new_tensor(codes))
        return history


def variational(loss: str, beta: float, inputs: models.RowInputs) -> dict[str, Any]:
    """The latent and the objectives that make an autoencoder variational: minus the bound, per cell."""
    return {"latent": nn.GaussianLatent(), "objectives": [nn.CellLikelihood(loss), nn.KLDivergence(beta / inputs.size)]}


class VAE(Generative, TableAutoencoder):
    """The variational autoencoder: each row's code is a Gaussian, held near N(0, I)."""

    name = "vae"
    paper = "Kingma and Welling (2014), Auto-Encoding Variational Bayes"

    beta: settings.Beta = 1.0

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return self.assemble(inputs, self.dense_encoder(inputs, outputs=2), **variational(self.loss, self.beta, inputs))


class AAE(Generative, TableAutoencoder):
    """A discriminator presses the codes, taken together, toward N(0, I)."""

    name = "aae"
    paper = "Makhzani et al. (2016), Adversarial Autoencoders"

    strength: settings.Strength = 0.05

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return self.assemble(
            inputs, penalties=[nn.Adversary(self.widths(inputs)[-1], (64, 64), self.lr, self.strength)]
        )


class Bayesian(Generative, TableAutoencoder):
    """Learns a distribution over its weights, and so can say how unsure a reconstruction is."""

    name = "bayesian"
    paper = "Yong and Brintrup (2022)"
    abilities: ClassVar = Generative.abilities | {"uncertainty"}

    prior_std: Annotated[settings.Positive, Field(description="Standard deviation of the weights' prior.")] = 0.3

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        widths = self.widths(inputs)
        up, down = nn.BayesianPerceptron(widths, self.activation), nn.BayesianPerceptron(widths[::-1], self.activation)
        divergence = nn.WeightDivergence([up, down], self.prior_std, 1 / (inputs.count * inputs.size))
        return nn.Autoencoder(
            encoder=nn.DenseEncoder(up),
            latent=nn.FittedGaussian(widths[-1]),
            decoders={"features": nn.DenseDecoder(down)},
            objectives=[nn.CellLikelihood(self.loss), divergence],
        )

    def uncertainty(self, X: Any, draws: int = 32) -> np.ndarray:
        """Each rebuilt cell's standard deviation over draws of the weights, in the user's units."""
        import torch

        def spread(batch: nn.Batch) -> Tensor:
            with training.seeded(self.seed, batch.dense.device):
                return torch.stack([self._rebuilt(batch) for _ in range(draws)]).std(0)

        cells = self._cells(self._fitted_rows(X))
        if draws < 2:
            raise InputError(f"a spread takes at least two draws, not {draws}")
        self.network_.train()
        try:
            return self._per_cell(cells, spread) * self.inputs_.units.scale
        finally:
            self.network_.eval()


class Diffusion(Generative, TableAutoencoder):
    """The code holds a row's gist; a diffusion model, told the code, fills in the rest from noise."""

    name = "diffusion"
    paper = "Preechakul et al. (2022), Diffusion Autoencoders"

    hidden: settings.Hidden = (256,)
    loss: Annotated[Literal["mse"], Field(description="mse alone, since the noise is Gaussian.")] = "mse"
    denoising_steps: Annotated[PositiveInt, Field(description="Steps from noise to a row.")] = 10

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        dim = self.widths(inputs)[-1]
        decoder = nn.DiffusionDecoder(dim, self.hidden[::-1], inputs.size, self.activation, self.denoising_steps)
        return self.assemble(inputs, latent=nn.FittedGaussian(dim), decoders={"features": decoder})
