draft:
  - {text: The pool is closed.}
  - {text: The pool is closed on Monday.}
review:
  - {advice: Say when., approved: false}
  - {advice: None., approved: true}
