#import "lib.typ": *

#let trained = where(rows("transformer", "mse_vs_m"), estimator: "transformer", distribution: "gaussian")
#let thresholds = rows("transformer", "threshold")
#let batch-sizes = values(trained, "batch_size").sorted(key: float)
#let replicates = int(trained.first().replicates)
#let model = where(trained, batch_size: batch-sizes.first())
#let (pooled, endless) = (model.filter(row => row.M != "inf"), model.find(row => row.M == "inf"))
#let setting = model.first()

// With one batch size, a number's name leaves it out.
#let for-batch(size) = if batch-sizes.len() > 1 { ("batch", float(size)) } else { () }
#let batch(size) = count(size, name: ("transformer", for-batch(size), "batch size"))

// A quantity, with its standard deviation between replicates if there are several.
#let spread(row, column, place) = {
  num(row.at(column), name: ("transformer", column, place))
  let deviation = row.at(column + "_replicate_sd")
  if replicates > 1 [ ± #num(deviation, digits: 2, name: ("transformer", column, place, "sd"))]
}
#let distances(row, end) = {
  let place = "at " + end + " pool"
  [at $M = #count(row.M, name: ("transformer", end, "pool size"))$ is
    #spread(row, "delta_dmmse", place) to dMMSE and #spread(row, "delta_ridge", place) to ridge]
}

// Where the curves of one definition cross. They can do so more than once.
#let crossings(definition) = {
  let found = where(thresholds, definition: definition)
  let places = found.map(row => {
    let earlier = where(found, batch_size: row.batch_size).position(other => other == row)
    let name = ("transformer", for-batch(row.batch_size), definition, "threshold")
    if earlier > 0 { name.push(earlier + 1) }
    $M approx #num(row.threshold, digits: 2, name: name)$
    if batch-sizes.len() > 1 [ for batch size #batch(row.batch_size)]
    if row.larger_batch_size != "" [ against #batch(row.larger_batch_size)]
    if replicates > 1 [ (from #num(row.low, digits: 2, name: (name, "low")) to
      #num(row.high, digits: 2, name: (name, "high")) over the replicates)]
  })
  if found == () [nowhere in this range of $M$] else [at #places.join(", and at ")]
}
#let on-gaussian = if endless != none { spread(endless, "delta_ridge", "trained on gaussian") }

#let finding = if pooled == () [
  A transformer trained on Gaussian tasks has a mean squared difference of #on-gaussian to ridge.
] else if where(thresholds, definition: "equal_delta") == () [
  For a transformer trained on $M$ tasks, the mean squared difference
  #distances(pooled.last(), "largest").
] else [
  A transformer trained on $M$ tasks passes from dMMSE, the best predictor for those tasks, to ridge
  #crossings("equal_delta").
]

#let lesson = if pooled == () [
  Trained on Gaussian tasks alone, the transformer cannot show a threshold in $M$.
] else [
  #if holds("transformer", "nearer") [
    With few training tasks the transformer is nearer to dMMSE, and with many to ridge.
  ] else [This run does not show the transformer both near dMMSE with few tasks and near ridge with many.]
  #if holds("transformer", "beats_dmmse") [
    At some $M$ it does better on new tasks than the best predictor for its training data.
  ]
]

= A transformer and the diversity of its tasks

Raventós et al. @raventos2023 found that a transformer trained on a pool of few tasks behaves like
dMMSE, the posterior mean for that pool, and past a threshold in the pool's size $M$ like ridge
regression @hoerl1970, although dMMSE would fit its training data better. For each $M$ we train
#if replicates > 1 [#count(replicates, name: "transformer replicates") causal transformers, from
  different seeds,] else [a causal transformer]
on the tokens $x_1, y_1, dots, x_K$, with $D = #count(setting.dim, name: "transformer dim")$,
$K = #count(setting.points, name: "transformer points")$ and
$sigma^2 = #given(setting.noise_variance, name: "transformer noise variance")$, for
#count(most(rows("transformer", "training"), "step").step, name: "transformer steps") steps on batches
of #batch-sizes.map(batch).join(", ", last: " or ") fresh prompts.
#if replicates > 1 [Scores are means over these replicates, ± their standard deviation.]
#if batch-sizes.len() > 1 [Those that we quote are for the smallest batch.]

#if pooled != () [
  On Gaussian tasks, the mean squared difference $Delta$
  #if pooled.len() > 1 [#distances(pooled.first(), "smallest"), and]
  #distances(pooled.last(), "largest").
]
#if endless != none [
  Training on Gaussian tasks, which is $M = infinity$, leaves a $Delta$ to ridge of #on-gaussian.
]
@transformer_mse_vs_m shows the trained models, and @transformer_training follows them through training.

#plot("transformer_mse_vs_m")
#plot("transformer_training")

#if pooled != () [
  A threshold has two definitions, and by either it depends on the model's size and on the length of
  training. By the _equal-$Delta$_ definition it is where $Delta$ to ridge falls below $Delta$ to dMMSE,
  which happens #crossings("equal_delta").
  By the _batch-size_ definition, which is that of Raventós et al., it is where a larger batch stops
  taking the model away from ridge,
  #if batch-sizes.len() > 1 [which happens #crossings("batch_size").] else [
    and to find it takes a second batch size.
  ]
  After Wurgaft et al. @wurgaft2025, @transformer_dmmse_weight places each snapshot between the two
  baselines, by the weight $w$ that brings $w dot "dMMSE" + (1 - w) dot "ridge"$ nearest to its
  predictions. The two $Delta$ are equal where $w = 1 slash 2$.

  #plot("transformer_dmmse_weight")
]

#if "transformer_paths" in paper.figures [
  @transformer_paths tests the models on tasks that lie between two of their pool's.

  #plot("transformer_paths")
]
