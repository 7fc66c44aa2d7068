// Each study's file is its section. It also defines `finding`, for the abstract, and `lesson`, for
// the conclusion.
#import "lib.typ": *
#import "pages.typ": paginated
#import "claims.typ": failures, tally

#let margin = (x: 1.75cm, y: 1.5cm)
#set document(title: paper.title, author: paper.authors, date: none)
#set page(paper: "a4", margin: margin, numbering: "1")
#set text(size: 9.5pt)
#set par(justify: true)
#set heading(numbering: "1.1")
#set math.equation(numbering: "(1)")
#show figure.caption: set text(size: 8.5pt)
#show figure.caption: set align(left)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.where(kind: table): set block(breakable: true)
#show figure.where(kind: table): it => {
  show figure.caption: block.with(sticky: true)
  it
}
#show bibliography: set text(size: 8.5pt)
#show bibliography: set par(spacing: 0.8em)

#let studies = paper.studies.map(name => {
  import name + ".typ" as study
  study
})

#let front = {
  align(center, {
    set par(justify: false)
    block(text(size: 16pt, weight: "bold", paper.title))
    if paper.authors != () { block(text(size: 11pt, listed(paper.authors))) }
  })
  pad(x: 1.5cm, y: 0.5em)[
    *Abstract.* We report one run of the ridgelab workflow, whose tables give every figure and
    measurement here. #studies.map(study => study.finding).join[ ] #tally
  ]
}

#let back = [
  = Conclusion

  #studies.map(study => study.lesson).join(parbreak())

  #failures

  #bibliography("references.bib", title: [References], style: "ieee")

  #include "claims.typ"
]

#paginated(
  (
    front,
    ..paper.studies.map(name => include name + ".typ"),
    ..paper.sections.map(file => include file),
    back,
  ),
  (width: 21cm - 2 * margin.x, height: 29.7cm - 2 * margin.y),
)
