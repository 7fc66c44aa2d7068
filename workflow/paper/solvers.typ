#import "lib.typ": *

#let timings = rows("solvers", "timings")
#let exponents = rows("solvers", "exponents").filter(row => row.measured != "")
#let curves = rows("solvers", "convergence")
#let winners = rows("solvers", "fastest")
#let sampled = rows("solvers", "unbiased")
#let fixed(value) = {
  let (whole, ..part) = str(calc.round(float(value), digits: 3)).split(".")
  whole + "." + (part.at(0, default: "") + "000").slice(0, 3)
}
#let listed(items) = items.join(", ", last: " and ")

= What least squares costs

For $n$ rows $x_i in RR^d$ with targets $y_i$, the cost and its minimiser $w^*$ are given by
$ c(w) = 1/n sum_i 1/2 (x_i dot w - y_i)^2, quad A w^* = b, quad
  A = 1/n sum_i x_i x_i^top, quad b = 1/n sum_i x_i y_i. $
Building $A$ takes $O(n d^2)$ operations and factorising it $O(d^3)$. Gradient descent,
$w <- w - eta_t nabla c(w)$, takes $O(k n d)$ for $k$ steps. Stochastic gradient descent (SGD)
replaces $nabla c$ with $x_i (x_i dot w - y_i)$ for a random $i$, and takes $O(k d)$.

== Measured exponents

@solver_cost shows medians of #timings.first().repeats interleaved repeats on
#timings.first().hardware. A whole call also reads all of $X$ to check it, which hides that SGD's
loop does not grow with $n$, so the stages are timed apart. The curves bend because an operation has
no fixed price: a pass over $X$ slows each time that $X$ outgrows a cache, and matrix products speed
up as their blocks grow. Exponents are therefore fitted only where a rule on the sizes, stated in
the config, says that one term leads.

#let stages = exponents.filter(row => row.stage != "total")
#let names = (gram: [building $A$], factor: [factorising $A$], iterate: [loop])
#if stages.len() > 0 {
  set text(size: 9pt)
  align(center, table(
    columns: 6,
    align: (left, left, center, right, center, right),
    stroke: none,
    inset: (x: 6pt, y: 2.5pt),
    table.hline(),
    table.header[*solver*][*stage*][*exponent of*][*measured*][*95% interval*][*theory*],
    table.hline(stroke: 0.5pt),
    ..stages
      .map(row => (
        raw(row.solver),
        names.at(row.stage),
        emph(row.variable),
        fixed(row.measured),
        [#fixed(row.low) to #fixed(row.high)],
        row.theory,
      ))
      .flatten(),
    table.hline(),
  ))
}

#plot("solver_cost")

== Convergence

With a constant step $eta <= 1 slash L$, where the eigenvalues of $A$ lie between $mu$ and $L$,
$ c(w_k) - c(w^*) <= (1 - eta mu)^(2k) (c(0) - c(w^*)), $
so the steps that gradient descent needs grow with the condition number $L slash mu$. SGD's steps
are $n$ times cheaper, but with a constant step its noise leaves a floor, which a decaying step or
an average removes. @solver_convergence has $n$ = #count(curves.first().n) and $d$ =
#count(curves.first().d).
#for number in values(curves, "condition_number") {
  let last(solver, schedule) = curves
    .filter(row => (row.condition_number, row.solver, row.schedule) == (number, solver, schedule))
    .last()
  let (gd, sgd) = (last("gd", "constant"), last("sgd", "constant"))
  [At condition number #num(number), gradient descent's excess is #num(gd.excess, digits: 2) after
    #count(gd.steps) steps; after #count(sgd.steps), SGD's is #num(sgd.excess, digits: 2) with a
    constant step and #num(last("sgd", "decaying").excess, digits: 2) with a decaying one. ]
}

#plot("solver_convergence")

== Which solver is first

@solver_map races the solvers to a stated error $norm(X(w - w^*)) slash norm(X w^*)$. Of its
#winners.len() cells,
#listed(values(winners, "solver").map(name => [
  #raw(name) wins #winners.filter(row => row.solver == name).len()])).

#plot("solver_map")

== The SGD gradient is unbiased

If one sampled gradient has mean $nabla c$ and covariance $Sigma$, the mean of $m$ of them misses
$nabla c$ by $sqrt(tr(Sigma) slash m)$ in root mean square. At $m$ = #count(sampled.last().samples)
the solver's own sampler misses by #num(sampled.last().error) of the gradient's length, and the
formula gives #num(sampled.last().theory) (@solver_unbiased).

#plot("solver_unbiased")
