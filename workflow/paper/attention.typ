#import "lib.typ": *

#let risk = rows("attention", "risk")
#let sampled = rows("attention", "sampled")
#let distance = rows("attention", "distance")
#let fit = where(rows("attention", "descent"), distribution: "gaussian").last()
#let setting = risk.first()
#let mean(body) = $lr(chevron.l #body chevron.r)$

// The first and last rows of a table, by the words that name their numbers.
#let ends(table) = if table.len() == 1 { (largest: table.last()) } else {
  (smallest: table.first(), largest: table.last())
}
#let risks(tasks) = listed(ends(where(risk, distribution: tasks)).pairs().map(((end, row)) => [
  #num(row.mse_per_dim, name: ("attention mse per dim on", tasks, "at", end, "pool")) at
  $M = #count(row.M, name: ("attention", end, "pool size"))$]))
#let distances(with-se: false) = listed(ends(distance).pairs().map(((end, row)) => [
  #num(row.distance, name: ("attention distance at", end, "dim"))
  #if with-se [(standard error #num(row.se, digits: 1, name: ("attention distance se at", end, "dim")))]
  at $D = #count(row.dim, name: ("attention distance", end, "dim"))$]))
#let limit = num(setting.limit, name: "attention mse per dim in the limit")
#let ridge = where(risk, distribution: "gaussian").first().ridge
#let ridge = if ridge != "" { num(ridge, name: "attention ridge mse per dim") }

#let finding = [One layer of linear attention, trained on $M$ tasks, has an exact error per dimension
  on new tasks of #risks("gaussian")#if ridge != none [, where ridge has #ridge].]

#let lesson = [
  With endless tasks, one layer of linear attention becomes one step of gradient descent, whose error
  per dimension here is #limit#if ridge != none [, against ridge's #ridge].
  #if holds("attention", "distance_to_theory") [
    As $D$ grows, its exact risk nears the large-$D$ theory, in which the transition is at $M = D$.
  ] else [Its distance to the large-$D$ theory is #distances().]
]

= One layer of linear attention

Lu et al. @lu2025 reduce one layer of linear attention to a model that can be solved. From #box[$n = K - 1$] examples with
$x tilde cal(N)(0, I)$ and $y = w dot x + epsilon$, it forms
$h = (sum y_i x_i \/ n, sum y_i^2 \/ n D)$, and answers a query $x$ with $x^top Gamma h$. The
$D times (D + 1)$ matrix $Gamma$ is trained by least squares, here one for each $K$, on prompts whose
tasks $w$ come from a pool of $M$. They find its risk as $D -> infinity$. With endless training prompts,
the risk also has a closed form at any $D$. Let $s = norm(w)^2 + sigma^2$, and let $mean(dot)$ be a mean
over tasks. By Isserlis' theorem @isserlis1918,
$
  A = EE w h^top = mat(mean(w w^top), mean(s w) \/ D), quad
  B = EE h h^top = 1 / n mat(
    (n + 1) mean(w w^top) + mean(s) I, (n + 2) mean(s w) \/ D;
    (n + 2) mean(s w)^top \/ D, (n + 2) mean(s^2) \/ D^2
  ),
$
and the mean squared error (MSE) of any $Gamma$ is $mean(s) - 2 tr Gamma A^top + tr Gamma B Gamma^top$.
Training gives $Gamma = A B^+$, from the pool's moments. Its risk on that pool, or on new tasks from
$cal(N)(0, I)$, then needs no sampling.

*Against the size of the pool* (@attention\a). With $D = #count(setting.dim, name: "attention dim")$,
$K$ up to #count(setting.points, name: "attention points") and
$sigma^2 = #given(setting.noise_variance, name: "attention noise variance")$, the MSE on the pool,
averaged over $K$ and divided by $D$, is #risks("pool"). On Gaussian tasks it is #risks("gaussian").
As $M -> infinity$ the layer becomes one step of gradient descent, with
$"MSE" = sigma^2 + D (D + 1 + sigma^2) \/ (n + D + 1 + sigma^2)$, which here gives #limit.
#if ridge != none [Ridge, the Bayes predictor on Gaussian tasks, has #ridge.]
#let checks = values(sampled, "M").len()
As a check, we score the layer on #count(sampled.first().prompts, name: "attention sampled prompts")
prompts from each distribution, at #count(checks, name: "attention sampled pool sizes")
#plural(checks, "value") of $M$.

*Task diversity* (@attention\b). Let $D$ grow with $alpha = n \/ D$, $kappa = M \/ D$ and
$rho = sigma^2 \/ D$ fixed. The layer learns nothing of the directions that its pool does not
span. The gap between its two risks, divided by $D$, has a large-$D$ limit that for long contexts
tends to $max(1 - kappa, 0)$. That has a corner at $M = D$, which a finite $alpha$ rounds. The absolute
distance from the exact gap to the large-$D$ theory, averaged over $kappa$ and over
#count(distance.first().pools, name: "attention distance pools") pools, is #distances(with-se: true).

#let dim = int(fit.dim)
*Double descent* (@attention\c). With $tau D^2$ training prompts we take the least-squares $Gamma$ of
least norm, and its exact risk. The theory diverges at $tau = 1$. At
$D = #count(dim, name: "attention descent dim")$ the prompts match the
#count(dim * (dim + 1), name: "attention descent weights") weights at
$tau = #num(1 + 1 / dim, name: "attention descent peak")$, so the peak lies to the right of the
theory's. Over #count(fit.repeats, name: "attention descent repeats") fits to
#count(fit.prompts, name: "attention descent prompts") #plural(fit.prompts, "prompt"), MSE / $D$ on
Gaussian tasks is #num(fit.mse_per_dim, name: "attention descent mse per dim") (standard error
#num(fit.se, digits: 1, name: "attention descent se")), where the large-$D$ theory gives
#num(fit.theory, name: "attention descent theory").

#plot("attention")
