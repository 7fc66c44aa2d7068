#import "lib.typ": *

#let errors = rows("polynomial", "mse_vs_degree")
#let curves = rows("polynomial", "curves").filter(row => row.series == "sample")
#let coefficients = rows("polynomial", "coefficients")
#let digits = rows("polynomial", "digits")
#let tables = rows("polynomial", "tables")
#let least(table, column) = table.sorted(key: row => float(row.at(column))).first()
#let most(table, column) = table.sorted(key: row => -float(row.at(column))).first()

= Polynomial regression

Polynomial regression is least squares on the monomials $phi(x)$ of total degree at most $p$:
$ hat(w) = arg min_w sum_i (y_i - w dot phi(x_i))^2 + lambda norm(w)^2, $
where the penalty $lambda$ leaves out the intercept. Each model contains those of lower degree, so
without a penalty the training error cannot rise with $p$. Yet the curve can get worse
(@polynomial_curves). The sample is $y = f(x) + e$ at #count(errors.first().rows) evenly spaced $x$ from
#num(curves.first().x, digits: 6) to #num(curves.last().x, digits: 6), with Gaussian noise of
variance $sigma^2$ = #num(errors.first().noise).

#plot("polynomial_curves")

== Bias and variance

At a new $x$, uniform over the domain, the expected error of the fit $hat(f)$ has three parts:
$
  EE (y - hat(f)(x))^2 = underbrace(EE_x (macron(f)(x) - f(x))^2, "bias"^2)
  + underbrace(EE (hat(f)(x) - macron(f)(x))^2, "variance") + sigma^2,
$
where $macron(f)$ is the mean fit over the noise. We keep the training $x$ fixed, and draw new noise
and independent test data #count(errors.first().repeats) times (@polynomial_degree).
#for penalty in values(errors, "penalty") {
  let own = errors.filter(row => row.penalty == penalty)
  let (best, chosen) = (least(own, "test_mse"), most(own, "chosen_share"))
  [#if float(penalty) == 0 [With no penalty] else [With $lambda$ = #num(penalty)], the test MSE is
    least at degree #best.degree (#num(best.test_mse))#if best != own.last() [ and is
      #num(own.last().test_mse) at degree #own.last().degree]. Cross-validation most often chooses
    degree #chosen.degree, in #num(100 * float(chosen.chosen_share), digits: 2)% of repeats. ]
}
Its rule is the lowest degree within one standard error of the best, which leans to simple models.

#plot("polynomial_degree")

== Two variables

@polynomial_surface fits a known quadratic from #count(coefficients.first().rows) points with noise
of standard deviation #num(coefficients.first().noise_sd). Over
#count(coefficients.first().repeats) repeats, Student's
#num(100 * float(coefficients.first().level))% intervals cover each of the six coefficients in
#num(100 * float(least(coefficients, "coverage").coverage))% to
#num(100 * float(most(coefficients, "coverage").coverage))% of cases.

#plot("polynomial_surface")

== Correct digits

The condition number $kappa$ of raw monomials grows exponentially with $p$. QR loses about
$log_10 kappa$ digits, and the normal equations twice as many (@polynomial_digits). Our fit works in
a Newton basis with nodes taken from the data, in double-double arithmetic, and converts to
monomials last.
#{
  let degree = digits.last().degree
  let at(method) = num(digits.find(row => row.method == method and row.degree == degree).digits)
  [At degree #degree, the textbook inverse gets #at("inverse") digits right, Cholesky
    #at("cholesky"), QR #at("qr") and our fit #at("fit_polynomial").]
}

#plot("polynomial_digits")

#if tables.len() > 0 [== Fits to data]
#for row in tables [
  #ref(label(row.figure)) fits #row.model, from #count(row.rows) complete rows
  (#count(row.dropped_rows) dropped), with $lambda$ = #num(row.penalty). Cross-validation chooses
  degree #row.degree, where $R^2$ = #num(row.r2).

  #plot(row.figure, caption: "polynomial_table")
]
