"""The paper: `rule` finds what it needs, and `typeset` makes it from the text in workflow/paper."""
