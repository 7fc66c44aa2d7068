#import "lib.typ": *

#let claims = csv("/results/claims.csv", row-type: dictionary)
#let failed = claims.filter(row => row.holds != "True")

// For the abstract.
#let tally = if claims != () {
  let held = claims.len() - failed.len()
  [The run checks #count(claims.len(), name: "claims") #plural(claims.len(), "claim") against its
    own numbers: #count(held, name: "claims held") #if held == 1 [holds] else [hold]]
  if failed != () [ and #count(failed.len(), name: "claims failed")
    #if failed.len() == 1 [fails] else [fail]]
  [ (@claims).]
}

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
  // Enough digits to show on which side of the tolerance a value lies.
  let shown(column) = {
    let ratio = calc.abs(to-float(row.at(column))) / calc.max(to-float(row.tolerance), 1e-300)
    let digits = if ratio > 10 and row.relation == "equals" { calc.log(ratio) + 2 } else { 3 }
    num(row.at(column), digits: calc.floor(calc.min(6, digits)), name: name(column))
  }
  let (relation, allowance) = signs.at(row.relation)
  (
    row.claim,
    row.kind,
    shown("measured"),
    [#relation #shown("expected") #allowance #num(row.tolerance, digits: 2, name: name("tolerance"))],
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
  #ruled(
    ([claim], [kind], [measured], [condition], [holds]),
    values(claims, "study").map(study => (
      table.header(level: 2, repeat: false, table.cell(colspan: 5, emph(study))),
      where(claims, study: study).map(cells),
    )),
    columns: (1fr, auto, auto, auto, auto),
    align: (left, left, right, left, left),
  )
]
