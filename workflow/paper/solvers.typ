#import "lib.typ": *

#let timings = rows("solvers", "timings")
#let exponents = rows("solvers", "exponents").filter(row => row.measured != "" and row.stage != "total")
#let timed = where(rows("solvers", "claims"), kind: "timing")
#let curves = rows("solvers", "convergence")
#let paths = rows("solvers", "paths")
#let cells = rows("solvers", "fastest")
#let sampled = rows("solvers", "unbiased").last()

// How many exponents agree with theory.
#let agreement = if timed != () [
  #count(where(timed, holds: "True").len(), name: "solvers exponents within tolerance") of
  #count(timed.len(), name: "solvers exponents claimed")]

#let families = (
  normal: (words: [the normal equations], solvers: ("inverse", "cholesky")),
  orthogonal: (words: [QR or the SVD], solvers: ("qr", "svd")),
  gd: (words: [gradient descent], solvers: ("gd",)),
  sgd: (words: [SGD], solvers: ("sgd",)),
)
// The cells of the race that each family in it leads alone, from the most to the fewest.
#let leads = {
  let family-of(solver) = (..families.keys().filter(name => solver in families.at(name).solvers), solver).first()
  let raced = values(rows("solvers", "race"), "solver").map(family-of).dedup()
  raced.sorted(key: name => -where(cells, leading_families: name).len()).map(name => {
    let wins = where(cells, leading_families: name).len()
    let words = if name in families { families.at(name).words } else { raw(name) }
    (wins: wins, words: words, shown: count(wins, name: ("solvers cells led by", name)))
  })
}
#let leaders = leads.filter(each => each.wins > 0)
#let problems = [#count(cells.len(), name: "solvers cells") least-squares #plural(cells.len(), "problem")]

#let finding = [
  In a race to a stated accuracy on #problems,
  #if leaders == () [no family of solvers leads outright.] else [the outright lead goes to
    #listed(leaders.map(each => [#each.words on #each.shown])).]
  #if timed != () [Of the solvers' measured exponents of cost, #agreement agree with theory within a
    stated tolerance.]
]

#let lesson = [
  #if leaders.len() > 1 [No family of least-squares solvers is always the fastest: which one leads
    depends on the problem and on the accuracy that is asked for.] else if leaders != () [
    Wherever one family of least-squares solvers leads our race, it is #leaders.first().words.
  ] else [Our race does not tell the families of least-squares solvers apart.]
  #if timed != () [Counts of operations predict how time grows only while the rate of work is level.
    Here they do so, within the tolerance, for #agreement exponents.]
  #if holds("solvers", "gd_closed_form") [Gradient descent converges as its closed form says.]
  #if holds("solvers", "sgd_unbiased") [SGD's sampled gradient shows no bias.]
]

= What least squares costs

For $n$ rows $x_i in RR^d$ with targets $y_i$, the cost and its minimiser $w^*$ are given by
$ c(w) = 1/n sum_i 1/2 (x_i dot w - y_i)^2, quad A w^* = b, quad
  A = 1/n sum_i x_i x_i^top, quad b = 1/n sum_i x_i y_i. $
To solve these normal equations takes $O(n d^2)$ operations to build $A$, and $O(d^3)$ to factorise it
@golub2013. Gradient descent, $w <- w - eta_t nabla c(w)$, takes $O(k n d)$ for $k$ steps. Stochastic
gradient descent (SGD) @robbins1951 replaces $nabla c$ with $x_i (x_i dot w - y_i)$ for a random $i$,
and takes $O(k d)$.

#if timings != () [
  == Measured exponents

  #let repeats = (..timings.filter(row => row.stage != "total"), timings.first()).first().repeats
  @solver_cost shows times on #timings.first().hardware, each the median of
  #count(repeats, name: "solvers repeats") interleaved #plural(repeats, "repeat"). Time is operations
  divided by the rate of work, so a measured exponent is theory's less the log–log slope of that rate.
  The rate changes with size: a pass over $X$ slows each time that $X$ outgrows a cache, matrix
  products speed up as their blocks grow, and a step of SGD pays a fixed price to reach its row. An
  exponent is therefore fitted only to the sizes that a rule in the config admits. The rule looks at
  sizes, and never at times.
  #if exponents == () [Here it admits too few to fit the exponent of any stage.]
  #if "solver_cost_detail" in paper.figures and "total" in values(timings, "stage") [
    A whole call also reads all of $X$ to check it, which would hide that SGD's loop does not grow with
    $n$, so @solver_cost_detail shows such calls apart.
  ] else if "solver_cost_detail" in paper.figures [@solver_cost_detail compares the factorisations.]

  #plot("solver_cost")
]

