#import "lib.typ": *

#let errors = rows("polynomial", "mse_vs_degree")
#let sample = where(rows("polynomial", "curves"), series: "sample")
#let coefficients = rows("polynomial", "coefficients")
#let digits = rows("polynomial", "digits")
#let tables = rows("polynomial", "tables")
#let several-degrees = values(errors, "degree").len() > 1

// What the text quotes of the sweep over degrees, for each penalty.
#let sweeps = values(errors, "penalty").sorted(key: float).map(penalty => {
  let own = where(errors, penalty: penalty)
  let (best, chosen, last) = (least(own, "test_mse"), most(own, "chosen_share"), most(own, "degree"))
  let name(words) = ("polynomial penalty", float(penalty), words)
  (
    penalty: if float(penalty) == 0 [no penalty] else [a penalty of #given(penalty, name: name("value"))],
    best: count(best.degree, name: name("best degree")),
    least: num(best.test_mse, name: name("least test mse")),
    rise: if best != last [, and rises to #num(last.test_mse, name: name("test mse at highest degree"))
      at degree #count(last.degree, name: "polynomial highest degree")],
    chosen: count(chosen.degree, name: name("chosen degree")),
    share: percent(chosen.chosen_share, name: name("chosen percent")),
    agree: best == chosen,
  )
})
#let first = sweeps.first()
#let test-error(sweep) = if several-degrees [is least at degree #sweep.best
  (#sweep.least)#sweep.rise] else [at degree #sweep.best is #sweep.least]

#let highest = most(digits, "degree").degree
#let digits-degree = count(highest, name: "polynomial digits degree")
#let correct(method) = num(
  where(digits, method: method, degree: highest).first().digits,
  name: ("polynomial correct digits of", method),
)
#let level = percent(coefficients.first().level, name: "polynomial interval percent")
#let coverage = [#percent(least(coefficients, "coverage").coverage, name: "polynomial least coverage")
  to #percent(most(coefficients, "coverage").coverage, name: "polynomial most coverage")]

#let finding = [In polynomial regression with #first.penalty, the test error #test-error(first). At
  degree #digits-degree our fit gets #correct("fit_polynomial") digits right, and the textbook formula
  #correct("inverse").]

#let lesson = [
  #if first.rise != none [A polynomial of higher degree is not always a better one: with
    #first.penalty, degree #first.best predicts best.]
  #if several-degrees [Cross-validation most often chooses
    #if first.agree [the degree with the least test error] else [degree #first.chosen].]
  The #level intervals for a polynomial's coefficients cover them
  #if holds("polynomial", "coverage") [at their stated rate.] else [in #coverage of cases, which is
    not their stated rate.]
  #if holds("polynomial", "digits_lost") [
    How a fit is computed matters too, since the normal equations lose about twice as many digits as QR.
  ]
]

= Polynomial regression

Polynomial regression is least squares on the monomials $phi(x)$ of total degree at most $p$:
$ hat(w) = arg min_w sum_i (y_i - w dot phi(x_i))^2 + lambda norm(w)^2, $
where the penalty $lambda$ leaves out the intercept. Each model contains those of lower degree, so
without a penalty the training error cannot rise with $p$. Yet the curve can get worse.
@polynomial_curves fits a sample $y = f(x) + e$ at #count(errors.first().rows, name: "polynomial rows")
evenly spaced $x$ from #given(sample.first().x, name: "polynomial domain start") to
#given(sample.last().x, name: "polynomial domain end"), with Gaussian noise of variance
$sigma^2 = #given(errors.first().noise, name: "polynomial noise variance")$.

#plot("polynomial_curves")

== Bias and variance

At a new $x$, uniform over the domain, the expected error of the fit $hat(f)$ has three parts @geman1992:
$
  EE (y - hat(f)(x))^2 = underbrace(EE_x (macron(f)(x) - f(x))^2, "bias"^2)
  + underbrace(EE (hat(f)(x) - macron(f)(x))^2, "variance") + sigma^2,
$
where $macron(f)$ is the mean fit over the noise. We keep the training $x$ fixed, and draw new noise
and independent test data #count(errors.first().repeats, name: "polynomial repeats") times
(@polynomial_degree).
#for sweep in sweeps [
  With #sweep.penalty, the test MSE #test-error(sweep).
  #if several-degrees [Cross-validation most often chooses degree #sweep.chosen, in #sweep.share of
    repeats.]
]
#if several-degrees [Its rule is the lowest degree within one standard error of the best
  @hastie2009, which leans to simple models.]

#plot("polynomial_degree")

== Two variables

#let surface = coefficients.first()
@polynomial_surface fits a known quadratic from #count(surface.rows, name: "polynomial surface rows")
points with noise of standard deviation #given(surface.noise_sd, name: "polynomial surface noise sd").
Over #count(surface.repeats, name: "polynomial surface repeats") repeats, Student's #level intervals
cover each of the six coefficients in #coverage of cases.

#plot("polynomial_surface")

== Correct digits

The condition number $kappa$ of raw monomials grows exponentially with $p$. QR loses about
$log_10 kappa$ digits, and the normal equations twice as many @higham2002. Our fit works in a Newton
basis whose nodes are taken from the data in Leja's order @reichel1990, in double-double arithmetic
@dekker1971, and converts to monomials last. At degree #digits-degree, the textbook inverse gets
#correct("inverse") digits right, Cholesky #correct("cholesky"), QR #correct("qr") and our fit
#correct("fit_polynomial") (@polynomial_digits).

#plot("polynomial_digits")

#if tables != () [== Fits to data]
#for row in tables [
  #let name(words) = ("polynomial table", row.name, words)
  #ref(label(row.figure)) fits #row.model in the table #row.name, from
  #count(row.rows, name: name("rows")) complete rows
  (#count(row.dropped_rows, name: name("dropped rows")) dropped), with
  $lambda = #given(row.penalty, name: name("penalty"))$. Cross-validation chooses degree
  #count(row.degree, name: name("degree")), where $R^2 = #num(row.r2, name: name("R squared"))$.

  #plot(row.figure, caption: [The fit of #row.model in the table #row.name, at degree
    #count(row.degree). #paper.captions.at(row.figure)])
]
