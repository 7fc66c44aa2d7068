#import "lib.typ": *

#let studies = json(bytes(sys.inputs.studies))
#let claims = csv("/results/claims.csv", row-type: dictionary)
#let title = [Linear regression: what it predicts and what it costs]

#set document(title: title, date: none)
#set page(paper: "a4", margin: (x: 1.75cm, y: 1.5cm), numbering: "1")
#set text(size: 9.5pt)
#set par(justify: true)
#set heading(numbering: "1.1")
#set math.equation(numbering: "(1)")
#show figure.caption: set text(size: 8.5pt)
#show figure.caption: set align(left)

#align(center, text(size: 16pt, weight: "bold", title))

#pad(x: 2cm, y: 0.5em)[
  This paper is the output of the ridgelab workflow. Its figures are drawn from the tables of one
  run, and the numbers in its text are read from them. The run checks its own claims, and
  bears out #claims.filter(row => row.holds == "True").len() of #claims.len()\; @claims lists them all.
]

#for study in studies {
  include study + ".typ"
  place.flush()
}

#pagebreak(weak: true)
= Claims <claims>

An exact claim allows for rounding. A statistical claim allows for the error of sampling, by the
tolerance shown. A timing claim depends on the machine that made the tables.

#{
  set text(size: 8pt)
  set par(justify: false)
  table(
    columns: (auto, auto, 1fr, auto, auto, auto, auto),
    align: (left, left, left, right, right, right, left),
    stroke: none,
    inset: (x: 4pt, y: 3pt),
    table.hline(),
    table.header[*study*][*kind*][*claim*][*expected*][*measured*][*tolerance*][*holds*],
    table.hline(stroke: 0.5pt),
    ..claims
      .map(row => (
        row.study,
        row.kind,
        row.claim,
        num(row.expected),
        num(row.measured),
        num(row.tolerance, digits: 2),
        if row.holds == "True" [yes] else [*no*],
      ))
      .flatten(),
    table.hline(),
  )
}
