#import "lib.typ": *

#let claims = read-table("/results/claims.csv")
#let failed = claims.filter(row => row.holds != "True")

// For the abstract.
#let tally = if claims != () [
  The run checks its claims against its own numbers, and bears out
  #count(claims.len() - failed.len(), name: "claims held") of #count(claims.len(), name: "claims")
  (@claims).
]

// For the conclusion.
#let failures = if failed != () {
  let quoted = failed.map(row => [“#row.claim.trim(".", at: end)”])
  if failed.len() <= 3 [
    #if failed.len() == 1 [This claim fails] else [These claims fail] in this run: #listed(quoted).
  ] else [Claims fail in #listed(values(failed, "study").map(raw)).]
  [ @claims shows by how much.]
}

// The signs before the expected value and before the tolerance.
#let signs = ("equals": ([=], [±]), "at least": ([≥], [−]), "above": ([>], [+]))

#let cells(row) = {
  let name(column) = ("claim", row.study, row.id, column)
  let (expected, measured, tolerance) = (row.expected, row.measured, row.tolerance).map(to-float)
  let margin = calc.abs(calc.abs(measured - expected) - tolerance)
  // With enough digits to show on which side of its bound the value lies.
  let shown(column, fewest: 3) = {
    let size = calc.abs(to-float(row.at(column)))
    let needed = if finite(size) and finite(margin) and size > 0 {
      calc.floor(calc.log(size)) - calc.floor(calc.log(calc.max(margin / 2, 1e-300))) + 1
    } else { 0 }
    num(row.at(column), digits: calc.clamp(needed, fewest, 6), name: name(column))
  }
  let (relation, allowance) = signs.at(row.relation)
  (
    row.claim,
    row.kind,
    shown("measured"),
    [#relation #shown("expected") #allowance #shown("tolerance", fewest: 2)],
    if row.holds == "True" [yes] else [*no*],
  )
}

#counter(heading).update(0)
#heading(numbering: "A", supplement: [Appendix])[Claims] <claims>

#if claims == () [This config gives no claim that the run can test.] else [
  A claim holds if its measured value meets its condition: it _equals_ the expected value within the
  tolerance (=, ±), is _at least_ that value less the tolerance (≥, −), or is _above_ that value by
  more than the tolerance (>, +).
  #let meanings = (
    exact: [An exact claim allows for rounding.],
    statistical: [A statistical claim allows for the error of sampling.],
    timing: [A timing claim depends on the machine that made the tables.],
  )
  #values(claims, "kind").map(kind => meanings.at(kind)).join[ ]
  #if where(claims, study: "icl").any(row => "dMMSE" in row.claim) [
    Whether or not it is drawn, dMMSE is the posterior mean for a pool.
  ]
  #ruled(
    ([claim], [kind], [measured], [condition], [holds]),
    values(claims, "study").map(study => (
      table.header(level: 2, repeat: false, table.cell(colspan: 5, emph(study))),
      where(claims, study: study).map(cells),
    )),
    columns: (1fr, auto, auto, auto, auto),
    align: (left, left, right, left, left),
    inset: (x: 4pt, y: 3.5pt),
  )
]
