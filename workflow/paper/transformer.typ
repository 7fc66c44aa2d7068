#import "lib.typ": *

#let model = rows("transformer", "mse_vs_m").filter(row => (
  row.estimator == "transformer" and row.distribution == "gaussian"
))
#let (first, last) = (model.first(), model.last())
#let crossings = rows("transformer", "threshold")

= A transformer and the diversity of its tasks

Raventós et al. (arXiv:2306.15063) found that a transformer trained on few tasks behaves like dMMSE,
the posterior mean for its pool, and past a threshold in $M$ like ridge, although dMMSE would fit its
training data better. We train one causal transformer for each $M$, on the tokens
$x_1, y_1, dots, x_K$, with $D = #first.dim$, $K = #first.points$ and
$sigma^2 = #num(first.noise_variance)$, for #count(rows("transformer", "training").last().step) steps
of Adam on fresh prompts from its pool.

On Gaussian tasks, the model trained on $M = #count(first.M)$ has a mean squared difference $Delta$ of
#num(first.delta_dmmse) to dMMSE and of #num(first.delta_ridge) to ridge.
#if model.len() > 1 [
  At $M = #count(last.M)$ these are #num(last.delta_dmmse) and #num(last.delta_ridge).
]
#if crossings == () [
  The two do not cross within this range of $M$ (@transformer_mse_vs_m).
] else [
  The two cross at $M approx #num(crossings.first().threshold, digits: 2)$ (@transformer_mse_vs_m), a
  threshold that depends on the model's size and on the length of training.
]
@transformer_training follows both through training.

#plot("transformer_mse_vs_m")
#plot("transformer_training")
#if rows("transformer", "paths") != () { plot("transformer_paths") }
