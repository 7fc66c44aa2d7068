#import "lib.typ": *

#let by-k = rows("shifts", "mse_vs_k")
#let distributions = rows("shifts", "distributions")
#let claims = rows("shifts", "claims")
#let listed(items) = items.join(", ", last: " and ")

// What each built-in distribution changes.
#let changes = (
  gaussian: [$x, w tilde cal(N)(0, I)$],
  skewed: [$x$ has a skewed covariance],
  subspace: [$x$ lies in a random subspace],
  orthant: [the examples share an orthant],
  orthogonal_query: [the query is orthogonal to the examples],
  repeated_query: [the query is one of the examples],
  mixed_noise: [each prompt draws its noise variance],
  sparse: [$w$ has few nonzero entries],
  sign: [each entry of $w$ is $plus.minus 1$],
  laplace: [$w$ has Laplace entries],
  quadratic: [$y$ is linear in the squares of $x$],
  relu: [$y$ is a two-layer ReLU network of $x$],
  tree: [$y$ is a decision tree of $x$],
  own: [a user's own],
)

= Shifted distributions

Garg, Tsipras, Liang and Valiant#footnote[
  S. Garg, D. Tsipras, P. Liang and G. Valiant, _What can transformers learn in-context? A case study
  of simple function classes_, 2022, arXiv:2208.01066.
] test an in-context learner by changing the distribution of its prompts: the inputs $x$, the query,
the task $w$ or the noise. A prompt has $K - 1$ examples and a query.
#if by-k == () [No estimator could be scored on the distributions in @shifts_distributions.] else {
  let first = by-k.first()
  let sizes = values(by-k, "prompts").map(int).sorted()
  [With $D = #first.dim$, $K$ up to #first.points and $sigma^2 = #num(first.noise_variance)$, we score
    #listed(values(by-k, "estimator").map(raw)) on
    #(sizes.first(), sizes.last()).dedup().map(count).join(" to ") prompts from each distribution in
    @shifts_distributions. All see the same prompts, and @shifts_mse_vs_k shows their mean squared
    errors (MSE).]
}

The Bayes predictor is the posterior mean of the label under the distribution being scored, and no
predictor has a lower expected MSE. A change to $x$ that is independent of $w$ leaves the posterior
alone, so under a Gaussian prior ridge regression remains the Bayes predictor. A mixture of priors
gives a mixture of their predictions, each weighted by its marginal likelihood.

#{
  // The table has a row for each distribution, and may outgrow a page.
  show figure: set block(breakable: true)
  let described(row) = {
    changes.at(row.function, default: raw(row.function))
    if row.options != "" [ (#row.options)]
  }
  let predictor(row) = if row.bayes != "" { row.bayes } else if row.left_out != "" [
    _left out:_ #row.left_out
  ] else [–]
  let cells = distributions.map(row => (raw(row.distribution), described(row), predictor(row)))
  [#figure(
    {
      set text(size: 8pt)
      set par(justify: false)
      table(
        columns: (2fr, 4fr, 4fr),
        align: left,
        stroke: none,
        inset: (x: 4pt, y: 3pt),
        table.hline(),
        table.header[*distribution*][*prompts*][*Bayes predictor*],
        table.hline(stroke: 0.5pt),
        ..cells.flatten(),
        table.hline(),
      )
    },
    kind: table,
    caption: [The distributions, and the best possible predictor on each.],
  ) <shifts_distributions>]
}

#if claims != () {
  let failed = claims.filter(row => row.holds != "True")
  if claims.len() == 1 [The study checks one claim, which #if failed == () [holds] else [fails]] else [
    The study checks #claims.len() claims, of which #(claims.len() - failed.len())
    #if claims.len() - failed.len() == 1 [holds] else [hold]]
  [ (@claims).]
  // A few claims are quoted in full. Of many, only those that fail are.
  list(..(if claims.len() <= 4 { claims } else { failed }).map(row => [
    #row.claim.trim(".", at: end). Measured #num(row.measured) against #num(row.expected), with a
    tolerance of #num(row.tolerance, digits: 2)#if row.holds != "True" [; *this fails*].
  ]))
}

#plot("shifts_mse_vs_k")
