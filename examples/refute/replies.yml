finding:
  - {line: "return total / count", claim: It divides by zero on an empty list.}
  - {line: "sum(xs) / len(xs)", claim: It divides by zero on an empty list.}
refuter:
  - {argument: Nothing keeps an empty list out., verdict: stands}
