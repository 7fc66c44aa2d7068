// What the sections share. Every number in the text comes through `rows`.

// The rows of results/<study>/<name>.csv, as dictionaries of text.
#let rows(study, name) = csv("/results/" + study + "/" + name + ".csv", row-type: dictionary)

// The distinct values of a column, in order of appearance.
#let values(table, column) = table.map(row => row.at(column)).dedup()

// A number, or its text, to so many significant digits.
#let num(value, digits: 3) = {
  if value == "" { return [–] }
  let x = float(value)
  if x.is-infinite() { return $infinity$ }
  if x == 0 { return [0] }
  let power = calc.floor(calc.log(calc.abs(x)))
  if power < -3 or power > 5 {
    $#calc.round(x / calc.pow(10.0, power), digits: digits - 1) times 10^#power$
  } else {
    [#calc.round(x, digits: calc.max(0, digits - 1 - power))]
  }
}

// A whole number, with commas between thousands.
#let count(value) = {
  let groups = str(int(float(value))).clusters().rev().chunks(3)
  groups.map(group => group.rev().join()).rev().join(",")
}

// figures/<name> at the size that it was drawn for, with the caption that the report gives it.
#let plot(name, caption: auto, placement: auto) = [
  #figure(
    placement: placement,
    // Many panels can outgrow the page.
    layout(room => {
      let drawn = image("/figures/" + name + ".pdf")
      let size = measure(drawn)
      let factor = calc.min(1, room.width / size.width, 21cm / size.height)
      scale(factor * 100%, reflow: true, drawn)
    }),
    kind: image,
    caption: read("/report/" + (if caption == auto { name } else { caption }) + ".rst")
      .replace(regex("\s+"), " ")
      .trim(),
  ) #label(name)
]