#if exponents != () [
  #let tolerances = values(timed, "tolerance").map(float).sorted().map(t => [
    #percent(calc.pow(2, t) - 1, digits: 2, name: ("solvers rate drift percent at tolerance", t)) for
    #given(t, name: ("solvers tolerance", t))])
  @solver_exponents gives the fits.
  #if timed != () [A tolerance of $t$ in an exponent lets the rate of work change by a factor of $2^t$
    each time that the size doubles, which is #listed(tolerances).]
  The 95% interval shows only the scatter of the points about their line. It can exclude theory while
  a claim holds: the rate then still drifts, by less than the tolerance allows.

  #let stages = (gram: [building $A$], factor: [factorising $A$], iterate: [loop])
  #let described(row) = {
    let name(column) = ("solvers", row.solver, row.stage, row.variable, column)
    let power(column) = num(calc.round(float(row.at(column)), digits: 2), name: name(column))
    let size(column) = count(row.at(column), name: name(column))
    (
      raw(row.solver),
      stages.at(row.stage),
      [#emph(row.variable) = #size("smallest") to #size("largest")],
      power("theory"),
      power("measured"),
      [#power("low") to #power("high")],
      [× #num(row.rate_change, name: name("rate change"))],
    )
  }
  #figure(
    ruled(
      ([solver], [stage], [fitted sizes], [theory], [measured], [95% interval], [rate]),
      exponents.map(described),
      align: (left, left, left, right, right, center, left),
    ),
    kind: table,
    caption: [Exponents of time, and how the rate of work changes over the fitted sizes.],
  ) <solver_exponents>
]

#if "solver_cost_detail" in paper.figures { plot("solver_cost_detail") }

== Convergence

With a constant step $eta <= 1 slash L$, where the eigenvalues of $A$ lie between $mu$ and $L$,
$ c(w_k) - c(w^*) <= (1 - eta mu)^(2k) (c(0) - c(w^*)), $
so the steps that gradient descent needs grow with the condition number $L slash mu$. SGD's steps
are $n$ times cheaper, but with a constant step its noise leaves a floor, which a decaying step or
an average of the iterates @polyak1992 removes. @solver_paths shows the path of each with two
coefficients and $n = #count(paths.first().n, name: "solvers paths rows")$.

#plot("solver_paths")

@solver_convergence has $n = #count(curves.first().n, name: "solvers convergence rows")$ and
$d = #count(curves.first().d, name: "solvers convergence columns")$.
#for number in values(curves, "condition_number") {
  let name(..words) = ("solvers condition", float(number), ..words.pos())
  let reached(solver, schedule) = {
    let last = where(curves, condition_number: number, solver: solver, schedule: schedule).last()
    [#num(last.excess, digits: 2, name: name(solver, schedule, "excess")) after
      #count(last.steps, name: name(solver, schedule, "steps")) #plural(last.steps, "step")]
  }
  [At condition number #given(number, name: name("value")), gradient descent's excess cost is
    #reached("gd", "constant"). SGD's is #reached("sgd", "constant") of constant size, and
    #reached("sgd", "decaying") that decay. ]
}

#plot("solver_convergence")

== Which solver is first

@solver_map races the solvers to a stated error $norm(X(w - w^*)) slash norm(X w^*)$. Times within a
factor of #given(cells.first().tie_factor, name: "solvers tie factor") of the least count as a tie, and
solvers that do nearly the same work count as one family. Of the #problems, the outright lead goes to
#listed(leads.map(each => [#each.words on #each.shown])). Families tie on
#count(cells.filter(row => "+" in row.leading_families).len(), name: "solvers cells tied").

#plot("solver_map")

== The SGD gradient is unbiased

If one sampled gradient has mean $nabla c$ and covariance $Sigma$, the mean of $m$ of them misses
$nabla c$ by $sqrt(tr(Sigma) slash m)$ in root mean square. At
$m = #count(sampled.samples, name: "solvers gradient samples")$ the solver's own sampler misses by
#num(sampled.error, name: "solvers gradient error") of the gradient's length, and the formula gives
#num(sampled.theory, name: "solvers gradient theory") (@solver_unbiased).

#plot("solver_unbiased")
