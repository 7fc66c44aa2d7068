// The names that a user's section can use without an import.
#import "lib.typ"
#import "lib.typ": count, num, rows, values, where

// A study's figure keeps its label in the study's section.
#let plot(name, caption: auto) = lib.plot(
  name,
  caption: caption,
  labelled: name not in lib.paper.figures,
)
