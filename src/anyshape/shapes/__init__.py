"""Works out every size as an expression of the inputs' sizes, and checks what it cannot prove."""
